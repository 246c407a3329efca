"""Kernels in a host program's threads and at its exit. A fault would crash Python, so each has a process."""

import pathlib
import subprocess
import sys

import pytest

ROOT = pathlib.Path(__file__).parents[2]

AFTER_THE_CACHES = """
import gc, jax
from lqcd_gan import gauge
from lqcd_gan.stencil.vector import kernels, passes

links = gauge.cold_start((4, 4, 4, 4), colors=2)
compiled = jax.jit(gauge.plaquette).lower(links).compile()
for cache in (kernels.site_kernel, passes.every_vector):
    cache.cache_clear()
jax.clear_caches()
gc.collect()
print(compiled(links))
"""

AT_EXIT = """
import atexit

def measure():
    from lqcd_gan import gauge, stencil
    with stencil.using(threads=3):
        print(gauge.plaquette(gauge.cold_start((4, 4, 4, 4), colors=2)))

atexit.register(measure)  # runs after JAX's own handlers
{before}
atexit.register(measure)
"""


def output_of(*arguments):
    return subprocess.check_output([sys.executable, *arguments], cwd=ROOT, text=True)


def test_threads_that_compile_at_once_get_the_results_of_one():
    assert "9 calls in 3 threads agree" in output_of("-m", "benchmarks.soak", "0", "3")


def test_an_executable_outlives_every_cache():
    assert output_of("-c", AFTER_THE_CACHES).split() == ["1.0"]


@pytest.mark.parametrize(("before", "calls"), [("import lqcd_gan.gauge", 2), ("measure()", 3)])
def test_a_kernel_runs_in_an_exit_handler(before, calls):
    assert output_of("-c", AT_EXIT.format(before=before)).split() == ["1.0"] * calls

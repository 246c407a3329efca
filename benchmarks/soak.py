"""Threads that mix shapes, kernels and `jax.clear_caches` must get the results of one thread.

`python -m benchmarks.soak [SECONDS [THREADS]]` prints how many calls agreed, or fails.
"""

import gc
import itertools
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from lqcd_gan import gauge, stencil

SHAPES = (4, 4, 4, 4), (4, 2, 6, 4), (6, 4, 4, 8)
KERNELS = (
    lambda links: gauge.heatbath(jax.random.key(1), links, 5.7, 2, 1),
    lambda links: gauge.wilson_flow(links, 0.02, 3),
    gauge.topological_charge,
)
CLEARING_SHARE = 0.02


def result_of(shape, kernel, threads):
    with stencil.using(threads=threads):
        return kernel(gauge.hot_start(jax.random.key(0), shape))


def soak(seed, deadline):
    """Each thread begins with a shape of its own, so that several compile the same site function at once."""
    choices, cases = random.Random(seed), list(itertools.product(SHAPES, KERNELS))
    first = [(SHAPES[seed % len(SHAPES)], kernel) for kernel in KERNELS]
    results, calls, clearings = {}, 0, 0
    while first or time.monotonic() < deadline:
        case = first.pop(0) if first else choices.choice(cases)
        pending = result_of(*case, threads=1 + seed % 2)
        if choices.random() < CLEARING_SHARE:  # while the kernel may still be running
            jax.clear_caches()
            gc.collect()
            clearings += 1
        np.testing.assert_array_equal(pending, results.setdefault(case, pending))
        calls += 1
    return results, calls, clearings


def main(seconds=600, threads=8):
    with ThreadPoolExecutor(threads) as pool:
        results, calls, clearings = zip(
            *pool.map(soak, range(threads), [time.monotonic() + seconds] * threads), strict=True
        )
    for case, result in itertools.chain.from_iterable(each.items() for each in results):
        np.testing.assert_array_equal(result, result_of(*case, threads=1))
    print(
        f"{sum(calls)} calls in {threads} threads agree with one thread, through {sum(clearings)} clearings"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

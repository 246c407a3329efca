"""What every kernel promises to the JAX program around it."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from lqcd_gan import gauge, stencil
from lqcd_gan.errors import InputError
from tests.gauge import plain
from tests.gauge.kernels import KERNELS, KEY

SHAPE = (4, 2, 6, 4)
each_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)


@pytest.fixture
def links():
    return jnp.asarray(plain.random_links(0, SHAPE), "complex64")


@each_kernel
def test_jit_and_vmap_agree_and_leave_the_input_intact(kernel, links):
    before, other = np.array(links), links.conj()
    batched = jax.jit(jax.vmap(kernel))(jnp.stack([links, other]))
    np.testing.assert_allclose(batched, np.stack([kernel(links), kernel(other)]), atol=1e-6)
    np.testing.assert_array_equal(links, before)


@each_kernel
def test_results_do_not_depend_on_the_thread_count(kernel, links):
    def run(threads):
        with stencil.using(threads=threads):
            return kernel(links)

    np.testing.assert_array_equal(run(1), run(5))


@pytest.mark.parametrize("bits", [128, 512])
@pytest.mark.parametrize("name", ["heatbath", "wilson_flow", "density"])
def test_results_do_not_depend_on_the_vector_width(name, bits, links):
    with stencil.using(vector_bits=256):
        expected = KERNELS[name](links)
    with stencil.using(vector_bits=bits):
        np.testing.assert_allclose(KERNELS[name](links), expected, atol=1e-6)


@each_kernel
def test_keeps_single_precision(x64, backend, kernel, links):
    assert jax.eval_shape(kernel, links).dtype in ("complex64", "float32")


def test_runs_inside_scan_with_traced_parameters(links):
    def step(links, inputs):
        links = gauge.heatbath(inputs[0], links, inputs[1])
        return links, gauge.plaquette(gauge.wilson_flow(links, inputs[2], 2))

    inputs = jax.random.split(KEY, 2), jnp.array([5.0, 7.0]), jnp.array([0.01, 0.03])
    _, scanned = jax.lax.scan(step, links, inputs)
    for k, expected in enumerate(scanned):
        links, value = step(links, [each[k] for each in inputs])
        assert value == pytest.approx(float(expected), abs=1e-6)


def test_new_values_compile_nothing(links, caplog):
    def run(number):
        updated = gauge.heatbath(jax.random.key(number), links, 5.0 + number, number, number, number)
        gauge.measure_flow(gauge.wilson_flow(updated, 0.01 * number, 2), [0.1, 0.2 * number])

    run(1)
    with jax.log_compiles():
        run(2)
    assert "Compiling" not in caplog.text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda links: gauge.hot_start(KEY, SHAPE, "complex128"), "x64"),
        (lambda links: gauge.plaquette(np.asarray(links, "complex128")), "x64"),
        (lambda links: gauge.cold_start((4, 4, 4)), "four positive extents"),
        (lambda links: gauge.plaquette(links[0]), r"shape \[4, t, x, y, z, N, N\]"),
        (lambda links: gauge.plaquette(links.real), "complex64 or complex128"),
        (lambda links: gauge.heatbath(KEY, links[:, :3], 6.0), "even extents"),
        (lambda links: gauge.heatbath(KEY, links, np.nan), "beta must be finite"),
        (lambda links: gauge.heatbath(KEY, links, 6.0, sweeps=-1), "sweeps must be a whole number"),
        (lambda links: gauge.heatbath(KEY, links, 6.0, hits=0), "hits must be"),
        (lambda links: gauge.wilson_flow(links, 0.2), "stable"),
        (lambda links: gauge.wilson_flow(links, 0.01, 2.5), "steps must be"),
        (lambda links: jax.jit(gauge.wilson_flow)(links, 0.01, 2), "steps must be static"),
        (lambda links: gauge.measure_flow(links, [1, 0.5]), "increasing"),
        (lambda links: gauge.measure_flow(links, [1], step_size=0), "step_size=0 is too small"),
        (lambda links: gauge.wilson_loops(links, [(0, 0, 0)], 2, (1,)), "nonzero"),
        (lambda links: gauge.polyakov_loop(links, 4), "axis must be"),
        (lambda links: jax.jit(gauge.overrelax)(links, 1.5), "sweeps must be a whole number"),
    ],
)
def test_bad_arguments_are_named(call, message, links):
    with pytest.raises(InputError, match=message):
        call(links)


def outside_the_group(links, fault):
    """The faulty links lie along x, which is the shortest axis and so enters every kernel."""
    links, one = np.array(links), (1, 3, 1, 5, 2)
    match fault:
        case "scaled":
            links *= 1.1
        case "one phase":
            links[one] *= np.exp(0.01j)
        case "one last row":
            links[one][-1] *= 1.01
        case "one sheared":
            links[one][1] += 0.01 * links[one][0]
        case "zero slice":
            links[1, :, -1] = 0
        case "antiperiodic":
            links[1, :, -1] *= -1
    return links


@pytest.mark.parametrize("name", [name for name in KERNELS if name != "reunitarize"])
def test_links_outside_the_group_give_an_error_or_under_tracing_nan(name, links):
    for fault in ("scaled", "one phase", "one last row", "one sheared", "zero slice", "antiperiodic"):
        with pytest.raises(InputError, match=r"not in SU\(3\)"):
            KERNELS[name](outside_the_group(links, fault))
    batch = np.stack([outside_the_group(links, "one phase"), links])
    spoiled, sound = jax.vmap(KERNELS[name])(batch)
    assert np.isnan(spoiled).any() and np.isfinite(sound).all()


def test_the_gradient_is_nan_outside_the_group():
    links = plain.random_links(0, (2, 2, 2, 2), colors=2).astype("complex64")
    assert np.isnan(jax.grad(gauge.plaquette)(1.1 * links)).all()


@pytest.mark.parametrize(
    ("call", "good", "bad"),
    [
        (lambda links, step: gauge.wilson_flow(links, step, 2), 0.15, [0.16, -0.01, np.inf]),
        (lambda links, step: gauge.symanzik_flow(links, step, 2), 0.09, [0.1]),
        (lambda links, step: gauge.measure_flow(links, [0.4], step).charge, 0.1, [0.2, 0.0]),
        (gauge.stout_smear, 0.3, [0.4]),
        (gauge.ape_smear, 0.6, [1.5]),
        (lambda links, beta: gauge.heatbath(KEY, links, beta), 0.0, [-1.0, np.inf]),
        (lambda links, hits: gauge.heatbath(KEY, links, 6.0, hits=hits), 1, [0]),
        (gauge.overrelax, 0, [-1]),
    ],
)
def test_a_bad_traced_argument_gives_nan(call, good, bad, links):
    traced = jax.jit(call)
    assert np.isfinite(traced(links, good)).all()
    assert all(np.isnan(traced(links, value)).all() for value in bad)


def test_import_is_light_and_changes_no_setting():
    script = """
import sys, jax
before = dict(jax.config.values)
import lqcd_gan.gauge
assert before.items() <= jax.config.values.items()
assert not {"flax", "matplotlib", "h5py", "absl.flags"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0

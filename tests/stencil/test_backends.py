"""The back ends against NumPy, on functions that have nothing to do with physics."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from lqcd_gan import stencil
from lqcd_gan.errors import InputError
from lqcd_gan.stencil import Neighbours, PerComponent, Tap
from lqcd_gan.stencil.vector.layout import Layout

AXES = (0, 1, 2, 3)
RUNNERS = [("xla", 256), (None, 128), (None, 256), (None, 512)]  # None is the device's own


def weighted_difference(pair, weight):
    return pair[0] - weight * pair[1]


@stencil.program
def differences(lattice, array, weights, *, taps):
    operands = Neighbours(lattice.pack(array), taps), PerComponent(weights)
    return lattice.unpack(lattice.map(weighted_difference, *operands))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("backend", "bits"), RUNNERS)
def test_neighbours_on_random_lattices(backend, bits, seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([2, 4, 6, 10, 14] if seed % 2 else [1, 2, 3, 4, 5, 8], 4)
    array = (rng.normal(size=(3, *shape, 2, 2)) @ [1, 1j]).astype("complex64")
    taps = tuple(
        tuple(Tap(int(rng.integers(3)), tuple(rng.integers(-7, 8, 4).tolist())) for _ in "ab")
        for _ in range(2)
    )
    weights = np.array([2, -3], "float32")
    expected = [
        weighted_difference([np.roll(array[k], np.negative(offset), AXES) for k, offset in pair], weight)
        for pair, weight in zip(taps, weights, strict=True)
    ]
    with stencil.using(backend, threads=3, vector_bits=bits):
        np.testing.assert_allclose(differences(array, weights, taps=taps), expected, atol=1e-5)


@stencil.program
def swept(lattice, array, *, taps):
    return lattice.unpack(lattice.sweep(weighted_difference, Neighbours(lattice.pack(array), taps), 2))


@pytest.mark.parametrize("shape", [(2, 2, 2, 2), (6, 10, 2, 6), (4, 6, 14, 2)])
@pytest.mark.parametrize(("backend", "bits"), RUNNERS)
def test_sweep_goes_by_component_then_colour(backend, bits, shape):
    array = np.random.default_rng(0).integers(-9, 9, (2, *shape)).astype("int32")
    taps = ((Tap(1), Tap(0, (0, 1, 0, 0))), (Tap(0, (0, 0, 0, -1)), Tap(1, (-1, 0, 0, 0))))
    expected, colours = array.copy(), np.indices(shape).sum(0) % 2
    for component, colour in np.ndindex(2, 2):
        pair = [np.roll(expected[k], np.negative(offset), AXES) for k, offset in taps[component]]
        expected[component][colours == colour] = weighted_difference(pair, 2)[colours == colour]
    with stencil.using(backend, threads=2, vector_bits=bits):
        np.testing.assert_array_equal(swept(array, taps=taps), expected)


@pytest.mark.parametrize(
    ("shape", "lanes"),
    [((24, 12, 12, 12), 16), ((20, 14, 14, 14), 16), ((10,) * 4, 8), ((3, 8, 5, 2), 8), ((3,) * 4, 1)],
)
def test_layout_fills_the_vectors_and_holds_each_site_once(shape, lanes):
    layout = Layout(shape, 16)
    assert layout.lanes == lanes
    np.testing.assert_array_equal(np.sort(layout.sites, None), np.arange(np.prod(shape)))


@stencil.program
def pointwise(lattice, array, *, site_fn):
    return lattice.unpack(lattice.map(site_fn, stencil.own(lattice.pack(array), 1)))


def collatz_steps(x):
    def step(state):
        number = jnp.where(state[0] & 1 == 1, 3 * state[0] + 1, state[0] >> 1)
        return number, state[1] + x[1]

    return lax.while_loop(lambda state: state[0] > 1, step, ((abs(x[0]) * 50).astype("int32"), x[2]))[1]


def shifted(value, count):
    return jnp.stack([value << count, value >> count, lax.shift_right_logical(value, count), value << 40])


FUNCTIONS = {
    "log": lambda x: jnp.log(x**2 * x**2 * x**2),
    "edges": lambda x: jnp.maximum(-9, jnp.log(x * np.array([0, np.inf, np.nan, 1], x.dtype))),
    "small sine": lambda x: 1e9 * jnp.sin(1e-9 * x),
    "cos and sin": lambda x: jnp.cos(3 * x) + 2 * jnp.sin(x),
    "arithmetic": lambda x: jnp.sqrt(abs(x)) / (2 + x**2) - x[0],
    "comparisons": lambda x: jnp.where((x > 0) & (x[0] <= x[1]), jnp.maximum(x, 0.5), jnp.minimum(x, -0.25)),
    "rounding": lambda x: jnp.round(4 * x) + (x >= 0) - (3 * x).astype("int32"),
    "complex": lambda x: (lax.complex(x[:2], x[2:]).conj() * (1 + 2j) * x[0]).sum(),
    "shapes": lambda x: jnp.concatenate([x.reshape(2, 2).T.ravel(), lax.slice(x, (0,), (4,), (2,))]),
    "shared terms": lambda x: (x[0] + x[1]) * x[2] - (x[0] + x[1]) + 0 * x[3],
    "long shifts": lambda x: shifted((x * 1e3).astype("int32"), (x[0] * 30).astype("int32")).astype(x.dtype),
    "saturation": lambda x: (x * np.array([1e12, -1e12, np.nan, 1], x.dtype)).astype("int32").astype(x.dtype),
    "loop of its own length in each lane": collatz_steps,
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("site_fn", FUNCTIONS.values(), ids=FUNCTIONS)
def test_rules_agree_with_jax(site_fn, dtype):
    array = np.random.default_rng(1).normal(size=(1, 4, 4, 4, 4, 4)).astype(dtype)
    with jax.enable_x64(dtype == "float64"):
        expected = jax.vmap(site_fn)(array.reshape(-1, 4))
        computed = pointwise(array, site_fn=site_fn).reshape(expected.shape)
    np.testing.assert_allclose(
        computed, expected, rtol=20 * np.finfo(dtype).eps, atol=20 * np.finfo(dtype).eps
    )


@pytest.mark.parametrize(
    ("site_fn", "missing"),
    [
        (jax.scipy.special.erf, "erf"),
        (lambda x: x > 1, "bool"),
        (lambda x: x.astype("bfloat16").astype(x.dtype), "bfloat16"),
        (lambda x: lax.div(x.astype("int32"), 0), "div"),
    ],
)
def test_a_function_without_rules_runs_on_xla_with_one_warning(site_fn, missing):
    array = np.full((1, 2, 2, 2, 2), 1.2345, "float32")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [pointwise(array, site_fn=site_fn) for _ in range(2)]
    assert [f"no rule for {missing}" in str(warning.message) for warning in caught] == [True]
    np.testing.assert_array_equal(results[1], jax.jit(site_fn)(array))


def test_calls_from_several_threads_do_not_mix():
    taps = ((Tap(0), Tap(0, (0, 0, 1, 0))),)
    arrays = np.random.default_rng(2).normal(size=(200, 1, 4, 4, 4, 6)).astype("float32")

    def difference(array):
        with stencil.using(threads=3):
            return np.asarray(differences(array, np.ones(1, "float32"), taps=taps))

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(difference, arrays)), arrays - np.roll(arrays, -1, 4))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no CPU affinity")
def test_threads_follow_the_affinity_unless_set(monkeypatch):
    monkeypatch.delenv("LQCD_GAN_THREADS", raising=False)
    allowed = os.sched_getaffinity(0)
    assert stencil.settings().threads == len(allowed)
    try:
        os.sched_setaffinity(0, [min(allowed)])
        assert stencil.settings().threads == 1
    finally:
        os.sched_setaffinity(0, allowed)
    monkeypatch.setenv("LQCD_GAN_THREADS", "3")
    assert stencil.settings().threads == 3
    monkeypatch.setenv("LQCD_GAN_THREADS", "many")
    with pytest.raises(InputError, match="LQCD_GAN_THREADS"):
        stencil.settings()

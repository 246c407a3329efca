import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from jax.extend.random import threefry_2x32

from lqcd_gan import gauge, stats, stencil
from lqcd_gan.gauge import random_numbers, su2
from tests.gauge import plain

SHAPE = (4, 2, 6, 4)


def test_threefry_is_the_one_of_jax():
    seed, counters = (
        jnp.array([0xDEADBEEF, 7], "uint32"),
        jax.random.bits(jax.random.key(0), (2, 50), "uint32"),
    )
    np.testing.assert_array_equal(random_numbers.threefry(seed, *counters), threefry_2x32(seed, counters))


def _drawn(site, seed, strength):
    return su2.draw(strength, seed, site, jnp.uint32(0))[0][0]


@stencil.program
def draw_quaternions(lattice, _like, key, strength):
    return lattice.unpack(
        lattice.map(_drawn, random_numbers.site_numbers(lattice), random_numbers.seeds(key), strength)
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("strength", [0.0, 0.05, 0.85, 0.87, 3.0, 16.0, 2000.0])
def test_su2_draw_has_the_exact_density(x64, dtype, strength):
    like = np.empty((0, 16, 16, 16, 16), dtype)
    a, b = np.asarray(draw_quaternions(like, jax.random.key(1), like.dtype.type(strength))).reshape(-1, 2).T
    angles = np.linspace(0, np.pi, 200_001)
    cumulative = np.cumsum(np.sin(angles) ** 2 * np.exp(strength * (np.cos(angles) - 1)))
    length = np.sqrt(a.imag**2 + abs(b) ** 2)
    uniforms = np.stack(
        [
            np.interp(np.arctan2(length, a.real), angles, cumulative / cumulative[-1]),
            (1 + a.imag / length) / 2,
            np.angle(b) / (2 * np.pi) + 0.5,
        ],
        1,
    )
    for bins in ((200, 1, 1), (8, 8, 8)):  # the trace finely, then the three together
        counts = np.histogramdd(uniforms, bins, [(0, 1)] * 3)[0]
        assert scipy.stats.chisquare(counts.ravel()).pvalue > 1e-3


def mean_plaquette(shape, beta, measurements, seed=0, colors=3, **mix):
    start_key, thermal_key, *keys = jax.random.split(jax.random.key(seed), measurements + 2)
    links, values = (
        gauge.heatbath(thermal_key, gauge.hot_start(start_key, shape, colors=colors), beta, 100, 2),
        [],
    )
    for key in keys:
        links = gauge.heatbath(key, links, beta, **mix)
        values.append(float(gauge.plaquette(links)))
    return stats.gamma_method([np.array(values)]).mean


@pytest.mark.parametrize(
    ("shape", "beta", "measurements", "mix", "published"),
    [
        ((10, 4, 6, 8), 2.0, 1500, {}, (0.12883, 6e-5)),  # Bonati's yang-mills
        ((10, 4, 6, 8), 9.0, 1500, {"overrelax": 1}, (0.75621, 5e-5)),
        ((10, 4, 6, 8), 9.0, 700, {"hits": 3}, (0.75621, 5e-5)),
        ((10, 4, 6, 8), 2.3, 6000, {"overrelax": 2, "colors": 2}, (0.60371, 1.9e-4)),
        ((10, 4, 6, 8), 11.2, 1500, {"overrelax": 2, "colors": 4}, (0.59007, 8e-5)),
        ((16, 16, 16, 16), 6.0, 150, {"overrelax": 2}, (0.593678, 2.4e-5)),  # hep-lat/9602007
    ],
)
def test_plaquette_in_equilibrium(shape, beta, measurements, mix, published):
    ours = mean_plaquette(shape, beta, measurements, **mix)
    assert ours.error < 2e-4
    assert abs(ours.value - published[0]) < 3 * np.hypot(ours.error, published[1])


@pytest.mark.parametrize("source", ["hot start", "heatbath at beta 0"])
def test_haar_measure(source):
    key, shape = jax.random.key(2), (10, 4, 6, 8)
    hot = source == "hot start"
    links = gauge.hot_start(key, shape) if hot else gauge.heatbath(key, gauge.cold_start(shape), 0.0, 8)
    assert plain.distance_from_group(links) < 1e-6
    traces = plain.trace(np.asarray(links)).ravel()
    for moment, exact in (
        (traces.real, 0),
        (abs(traces) ** 2, 1),
        ((traces**3).real, 1),
        (abs(traces) ** 4, 2),
    ):
        assert abs(moment.mean() - exact) < 3.5 * scipy.stats.sem(moment)


def test_overrelaxation_moves_links_at_constant_action(x64):
    links = plain.random_links(0, SHAPE)
    moved = np.asarray(gauge.overrelax(links, 3))
    assert plain.plaquette(moved) == pytest.approx(plain.plaquette(links), abs=1e-13)
    assert np.linalg.norm(moved - links, axis=(-2, -1)).min() > 0.01
    assert plain.energy(moved) != pytest.approx(plain.energy(links), abs=1e-4)


def test_links_stay_in_the_group():
    key = jax.random.key(3)
    links = gauge.heatbath(key, gauge.hot_start(key, (2, 2, 2, 4)), 6.0, sweeps=2000, overrelax=2)
    assert plain.distance_from_group(links) < 1e-6
    assert plain.distance_from_group(gauge.overrelax(links, 5000)) < 1e-6


def test_back_ends_draw_the_same_field(x64):
    def run(backend):
        with stencil.using(backend):
            links = gauge.hot_start(jax.random.key(4), SHAPE, "complex128")
            return gauge.heatbath(jax.random.key(5), links, 5.7, sweeps=1, overrelax=1, hits=2)

    np.testing.assert_allclose(run("vector"), run("xla"), atol=1e-8)


def test_keys_sweeps_and_directions_have_their_own_numbers():
    cold = gauge.cold_start(SHAPE)
    fields = [
        gauge.heatbath(jax.random.key(seed), cold, 0.0, sweeps) for seed, sweeps in ((0, 1), (1, 1), (0, 2))
    ]
    corners = np.concatenate([np.asarray(field)[..., 0, 0].ravel() for field in fields])
    assert len(np.unique(corners)) == len(corners)

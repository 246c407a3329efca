import jax
import numpy as np
import pytest
import scipy.linalg

from lqcd_gan import gauge
from tests.gauge import plain

SHAPE = (4, 2, 6, 4)


def test_a_step_is_luschers_scheme_with_staples(x64, backend):
    links, step = plain.random_links(0, SHAPE, 2.0), gauge.MAX_STEP_SIZES["wilson"]
    z0 = step * plain.force(links)
    w1 = scipy.linalg.expm(z0 / 4) @ links
    z1 = step * plain.force(w1)
    w2 = scipy.linalg.expm(8 / 9 * z1 - 17 / 36 * z0) @ w1
    z2 = step * plain.force(w2)
    expected = scipy.linalg.expm(3 / 4 * z2 - 8 / 9 * z1 + 17 / 36 * z0) @ w2
    np.testing.assert_allclose(gauge.wilson_flow(links, step, 1), expected, atol=1e-13)


def test_converges_at_third_order(x64):
    links, counts = plain.random_links(2, SHAPE), np.array([8, 16, 32])
    exact = gauge.wilson_flow(links, 0.2 / 512, 512)
    errors = [np.linalg.norm(gauge.wilson_flow(links, 0.2 / count, count) - exact) for count in counts]
    assert -np.polyfit(np.log(counts), np.log(errors), 1)[0] == pytest.approx(3, abs=0.15)


def test_is_covariant_under_gauge_transformations_and_translations(x64):
    def transformed(links):
        return np.roll(plain.gauge_transformed(np.asarray(links), 4), (1, 1, 4, 3), (1, 2, 3, 4))

    links = plain.random_links(3, SHAPE)
    flowed = gauge.wilson_flow(links, 0.05, 8)
    np.testing.assert_allclose(
        gauge.wilson_flow(transformed(links), 0.05, 8), transformed(flowed), atol=1e-12
    )


def test_single_precision_does_not_drift(x64):
    links = plain.random_links(4, SHAPE)
    single = gauge.wilson_flow(links.astype("complex64"), 0.002, 512)
    assert plain.distance_from_group(single) < 1e-5  # a random walk of 1536 roundings, and no more
    expected = gauge.energy_density(gauge.wilson_flow(links, 0.002, 512))
    assert float(gauge.energy_density(single)) == pytest.approx(float(expected), rel=1e-5)


def test_history_with_fixed_steps_lands_on_its_times(x64):
    links = plain.random_links(5, SHAPE)
    history = gauge.measure_flow(links, [0, 0.08, 0.1], step_size=0.01)
    assert history.steps == 10
    fields = [links, gauge.wilson_flow(links, 0.01, 8), gauge.wilson_flow(links, 0.01, 10)]
    np.testing.assert_allclose(history.energy, [gauge.energy_density(field) for field in fields], rtol=1e-12)
    np.testing.assert_allclose(
        history.charge, [gauge.topological_charge(field) for field in fields], atol=1e-12
    )
    np.testing.assert_allclose(history.density, gauge.topological_charge_density(fields[-1]), atol=1e-14)


@pytest.mark.parametrize("roughness", [0.3, 3.0])
def test_adaptive_error_follows_the_tolerance(x64, roughness):
    links, times = plain.random_links(6, SHAPE, roughness), [0.013, 0.5, 1.37]
    exact = gauge.measure_flow(links, times, step_size=0.001).energy
    for tolerance in (1e-3, 1e-5, 1e-7):
        np.testing.assert_allclose(
            gauge.measure_flow(links, times, None, tolerance).energy, exact, rtol=5 * tolerance
        )


def test_adaptive_steps_do_not_depend_on_the_volume(x64):
    links, times = plain.random_links(7, SHAPE), [0.1, 0.5, 2.0]
    small = gauge.measure_flow(links, times, tolerance=1e-4)
    large = gauge.measure_flow(np.tile(links, (1, 2, 3, 1, 2, 1, 1)), times, tolerance=1e-4)
    assert small.steps == large.steps
    np.testing.assert_allclose(large.energy, small.energy, rtol=1e-11)


def test_adaptive_steps_stay_stable_where_there_is_no_error(x64):
    history = gauge.measure_flow(gauge.cold_start(SHAPE, "complex128"), [0, 1, 15])
    assert 15 / gauge.MAX_STEP_SIZES["wilson"] <= history.steps < 110
    np.testing.assert_array_equal(history.energy, 0)


def test_adaptive_flow_ends_on_a_broken_field(x64):
    links = plain.random_links(8, SHAPE)
    links[0, 0, 0, 0, 0] = np.nan
    assert np.isnan(jax.jit(lambda links: gauge.measure_flow(links, [0, 1, 2]).energy)(links)).all()

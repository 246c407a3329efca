import math

import numpy as np
import pytest

from lqcd_gan import stats
from lqcd_gan.stats.autocorrelation import join_chains
from tests.stats.synthetic import autoregressive, charges


def analyse(*chains):
    results = stats.charge_results(*join_chains(chains))
    return results, [notice.code for notice in results.notices]


def test_moments_of_a_dilute_instanton_gas():
    # Instantons less anti-instantons, each Poisson: ⟨Q²⟩ is their total density and b2 is −1/12.
    counts = np.random.default_rng(0).poisson(0.8, size=(2, 50_000))
    results, codes = analyse(counts[0] - counts[1])
    assert not codes
    for name, exact in {"q": 0, "q2": 1.6, "b2": -1 / 12}.items():
        assert abs(results[name].value - exact) < 3 * results[name].error
    assert results["b2"].error < 0.01


@pytest.mark.parametrize(
    ("q2", "tau", "lengths"), [(2.5, 0.5, [100] * 2), (0.7, 2, [250] * 4), (10, 1, [200])]
)
def test_sound_chains_are_seldom_accused(q2, tau, lengths):
    rng = np.random.default_rng(1)
    accused = [bool(analyse(*(charges(rng, n, q2, tau) for n in lengths))[1]) for _ in range(200)]
    assert sum(accused) <= 3  # 0.4 expected


@pytest.mark.parametrize(("sector", "blur"), [(0, 0), (0, 0.02), (2, 0), (1.9, 0.1), (2.5, 0.05)])
def test_a_frozen_charge_gets_no_error(sector, blur):
    results, codes = analyse(sector + blur * np.random.default_rng(2).normal(size=1000))
    assert codes == ["frozen"]
    assert math.isnan(results["q2"].error) and results["q2"].doubt == "frozen charge"
    assert results.estimates["tau_int"] is None
    assert set(stats.susceptibility(results["q2"], (8,) * 4, stats.choose_scale(6.0)).values()) == {None}


def test_a_few_changes_of_sector_count_as_frozen():
    assert analyse(np.repeat([0.0, 1, 0, -1], 200))[1] == ["frozen"]


def test_chains_frozen_in_different_sectors():
    assert analyse(*(np.full(20, float(q)) for q in range(-10, 11)))[1] == ["frozen", "chains_disagree"]


def test_a_noisy_charge_stuck_away_from_zero():
    assert analyse(2 + 0.3 * np.random.default_rng(3).normal(size=1000))[1] == ["nonzero_mean"]


def test_chains_of_ten_autocorrelation_times_are_called_short():
    rng = np.random.default_rng(4)
    assert sum(bool(analyse(charges(rng, 300, 10, 30))[0]["q2"].doubt) for _ in range(100)) >= 90


@pytest.mark.parametrize("n", [1, 2, 3, 10])
def test_a_handful_of_values_is_too_short(n):
    results, codes = analyse(np.array([1.0, -1, 0, 2, 0, -2, 1, 0, -1, 0])[:n])
    assert codes == ["too_short"] and results["q2"].doubt


def test_chains_of_different_width_disagree():
    rng = np.random.default_rng(5)
    results, codes = analyse(charges(rng, 500, q2=1), charges(rng, 500, q2=3))
    assert codes[0] == "chains_disagree" and results["q2"].doubt == "chains disagree"


def test_agreement_is_a_p_value():
    rng, timeline = np.random.default_rng(6), stats.Timeline.regular([400] * 3)
    p = np.array([stats.agreement(autoregressive(rng, 3, 400, 3).T.ravel(), timeline) for _ in range(500)])
    for level in (0.05, 0.5):
        assert abs(np.mean(p < level) - level) < 3 * math.sqrt(level * (1 - level) / 500)


def test_thermalisation_check():
    rng = np.random.default_rng(7)

    def check(decay, hot=200, cold=50, offset=0.0):
        histories = [
            0.594 + start * np.exp(-np.arange(n) / decay) + 5e-4 * autoregressive(rng, 1.5, n)
            for start, n in ((-0.1, hot), (0.1, cold))
        ]
        return stats.check_thermalization([histories[0], histories[1] + offset])

    assert sum(check(2) is not None for _ in range(200)) <= 3
    assert sum(check(2, offset=0.003) is not None for _ in range(40)) >= 36
    assert all(check(decay) for decay in (15, 30, 60, 200, 2000) for _ in range(10))
    assert all(check(decay, cold=200) for decay in (40, 60, 200, 2000) for _ in range(10))
    assert "Fewer than" in check(0.1, hot=5).message


def test_drift():
    rng = np.random.default_rng(8)
    assert sum(stats.drifts(autoregressive(rng, 2, 400)) for _ in range(200)) <= 3
    for slope in (2, 10, 1000):
        assert stats.drifts(autoregressive(rng, 0.5, 400) + np.linspace(0, slope, 400))
    assert stats.drifts(autoregressive(rng, 0.5, 400) - 20 * 0.5 ** np.arange(400))


def test_sector_spacing_and_rounding():
    rng = np.random.default_rng(9)
    charge = charges(rng, 2000, q2=12, spacing=0.9)
    assert stats.peak_distance(charge) == pytest.approx(0.9, abs=0.002)
    assert stats.near_integer(charge, 0.9).all()
    rescaled, text = stats.define_charge(charge[:, None], "rescaled")
    np.testing.assert_array_equal(rescaled[:, 0], np.rint(charge / 0.9))
    assert "Z = 0.900" in text
    assert stats.peak_distance(charges(rng, 2000)) == pytest.approx(1, abs=0.002)


def test_total_error_of_generated_charges_covers_the_truth_and_the_jackknife_does_not():
    rng, hits = np.random.default_rng(10), []
    for _ in range(400):
        training = charges(rng, 300, blur=0)
        results = stats.generated_results(
            rng.choice(training, 6400),  # the best that any generator can do
            training_q2=stats.gamma_method(training**2).mean,
            generator_q2=stats.Estimate(np.mean(training**2), 0.0),
            scatter=np.std(training**2),
        )
        hits.append(
            [abs(results[k].value - 2.5) < results[k].error for k in ("q2", "q2_without_training_error")]
        )
    total, naive = np.mean(hits, axis=0)
    assert abs(total - 0.683) < 3 * math.sqrt(0.683 * 0.317 / 400)
    assert naive < 0.3


def test_mean_over_rows_sees_correlation_within_a_row():
    rows = np.random.default_rng(11).normal(size=20)
    assert stats.mean_over_rows(np.repeat(rows, 100), 100).error == pytest.approx(rows.std(ddof=1) / 20**0.5)


def test_many_chains_of_one_measurement_cannot_show_freezing_and_say_so():
    charge = np.rint(3 * np.random.default_rng(0).normal(size=100))
    assert stats.charge_results(charge, stats.Timeline.regular([1] * 96 + [2] * 2))["q2"].doubt

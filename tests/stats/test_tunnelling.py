import math

import numpy as np
import pytest

from benchmarks.coverage import instantons
from lqcd_gan import stats
from tests.stats.synthetic import charges


def analyse(charge):
    results = stats.charge_results(charge, stats.Timeline.regular([len(charge)]))
    return results, [notice.code for notice in results.notices]


def test_a_few_brief_visits_give_an_estimate_and_a_limit():
    charge = np.zeros(2000)
    charge[[300, 301, 1500]] = 1, 1, -1
    results, codes = analyse(charge)
    assert codes == ["rare"] and results["q2"].value == 3 / 2000 and results["q2"].error > 0
    assert results.facts["q2_upper_limit"] > 7.75 / 2000  # Poisson's limit for three independent counts


@pytest.mark.parametrize("visits", [3, 12])
def test_the_upper_limit_holds(visits):
    rng = np.random.default_rng(0)
    draws = [instantons(rng, (1, 2000), visits * 3 / 2000, 3) for _ in range(150)]
    limits = [analyse(draw.charge[0])[0].facts.get("q2_upper_limit") for draw in draws]
    below = [limit < draws[0].q2 for limit in limits if limit]
    assert len(below) > 110 and np.mean(below) < 0.05 + 3 * math.sqrt(0.05 * 0.95 / len(below))


@pytest.mark.parametrize("stays", [[900, 200, 1000], [0, 30, 2000], [2000, 30, 0]])
def test_a_long_or_unfinished_visit_is_not_called_rare(stays):
    assert analyse(np.repeat([0.0, 1, 0], stays))[1][0] == "frozen"


@pytest.mark.parametrize("spacing", [0.45, 0.6])
def test_tunnelling_between_close_peaks_is_seen(spacing):
    steps = np.tile([0, 1, 0, -1], 100)
    charge = spacing * np.repeat(steps, np.random.default_rng(1).geometric(0.5, len(steps)))
    assert stats.frozen_notice(charge, stats.Timeline.regular([len(charge)])) is None
    wide = charges(np.random.default_rng(2), 2000, spacing=spacing)
    assert stats.peak_distance(wide) == pytest.approx(spacing, abs=0.002)


@pytest.mark.parametrize("blur", [0.05, 0.1])
def test_noise_about_zero_is_not_taken_for_close_peaks(blur):
    assert analyse(blur * np.random.default_rng(3).normal(size=5000))[1] == ["frozen"]

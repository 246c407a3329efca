import math
import pathlib

import numpy as np
import pyerrors
import pytest

from lqcd_gan import stats
from lqcd_gan.stats.slow_modes import slowest_mode
from tests.stats.synthetic import autoregressive


def two_modes(rng, n, share, tau_int):
    return math.sqrt(1 - share) * rng.normal(size=n) + math.sqrt(share) * autoregressive(rng, tau_int, n)


@pytest.mark.parametrize(("share", "lengths"), [(1, [6000]), (0.1, [20000]), (0.5, [100] * 60)])
def test_the_slowest_time_is_found_and_lies_under_its_limit(share, lengths):
    rng, timeline = np.random.default_rng(0), stats.Timeline.regular(lengths)
    series = (np.concatenate([two_modes(rng, n, share, 20) for n in lengths]) for _ in range(60))
    times, limits = np.array([slowest_mode({"x": each}, timeline)[:2] for each in series]).T
    assert abs(np.log(times / 20).mean()) < 3 * np.log(times).std() / math.sqrt(60)
    assert np.sum(limits < 20 / 1.1) <= 5  # 1.4 expected; the grid of times steps by 10%


def test_many_noisy_observables_do_not_invent_a_slow_mode():
    rng, timeline = np.random.default_rng(1), stats.Timeline.regular([500])
    sets = (dict(enumerate(rng.normal(size=(20, 500)))) for _ in range(100))
    assert sum(slowest_mode(each, timeline).time > 1 for each in sets) <= 4


def test_the_tail_gives_the_exact_error_where_the_window_alone_does_not():
    rng, n, timeline = np.random.default_rng(2), 50_000, stats.Timeline.regular([50_000])
    series = [two_modes(rng, n, 0.02, 100) for _ in range(20)]
    exact = math.sqrt(2 * (0.98 * 0.5 + 0.02 * 100) / n)
    ours = np.array([stats.gamma_method(each).mean.error for each in series])
    assert abs(ours.mean() - exact) < 3 * ours.std() / math.sqrt(20)
    assert (
        np.mean([stats.average(x, stats.JudgedTimeline.of(timeline)).mean.error for x in series])
        < exact / 1.4
    )


def test_another_observable_shows_a_run_to_be_too_short():
    rng, timeline = np.random.default_rng(3), stats.Timeline.regular([1000])
    charge, loop = rng.normal(size=1000), autoregressive(rng, 30, 1000)
    assert not stats.judge(charge, timeline).notices
    judged = stats.judge(charge, timeline, {"the Polyakov loop": loop})
    assert [notice.code for notice in judged.notices] == ["too_short"]
    assert "the Polyakov loop" in judged.notices[0].message
    part = judged.select(judged.earliest(500))
    assert part.slowest == judged.slowest and stats.average(charge[:500], part).mean.doubt == judged.doubt


def test_a_time_that_came_out_low_by_chance_does_not_pass_a_short_chain():
    series = autoregressive(np.random.default_rng(4), 10, 300, 300).T
    lucky = [each for each in series if 50 * stats.gamma_method(each).tau_int.value <= 300]
    assert len(lucky) > 10
    assert all(stats.judge(each, stats.Timeline.regular([300])).doubt for each in lucky)


def test_the_error_of_sound_real_charges_is_not_inflated():
    charge = np.loadtxt(pathlib.Path(__file__).parents[2] / "examples/charges.txt")
    theirs = pyerrors.Obs([charge**2], ["e"])
    theirs.gamma_method(S=1.5)
    q2 = stats.charge_results(charge, stats.Timeline.regular([len(charge)]))["q2"]
    assert not q2.doubt and 1 - 1e-9 <= q2.error / theirs.dvalue < 1.15

import dataclasses

import numpy as np
import pytest

from lqcd_gan import stats
from tests.stats.synthetic import autoregressive


def started(rng, tau_int, length, chains, width):
    """Chains [chains, length] of unit variance in equilibrium, whose first values have the given width."""
    series = autoregressive(rng, tau_int, length, chains)
    memory = ((2 * tau_int - 1) / (2 * tau_int + 1)) ** np.arange(length)[:, None]
    return (series + (width - 1) * memory * series[0]).T


@pytest.mark.parametrize(("chains", "length"), [(32, 50), (8, 100), (4, 200), (200, 10)])
def test_sound_short_chains_are_not_said_to_drift(chains, length):
    rng = np.random.default_rng(0)
    assert sum(stats.drifts(started(rng, 10, length, chains, 1)) for _ in range(300)) <= 3  # 0.3 expected


@pytest.mark.parametrize("chains", [1, 4, 32])
def test_a_shared_transient_is_a_drift(chains):
    transient = 6 * np.exp(-np.arange(200) / 60)
    assert stats.drifts(started(np.random.default_rng(1), 1, 200, chains, 1) + transient)


@pytest.mark.parametrize(("chains", "length", "tau_int"), [(32, 50, 10), (1, 20, 2), (64, 2, 0.5)])
def test_a_charge_in_equilibrium_has_settled(chains, length, tau_int):
    rng = np.random.default_rng(2)
    sets = (np.rint(1.4 * started(rng, tau_int, length, chains, 1)) for _ in range(300))
    assert sum(not stats.charge_has_settled(each) for each in sets) <= 4  # 0.6 expected


@pytest.mark.parametrize(("tau_int", "width"), [(10, 0), (50, 0), (10, 4), (2000, 1)])
def test_a_charge_that_remembers_its_start_has_not_settled(tau_int, width):
    rng = np.random.default_rng(3)
    sets = (np.rint(1.4 * started(rng, tau_int, 50, 32, width)) for _ in range(50))
    assert sum(map(stats.charge_has_settled, sets)) <= 5


def test_a_charge_that_stays_at_zero_has_nothing_to_settle():
    assert stats.charge_has_settled(np.zeros((32, 10)))
    assert stats.charge_has_settled(0.01 * np.random.default_rng(4).normal(size=(32, 10)))


def test_a_start_that_is_only_suspect_widens_the_error_by_its_shift():
    rng, timeline = np.random.default_rng(5), stats.Timeline.regular([50] * 32)
    draws = (started(rng, 10, 50, 32, 0.5).ravel() for _ in range(20))
    charge, judged = next((q, t) for q in draws if (t := stats.judge(q, timeline)).suspect and not t.doubt)
    shift = np.mean(charge.reshape(32, 50)[:, judged.suspect :] ** 2) - np.mean(charge**2)
    plain = stats.average(charge**2, dataclasses.replace(judged, suspect=0)).mean
    assert stats.charge_results(charge, judged)["q2"].error == pytest.approx(plain.error + abs(shift))

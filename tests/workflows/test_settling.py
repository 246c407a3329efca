"""The verdict on the charge, for chains whose equilibrium is known."""

import numpy as np
import pytest
import scipy

from lqcd_gan.workflows.simulation import settling

SECTORS = np.arange(-12, 13)
ENDS = [100, 200, 400, 800, 1600, 3200]


def weights(variance):
    gaussian = np.exp(-(SECTORS**2) / (2 * variance))
    return gaussian / gaussian.sum()


def hopping(variance, tau):
    """The rates of Metropolis steps between neighbouring sectors; Q decays in about `tau` sweeps."""
    acceptance = np.exp(np.minimum(0, (SECTORS[:, None] ** 2 - SECTORS**2) / (2 * variance)))
    rates = acceptance * (abs(SECTORS - SECTORS[:, None]) == 1) * max(1, variance) / tau
    return rates - np.diag(rates.sum(1))


def thermalise(rng, rates, start_variance, chains, runs):
    """The verdict of each run, and the charges [run, chain] with which its chains then stand."""
    place, now, history = rng.choice(len(SECTORS), (runs, chains), p=weights(start_variance)), 0, {}
    for sweep in sorted({sweep for end in ENDS for sweep in settling.window(end)}):
        cumulative = scipy.linalg.expm(rates * (sweep - now)).cumsum(1)
        place, now = (cumulative[place] < rng.random((runs, chains, 1))).sum(-1), sweep
        history[sweep] = 0.9 * SECTORS[place] + 0.05 * rng.normal(size=place.shape)
    verdicts = []
    for run in range(runs):
        for end in ENDS:
            charges = np.array([history[sweep][run] for sweep in settling.window(end)]).T
            verdict = settling.judge(charges, end, end == ENDS[-1])
            if not verdict.problem:
                break
        verdicts.append(verdict)
    return verdicts, np.rint([history[verdict.sweeps][run] / 0.9 for run, verdict in enumerate(verdicts)])


@pytest.mark.parametrize(("variance", "start_variance"), [(2, 0.01), (2, 10), (0.1, 2)])
@pytest.mark.parametrize("chains", [8, 32])
def test_chains_that_pass_have_the_equilibriums_charge(variance, start_variance, chains):
    rates = hopping(variance, tau=200)
    verdicts, charges = thermalise(np.random.default_rng(0), rates, start_variance, chains, runs=50)
    assert not any(verdict.problem for verdict in verdicts)
    q2, q4 = (weights(variance) @ SECTORS**power for power in (2, 4))
    error = np.sqrt((q4 - q2**2) / charges.size)
    assert abs((charges**2).mean() - q2) < 3.5 * error
    unchecked = weights(start_variance) @ scipy.linalg.expm(rates * ENDS[0]) @ SECTORS**2
    assert abs(unchecked - q2) > 3.5 * error


@pytest.mark.parametrize("chains", [1, 4, 32])
def test_a_quick_charge_costs_few_further_sweeps(chains):
    verdicts, _ = thermalise(np.random.default_rng(0), hopping(2, tau=5), 10, chains, runs=100)
    assert np.mean([verdict.sweeps for verdict in verdicts]) < 1.25 * ENDS[0]
    assert not any(verdict.problem for verdict in verdicts)


@pytest.mark.parametrize("chains", [1, 4, 32])
def test_a_frozen_charge_never_passes_unless_it_is_zero(chains):
    assert "--settling_limit" in settling.judge(np.full((chains, 9), 0.9), 100, True).problem
    assert not settling.judge(np.full((chains, 9), 0.01), 100, False).problem

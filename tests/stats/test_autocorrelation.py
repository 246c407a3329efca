import numpy as np
import pyerrors
import pytest

from lqcd_gan import stats
from lqcd_gan.errors import InputError
from tests.stats.synthetic import autoregressive


def oracle(chains, numbers=None):
    return pyerrors.Obs(list(chains), [f"e|r{i}" for i in range(len(chains))], idl=numbers)


def analysed(observable):
    observable.gamma_method(S=1.5)
    return observable


@pytest.mark.parametrize("tau", [0.5, 2, 10])
def test_one_chain_equals_pyerrors(tau):
    series = 3 + autoregressive(np.random.default_rng(1), tau, 3000)
    ours, theirs = stats.gamma_method(series), analysed(oracle([series]))
    assert ours.window == theirs.e_windowsize["e"]
    assert (ours.mean.value, ours.mean.error) == pytest.approx((theirs.value, theirs.dvalue), rel=1e-9)
    assert ours.tau_int.value == pytest.approx(theirs.e_tauint["e"], rel=1e-9)
    assert ours.tau_int.error == pytest.approx(theirs.e_dtauint["e"], rel=1e-6)


def test_several_chains_agree_with_pyerrors():
    rng = np.random.default_rng(2)
    chains = [autoregressive(rng, 4, n) for n in (900, 2000, 900, 1401)]
    theirs = analysed(oracle(chains))
    ours = stats.gamma_method(chains).mean
    assert ours.value == pytest.approx(theirs.value)
    assert ours.error == pytest.approx(theirs.dvalue, abs=theirs.ddvalue)
    # The one difference is that pyerrors subtracts each chain's own mean.
    assert stats.gamma_method([c - c.mean() for c in chains]).mean.error == pytest.approx(theirs.dvalue)


def test_gaps_equal_pyerrors():
    rng = np.random.default_rng(3)
    kept = np.flatnonzero(rng.random(3000) < 0.8)
    kept = kept[(kept < 1000) | (kept > 1400)]
    series, number = autoregressive(rng, 5, 3000)[kept], 100 + 20 * kept
    rows, timeline, notices = stats.arrange(series, None, number)
    assert [notice.code for notice in notices] == ["gaps"]
    theirs = analysed(oracle([series], [number.tolist()]))
    assert stats.average(series[rows], timeline).mean.error == pytest.approx(theirs.dvalue)


def test_derived_quantity_agrees_with_pyerrors():
    series = 1.5 * autoregressive(np.random.default_rng(4), 3, 4000)
    theirs = analysed(oracle([series**4]) / oracle([series**2]) ** 2)
    samples = np.column_stack([series**2, series**4])
    ours = stats.derived(lambda m: m[:, 1] / m[:, 0] ** 2, samples, stats.Timeline.regular([4000]))
    assert ours.value == pytest.approx(theirs.value)
    assert ours.error == pytest.approx(theirs.dvalue, abs=theirs.ddvalue / 4)


def test_real_slow_charges(reference):
    charge = np.loadtxt(reference / "public" / "topc_beta6_2_t10.dat")
    timeline = stats.Timeline.regular([len(charge)])
    results, plain = stats.charge_results(charge, timeline), {}
    for name, values, published in (("q", charge, (-1.43, 1.82)), ("q2", charge**2, (36.8, 11.8))):
        plain[name] = stats.average(values, stats.JudgedTimeline.of(timeline))  # knows of no slow mode
        assert (plain[name].mean.value, plain[name].mean.error) == pytest.approx(published, rel=0.004)
        # Both windows close before the slowest mode has decayed, so its tail is added.
        assert results[name].value == plain[name].mean.value and results[name].error > published[1]
    taus = [each.tau_int for each in plain.values()]
    assert [round(x) for tau in taus for x in (tau.value, tau.error)] == [24, 10, 13, 5]
    assert plain["q2"].mean.error == pytest.approx(analysed(oracle([charge**2])).dvalue)
    assert results["q2"].doubt == "chain too short"


@pytest.mark.parametrize(
    ("tau", "lengths"), [(0.5, [200]), (5, [2000]), (3, [300, 500, 200, 400]), (4, [6] * 40)]
)
def test_one_sigma_covers_the_truth(tau, lengths):
    rng = np.random.default_rng(5)
    ensembles = zip(*(autoregressive(rng, tau, n, 1000).T for n in lengths), strict=True)
    means = [stats.gamma_method(chains).mean for chains in ensembles]
    assert 0.62 <= np.mean([abs(mean.value) < mean.error for mean in means]) <= 0.74


def test_one_sigma_covers_the_true_susceptibility():
    timeline = stats.Timeline.regular([1000])
    series = autoregressive(np.random.default_rng(6), 4, 1000, 1000).T
    roots = [stats.derived(lambda q2: q2**0.25, charge**2, timeline) for charge in series]
    assert 0.62 <= np.mean([abs(root.value - 1) < root.error for root in roots]) <= 0.74


def test_tau_int_and_effective_size_are_the_exact_ones():
    result = stats.gamma_method(autoregressive(np.random.default_rng(7), 8, 100_000))
    assert abs(result.tau_int.value - 8) < 3 * result.tau_int.error
    assert abs(result.effective_size.value - 100_000 / 16) < 3 * result.effective_size.error


def test_jackknife_equals_its_definition():
    samples = np.random.default_rng(8).exponential(size=30)
    left_out = np.array([np.delete(samples, i).mean() ** 0.25 for i in range(30)])
    error = np.sqrt(29 / 30 * np.sum((left_out - left_out.mean()) ** 2))
    result = stats.jackknife(lambda mean: mean**0.25, samples)
    assert (result.value, result.error) == pytest.approx((samples.mean() ** 0.25, error))


@pytest.mark.parametrize("values", [[1.0], [0.1] * 100])
def test_values_that_do_not_fluctuate_get_no_error(values):
    mean = stats.gamma_method(np.array(values)).mean
    assert np.isnan(mean.error) and mean.doubt


@pytest.mark.parametrize("values", [[], [1.0, np.nan], [1.0, np.inf]])
def test_bad_values_are_refused(values):
    with pytest.raises(InputError):
        stats.gamma_method(np.array(values))

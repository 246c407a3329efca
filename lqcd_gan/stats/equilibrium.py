"""Tests of whether Markov chains are in equilibrium: agreement and drift."""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy

from lqcd_gan.stats.autocorrelation import Autocorrelation, average, join_chains, skewness
from lqcd_gan.stats.estimate import Notice
from lqcd_gan.stats.judged_timeline import JudgedTimeline
from lqcd_gan.stats.timeline import Timeline

SIGNIFICANCE = 1e-3  # the chance that a test accuses sound data
UNSETTLED = "not in equilibrium"
_MIN_TREND_LENGTH = 8
_CHAINS_FOR_SCATTER = 6
_TRANSIENT_SHARES = (1 / 2, 1 / 10, 1 / 50)  # decay times that are tried, as shares of a chain's length
_DRIFT_SIGNIFICANCE = SIGNIFICANCE / 3  # for each of several tests that overlap
_START_SIGNIFICANCE = 2e-3  # a start that Q² remembers biases χ directly, so less evidence will do
_HINT = 0.05
_MOST_SKEW = 0.3  # of a mean that is taken to be Gaussian
_WINDOWS_TO_COMPARE = 10
_ROUNDING = 1e-12
_MIN_HISTORY = 2 * _MIN_TREND_LENGTH
_OUTLIER_CHANCE = 1e-6  # for Gaussian noise; the tails of real data are heavier


def agreement(values: np.ndarray, timeline: Timeline) -> float:
    """The probability that chains of one ensemble differ in their means at least as much as these.

    This is an analysis of variance, with the variance within chains from the Γ-method. It returns 1 where
    there is nothing to compare.
    """
    lengths = timeline.lengths
    chains, n = len(lengths), len(values)
    if chains < 2 or n < 2 * chains or values.min() == values.max():
        return 1.0
    means = _chain_means(values, timeline)
    noise = average(values - means[timeline.chain], timeline, within_chains=True)
    return _f_test(means[timeline.chain] - values.mean(), chains - 1, noise, chains)


def _chain_means(values: np.ndarray, timeline: Timeline) -> np.ndarray:
    lengths = timeline.lengths
    return np.add.reduceat(values, np.cumsum(lengths) - lengths, dtype=float) / lengths


def _f_test(effect: np.ndarray, tested: int, noise: Autocorrelation, fitted: int) -> float:
    """The p-value of a fitted `effect` with `tested` parameters, of `fitted` in all that left `noise`."""
    n = noise.n
    if np.isnan(noise.mean.error):
        return float(not effect.any())
    lags = 2 * noise.window + 1
    # Each fitted parameter takes away the noise of about `lags` measurements.
    variance = n * noise.mean.error**2 / max(0.25, 1 - lags * (fitted - 1) / n)
    return float(scipy.special.fdtrc(tested, max(2, n / lags - tested), effect @ effect / tested / variance))


def disagreement_notice(observables: Mapping[str, np.ndarray], timeline: Timeline) -> Notice | None:
    """Names the first of these observables, each float[n], on whose mean the chains disagree."""
    for name, values in observables.items():
        if (probability := agreement(values, timeline)) < SIGNIFICANCE:
            means = _chain_means(values, timeline)
            # A short chain's own mean takes up much of its noise, so the rest cannot judge that mean.
            window = average(values - means[timeline.chain], timeline, within_chains=True).window
            if timeline.lengths.mean() < _WINDOWS_TO_COMPARE * window:
                continue
            message = (
                f"The chains disagree on {name}: their means run from {means.min():.5g} to {means.max():.5g} "
                f"(p = {probability:.1g}). They are stuck, not thermalised, or from different ensembles."
            )
            return Notice("chains_disagree", message, "chains disagree")
    return None


def drift_notice(
    charge: np.ndarray | None, observables: Mapping[str, np.ndarray], timeline: Timeline
) -> Notice | None:
    """Names the first of these observables, each float[n], or else Q², whose mean moves along the chains."""
    drifting = [name for name, values in observables.items() if _drifts(values, timeline)]
    if charge is not None and _charge_drifts(charge, timeline):
        drifting.append("Q²")
    if not drifting:
        return None
    message = (
        f"The mean of {drifting[0]} differs between early and late measurements. They began before "
        "equilibrium, or come from different ensembles. Thermalise for longer, or drop them with --skip."
    )
    return Notice("drift", message, UNSETTLED)


def drifts(chains: np.ndarray | Sequence[np.ndarray]) -> bool:
    """Whether one series float[n], or several together, have a trend or start far from where they settle."""
    return _drifts(*join_chains(chains))


def _drifts(values: np.ndarray, timeline: Timeline) -> bool:
    if len(values) == 0 or np.ptp(values) == 0:
        return False
    probability = min([*_early_against_late(values, timeline), _common_trend(values, timeline)])
    return probability < _DRIFT_SIGNIFICANCE or _starts_far_off(values, timeline)


def _charge_drifts(charge: np.ndarray, timeline: Timeline) -> bool:
    """Whether the size of charges float[n] depends on their place in the chain, over all chains."""
    if _start_probability(charge, timeline) < _START_SIGNIFICANCE:
        return True
    return bool(np.ptp(charge**2)) and _common_trend(charge**2, timeline) < _DRIFT_SIGNIFICANCE


def _start_probability(charge: np.ndarray, timeline: Timeline) -> float:
    sizes = np.abs(charge)  # it says what Q² does, and its lighter tail keeps a few values near Gaussian
    return min(_early_against_late(sizes, timeline), default=1) if np.ptp(sizes) else 1.0


def start_is_suspect(charge: np.ndarray, timeline: Timeline) -> bool:
    """Whether charges float[n] hint that many chains began out of equilibrium, short of proving it."""
    return _start_probability(charge, timeline) < _HINT


def charge_has_settled(chains: Sequence[np.ndarray]) -> bool:
    """Whether Q² has settled over a stretch of several chains, such as the last half of a thermalisation.

    It has not if it still grows or shrinks, or if the chains end with the charges that they began with. The
    test draws its power from the number of chains, which is also what makes a remembered start harmful. It
    accuses about one sound set in 100. A charge that stays at zero in every chain passes.

    Args:
        chains: The smoothed charge Q (not its square) along each chain, float[length], at equal intervals.
            Two values for each chain are enough.
    """
    charge, timeline = join_chains(chains)
    if not len(charge):
        return True
    overlaps = charge[timeline.slot == 0] * charge[np.cumsum(timeline.lengths) - 1]
    overlaps = np.sign(overlaps) * np.sqrt(np.abs(overlaps))  # so that no few chains decide alone
    # By parity, each overlap is as likely negative as positive once the start is forgotten.
    remembered = overlaps.sum() > -scipy.special.ndtri(SIGNIFICANCE) * np.linalg.norm(overlaps)
    return not (remembered or _charge_drifts(charge, timeline))


def _common_trend(values: np.ndarray, timeline: Timeline) -> float:
    """The p-value of a slope that all chains share; 1 if they are too short to have one."""
    if timeline.lengths.max() < _MIN_TREND_LENGTH:
        return 1.0
    return _trend(values, timeline, np.zeros_like(timeline.chain))


def _early_against_late(values: np.ndarray, timeline: Timeline) -> list[float]:
    """The p-values of "the chains begin as they end", for transients of several lengths.

    In equilibrium a chain looks the same run backwards. The scatter of the chains' ends therefore gives the
    noise of their beginnings, whatever the autocorrelation.
    """
    moving = timeline.lengths > 1
    chains = int(moving.sum())
    if chains < _CHAINS_FOR_SCATTER:
        return []
    ends = timeline.slot[np.cumsum(timeline.lengths) - 1][timeline.chain]
    deviations = values - _chain_means(values, timeline)[timeline.chain]
    skewed = abs(skewness(values - values.mean())) > _MOST_SKEW * np.sqrt(chains)
    probabilities = []
    for share in _TRANSIENT_SHARES:
        early, late = (
            np.bincount(timeline.chain, np.exp(-distance / (share * ends.max())) * deviations)[moving]
            for distance in (timeline.slot, ends - timeline.slot)
        )
        if skewed:  # rare events are far from Gaussian, but this difference is always symmetric
            early = late = early - late
        error = max(late.std(ddof=1) / np.sqrt(chains), _ROUNDING * np.abs(values).max())
        probabilities.append(2 * float(scipy.special.stdtr(chains - 1, -abs(early.mean()) / error)))
    return probabilities


def _trend(values: np.ndarray, timeline: Timeline, group: np.ndarray) -> float:
    """The p-value of a slope for each group of chains. `group` is int[n], counting from 0.

    The noise is measured about a parabola, or a drift would pass for autocorrelation and excuse itself. A
    parabola for each of many short chains would take up the slow part of the noise, and accuse sound data.
    """

    def centred(series: np.ndarray) -> np.ndarray:
        return series - _chain_means(series, timeline)[timeline.chain]

    def fitted(shape: np.ndarray, values: np.ndarray) -> np.ndarray:
        if groups == 1:  # needs far less memory
            return shape * (shape @ values / (shape @ shape))
        return shape * (np.bincount(group, shape * values) / np.bincount(group, shape**2))[group]

    groups = int(group.max()) + 1
    residue = values - fitted(np.ones(len(values)), values)
    parabola = fitted(centred(centred(timeline.slot) ** 2), residue)
    line = fitted(centred(timeline.slot), residue)
    residue -= line
    residue -= parabola
    del parabola
    return _f_test(line, groups, average(residue, timeline), 3 * groups)


def _starts_far_off(values: np.ndarray, timeline: Timeline) -> bool:
    """A transient of a few measurements is no trend, but it stands out against the second half."""
    long_enough = timeline.lengths[timeline.chain] >= _MIN_TREND_LENGTH
    if not long_enough.any():
        return False
    late = values[long_enough & (timeline.slot > _chain_means(timeline.slot, timeline)[timeline.chain])]
    starts = values[long_enough & (timeline.slot == 0)]
    limit = -scipy.special.stdtrit(len(late) // 4, _OUTLIER_CHANCE / len(starts)) * late.std()
    return bool(np.abs(starts - late.mean()).max() > max(limit, _ROUNDING * np.abs(values).max()))


def check_thermalization(histories: Sequence[np.ndarray]) -> Notice | None:
    """Checks that histories from different starts, each float[sweeps], have met and levelled off.

    Only the second half of each history counts. Slow modes such as the topological charge can lag behind
    the observable given, so passing is necessary, not sufficient.

    Returns:
        A notice if they have not, or are too short to tell; otherwise None.
    """
    tails, timeline = join_chains([np.asarray(history, float)[len(history) // 2 :] for history in histories])
    timeline = JudgedTimeline.of(timeline)  # knows no slow mode, which could excuse a transient
    if min(map(len, histories)) < _MIN_HISTORY:
        finding = f"Fewer than {_MIN_HISTORY} thermalisation sweeps cannot show equilibrium"
    elif agreement(tails, timeline) < SIGNIFICANCE:
        finding = "Chains from different starts still differ at the end of thermalisation"
    elif _trend(tails, timeline, timeline.chain) < SIGNIFICANCE or _starts_far_off(tails, timeline):
        finding = "The plaquette still drifts at the end of thermalisation"
    else:
        return None
    return Notice("not_thermalised", f"{finding}; thermalise for longer.", UNSETTLED)

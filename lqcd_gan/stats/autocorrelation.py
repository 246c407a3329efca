"""The Γ-method: errors of means along Markov chains (U. Wolff, hep-lat/0306017).

Where the window closes before the ensemble's slowest mode has decayed, that mode's tail is added (Schaefer,
Sommer and Virotta, arXiv:1009.5228).
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
import scipy

from lqcd_gan.errors import InputError
from lqcd_gan.stats.estimate import Estimate
from lqcd_gan.stats.judged_timeline import JudgedTimeline
from lqcd_gan.stats.slow_modes import slowest_mode
from lqcd_gan.stats.timeline import Timeline

WINDOW_FACTOR = 1.5  # Wolff's S: the assumed ratio of the slowest decay time to the one τ_int implies
MIN_LENGTH_IN_TAU = 50  # shorter data underestimates τ_int, and with it the error
TOO_SHORT = "chain too short"
_PIECE = 2**14
_SHORT_REACH = 48  # lags that are summed directly; most windows close within them
_DECAYED = 2.3  # a window of so many decay times holds 90% of a mode, and so 95% of its error
_TAIL_REACH = 6  # decay times
_LONG_WINDOW = 1 / 4  # of a chain
_HARMLESS_SKEW, _WIDENING_PER_SKEW, _MOST_WIDENING = 0.16, 1.5, 0.25
_MANY_CHAINS = 16  # enough for the scatter of the chains' means to give an error by itself


@dataclasses.dataclass(frozen=True)
class Autocorrelation:
    """The result of the Γ-method.

    Attributes:
        mean: The mean, with an error that includes autocorrelation. It is marked as doubtful if the data is
            too short to measure that autocorrelation.
        tau_int: ½ + Σ_{t≥1} Γ(t)/Γ(0), in measurement intervals; ½ for independent data.
        window: The last lag in that sum; where a tail was added, the lag of a sum that is as noisy.
        n: The number of measurements.
    """

    mean: Estimate
    tau_int: Estimate
    window: int
    n: int

    @property
    def effective_size(self) -> Estimate:
        """The number of independent measurements that would give the same error."""
        return self.n / 2 / self.tau_int


@dataclasses.dataclass(frozen=True, eq=False)
class _Fluctuations:
    """The `Source` of a mean's error: how each measurement deviates from it, in standard deviations."""

    deviations: np.ndarray
    timeline: Timeline

    @property
    def ensemble(self) -> object:
        return self.timeline.ensemble

    def error_of(self, terms: Sequence[tuple["_Fluctuations", float]]) -> Estimate:
        if not all(np.array_equal(each.timeline.slot, self.timeline.slot) for each, _ in terms):
            raise InputError(
                "these estimates come from different measurements, which may be correlated; if they are "
                "independent, give each ensemble a name of its own"
            )
        total = np.sum([slope * each.deviations.astype(float) for each, slope in terms], axis=0)
        # What cancels to rounding, as x − x does, is exact.
        rounding = 1e-6 * max(abs(slope) * float(np.abs(each.deviations).max()) for each, slope in terms)
        judged = [each.timeline for each, _ in terms if isinstance(each.timeline, JudgedTimeline)]
        timeline = max(judged, key=lambda each: each.slowest.time, default=self.timeline)
        return average(total, timeline).mean if np.ptp(total) > rounding else Estimate(0.0, 0.0)


def join_chains(chains: np.ndarray | Sequence[np.ndarray]) -> tuple[np.ndarray, Timeline]:
    """Turns one series float[n], or several of any lengths, into float[total] and its timeline."""
    series = [chains] if len(chains) == 0 or np.ndim(chains[0]) == 0 else [c for c in chains if len(c)]
    values = np.concatenate([np.empty(0), *series])
    return values, Timeline.regular([len(chain) for chain in series])


def gamma_method(chains: np.ndarray | Sequence[np.ndarray], ensemble: str | None = None) -> Autocorrelation:
    """Averages one series float[n], or several independent chains of any lengths, measured without gaps.

    In arithmetic, means with different names of `ensemble` are independent. Others go row by row.
    """
    values, timeline = join_chains(chains)
    return average(values, dataclasses.replace(timeline, ensemble=ensemble))


def average(values: np.ndarray, timeline: Timeline, within_chains: bool = False) -> Autocorrelation:
    """Averages float[n] measurements by the Γ-method, with Wolff's automatic window.

    Fluctuations are taken about the mean of all chains, so a difference between chains widens the error.

    Args:
        values: The measurements.
        timeline: A `JudgedTimeline` supplies the ensemble's slowest mode, passes its doubt on to the result,
            and asks for an allowance for skewed values. With any other, the values' own slowest mode counts.
        within_chains: Never take the error from the scatter of the chains' means.

    Raises:
        InputError: If there are no values, or one is not finite.
    """
    values = np.ascontiguousarray(values, float)
    if len(values) == 0 or not np.isfinite(values).all():
        raise InputError("an average needs at least one value, and no NaN or infinity; check the data")
    n, mean, judged = len(values), float(values.mean()), JudgedTimeline.of(timeline)
    if values.min() == values.max():
        doubt: str | None = judged.doubt or (TOO_SHORT if n == 1 else "the values never change")
        return Autocorrelation(Estimate(mean, math.nan, doubt), Estimate(0.5, math.nan, doubt), 0, n)

    slowest = judged.slowest if judged is timeline else slowest_mode({"the series": values}, timeline)
    deviations = values - mean
    gamma_0 = deviations @ deviations / n
    summed, window, closed = _summed_autocorrelation(deviations, timeline)
    chains = len(timeline.lengths)
    # Γ(t) summed over a good part of a chain's length would count pairs that the chain does not hold.
    short_chains = not closed or window > _LONG_WINDOW * n / chains
    if short_chains and chains >= _MANY_CHAINS and not within_chains:
        variance = np.sum(np.bincount(timeline.chain, deviations) ** 2) / n**2 * chains / (chains - 1)
        tau = max(0.5, variance * n / (2 * gamma_0))
        tau_error, closed = tau * math.sqrt(2 / (chains - 1)), True
    else:
        if window < _DECAYED * slowest.time:
            summed += _tail(deviations, timeline, window, slowest.time)
            window = min(window + round(2 * slowest.time), int(timeline.slot.max()))
        # Subtracting the sample's own mean lowers every Γ(t); eq. (49) restores it.
        tau = summed * (1 + (2 * window + 1) / n) / (1 + 1 / n)
        tau_error = 2 * summed * math.sqrt(abs(window + 0.5 - summed) / n)
    error = math.sqrt(2 * tau * gamma_0 * (1 + 1 / n) / n)
    long_enough = closed and n >= MIN_LENGTH_IN_TAU * tau
    if long_enough and judged is timeline and not judged.doubt:  # a doubt says more than a wider error
        # Large values come in bunches, which outlast τ_int if the ensemble has a slower mode.
        # Independent values count half: a lack of large ones cannot lower their τ_int as well.
        bunch = 2 * min(max(tau, slowest.time), 2 * tau) - 0.5
        error *= _allowance_for_skew(skewness(deviations) * math.sqrt(bunch / n))
    if judged.suspect and (settled := timeline.slot >= judged.suspect).any():
        error += abs(float(values[settled].mean()) - mean)  # a bias, so it adds linearly
    doubt = judged.doubt or (None if long_enough else TOO_SHORT)
    spread = math.sqrt(gamma_0)
    kept = np.divide(deviations, spread, out=np.empty(n, np.float32))  # an error needs few digits
    estimate = Estimate(mean, error, doubt, sources=((_Fluctuations(kept, timeline), spread),))
    return Autocorrelation(estimate, Estimate(float(tau), tau_error, doubt), window, n)


def skewness(deviations: np.ndarray) -> float:
    """The third moment of deviations float[n] from a mean, over the cube of their root mean square."""
    cubes = np.einsum("i,i,i", deviations, deviations, deviations)
    return float(cubes * math.sqrt(len(deviations)) / (deviations @ deviations) ** 1.5)


def _allowance_for_skew(skewness_of_mean: float) -> float:
    """The factor that keeps large misses rare in a small sample of a skewed quantity, such as Q².

    A sample that lacks its share of large values has both too low a mean and too small an error. The
    constants are calibrated with benchmarks/coverage.py.
    """
    return 1 + min(_WIDENING_PER_SKEW * max(abs(skewness_of_mean) - _HARMLESS_SKEW, 0), _MOST_WIDENING)


def _summed_autocorrelation(deviations: np.ndarray, timeline: Timeline) -> tuple[float, int, bool]:
    """½ + Σ Γ(t)/Γ(0) up to the window, that window, and whether it closed within half the longest chain."""
    most = (int(timeline.slot.max()) + 1) // 2
    for reach in sorted({min(reach, most) for reach in (_SHORT_REACH, _SHORT_REACH**2, most)}):
        gamma = _lagged_sums(deviations, timeline, reach) / np.maximum(_pairs(timeline, reach), 1)
        partial_sums = np.maximum(np.cumsum(gamma / gamma[0]) - 0.5, 0.5)
        window, closed = _window(partial_sums, len(deviations))
        if closed:
            break
    return float(partial_sums[window]), window, closed


def _pairs(timeline: Timeline, reach: int) -> np.ndarray:
    """How many pairs of measurements lie t = 0 … `reach` apart within a chain."""
    lengths = timeline.lengths
    if (timeline.slot[np.cumsum(lengths) - 1] >= lengths).any():  # there are gaps
        return np.rint(_lagged_sums(np.ones(len(timeline.slot)), timeline, reach))
    longer = len(lengths) - np.searchsorted(np.sort(lengths), np.arange(1, reach + 1))
    return lengths.sum() - np.concatenate([[0], np.cumsum(longer)])


def _tail(deviations: np.ndarray, timeline: Timeline, window: int, decay_time: float) -> float:
    """Σ Γ(t)/Γ(0) beyond the window, from a least-squares fit of an exponential with this decay time.

    The amplitude is measured over the whole tail. Taking it from the last lag, plus its noise, would give
    only an upper bound, and inflate the errors of observables that hardly feel the slow mode.
    """
    reach = min(window + math.ceil(_TAIL_REACH * decay_time), int(timeline.slot.max()))
    sums, ratio = _lagged_sums(deviations, timeline, reach), math.exp(-1 / decay_time)
    beyond = sums[window + 1 :] / sums[0]
    return max(0.0, (1 + ratio) * float(beyond @ ratio ** np.arange(len(beyond))))


def _lagged_sums(values: np.ndarray, timeline: Timeline, reach: int) -> np.ndarray:
    """Σ x(s) x(s + t) within chains, for t = 0 … `reach`."""
    # All chains on one line, too far apart to be paired. Missing measurements are zeros.
    spans = timeline.slot[np.cumsum(timeline.lengths) - 1] + 1 + reach
    line = np.zeros(spans.sum())
    # Piece by piece, so that the work stays in the cache and needs little memory.
    firsts = np.cumsum(spans) - spans
    for rows in (slice(start, start + _PIECE) for start in range(0, len(values), _PIECE)):
        line[firsts[timeline.chain[rows]] + timeline.slot[rows]] = values[rows]
    piece, sums = max(_PIECE, 4 * reach), np.zeros(reach + 1)
    for start in range(0, len(line) - reach, piece):
        ahead = line[start : start + piece + reach]
        here = ahead[: len(ahead) - reach]
        if reach <= _SHORT_REACH:
            sums += np.correlate(ahead, here)
        else:
            size = scipy.fft.next_fast_len(len(ahead), real=True)
            spectrum = scipy.fft.rfft(ahead, size) * scipy.fft.rfft(here, size).conj()
            sums += scipy.fft.irfft(spectrum, size)[: reach + 1]
    return sums


def _window(partial_sums: np.ndarray, n: int) -> tuple[int, bool]:
    """The first lag at which more terms would add more noise than they remove bias, and whether it exists."""
    lag = np.arange(1, len(partial_sums))
    tau_int = partial_sums[1:] + 1e-12  # keeps the logarithm finite at τ_int = ½
    decay = WINDOW_FACTOR / np.log((2 * tau_int + 1) / (2 * tau_int - 1))
    done = np.flatnonzero(np.exp(-lag / decay) < decay / np.sqrt(lag * n))
    return (int(lag[done[0]]), True) if done.size else (len(lag), False)

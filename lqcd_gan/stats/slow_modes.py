"""Finds the slowest mode of a Markov chain, however small its share of an observable's variance.

A weak slow mode hides in the noise of Γ(t) at each single lag, but it makes the means of long blocks differ
too much. So the scatter between neighbouring blocks of 1, 2, 4, ... measurements (the Allan variance) is
fitted by maximum likelihood over a grid of decay times: with one mode, with one mode and white noise, and
with two modes. The simplest that fits is taken.
"""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lqcd_gan.stats.timeline import Timeline

_FASTEST, _TIME_RATIO = 0.1, 1.1  # the grid of decay times; the first stands for independent data
_FAST_STRIDE = 5  # the faster of two modes needs no fine grid
_SLOW_TO_FAST = np.geomspace(1e-3, 100, 36)  # ratios of the two modes' variances
_MOST_FREEDOM = 1000  # no scale weighs more than this, as real data never follows the model exactly
_GAIN_FOR_PARAMETER = 6.0  # in −2 ln L; chance gives one observable as much about once in 100 times
_TWO_SIGMA = 4.0  # in −2 ln L
_FEWEST_VALUES = 8
_ENOUGH_BLOCKS = 10**5


class SlowMode(NamedTuple):
    """The slowest decay that the data shows. Times are in measurement intervals.

    Attributes:
        time: τ_exp, in Γ(t) ∝ exp(−t/τ_exp); zero for independent data.
        limit: The longest τ_exp that fits the data within two sigma.
        observable: The name of the observable that sets that limit.
    """

    time: float = 0.0
    limit: float = 0.0
    observable: str = ""

    def __or__(self, other: "SlowMode") -> "SlowMode":
        """The slower of two."""
        return max(self, other, key=lambda mode: mode.limit)._replace(time=max(self.time, other.time))


class _Models(NamedTuple):
    """Candidate autocorrelations, with the scatter that each predicts at every scale."""

    slow_time: np.ndarray  # float[models]
    weights: np.ndarray  # float[models, scales]: degrees of freedom over predicted scatter
    log_scatter: np.ndarray  # float[models]: the sum of its logarithms, weighted by the degrees of freedom
    freedom: float

    def misfit(self, scatter: np.ndarray) -> np.ndarray:
        """−2 ln L of each model, at its best overall variance and up to a constant."""
        return self.freedom * np.log(self.weights @ scatter) + self.log_scatter


def slowest_mode(observables: Mapping[str, np.ndarray], timeline: Timeline) -> SlowMode:
    """The slowest mode seen in any of these observables, each float[n]. Gaps in a chain are passed over."""
    slowest, lengths = SlowMode(), tuple(timeline.lengths.tolist())
    if max(lengths) < 2 or sum(lengths) < _FEWEST_VALUES:
        return slowest
    families = _models(lengths)
    # Each further observable is a further chance for noise to mimic a mode.
    price = _GAIN_FOR_PARAMETER + 2 * math.log(max(1, len(observables)))
    for name, values in observables.items():
        scatter = _scatter_by_scale(np.asarray(values, float), timeline)
        if np.ptp(values) == 0 or not scatter.any():
            continue
        misfits = [family.misfit(scatter) for family in families]
        chosen = int(np.argmin([misfit.min() + extra * price for extra, misfit in enumerate(misfits)]))
        times, misfit = families[chosen].slow_time, misfits[chosen]
        limit = times[misfit <= misfit.min() + _TWO_SIGMA].max()
        slowest |= SlowMode(float(times[misfit.argmin()]), float(limit), name)
    return slowest


def _block_sizes(lengths: np.ndarray) -> np.ndarray:
    return 2 ** np.arange(int(lengths.max()).bit_length() - 1)


def _scatter_by_scale(values: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Half the mean squared step between neighbouring blocks of each size, then the scatter of the chains."""
    deviations, chain, lengths = values - values.mean(), timeline.chain, timeline.lengths
    sums, scatter = np.concatenate([[0], np.cumsum(deviations)]), []
    for size in _block_sizes(lengths):
        # A very long series needs no block at every start.
        starts = slice(0, len(sums) - 2 * size, max(1, min(size, len(values) // _ENOUGH_BLOCKS)))
        steps = (sums[2 * size :][starts] - 2 * sums[size:][starts] + sums[starts]) / size
        steps = steps[chain[starts] == chain[2 * size - 1 :][starts]]
        scatter.append(np.mean(steps**2) / 2)
    if len(lengths) > 1:
        scatter.append(np.sum(np.bincount(chain, deviations) ** 2 / lengths) / (len(lengths) - 1))
    return np.array(scatter)


def _variance_of_mean(times: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """float[times, sizes], for a block of a series with Γ(t) = exp(−t/time)."""
    lost, lost_in_block = -np.expm1(-1 / times)[:, None], -np.expm1(-sizes / times[:, None])
    return ((2 - lost) / lost - 2 * (1 - lost) * lost_in_block / (sizes * lost**2)) / sizes


@functools.lru_cache(maxsize=4)
def _models(chain_lengths: tuple[int, ...]) -> tuple[_Models, ...]:
    """The three families of models, each with one more parameter, for chains of these lengths."""
    lengths = np.array(chain_lengths)
    sizes = _block_sizes(lengths)
    times = _FASTEST * _TIME_RATIO ** np.arange(math.log(lengths.sum() / _FASTEST, _TIME_RATIO))
    scatter = 2 * (_variance_of_mean(times, sizes) - _variance_of_mean(times, 2 * sizes))
    pairs = lengths[:, None] / (2 * sizes)
    freedom = np.sum(pairs * (pairs >= 1), axis=0)
    if len(lengths) > 1:
        scatter = np.column_stack([scatter, np.mean(lengths * _variance_of_mean(times, lengths), axis=1)])
        freedom = np.append(freedom, len(lengths) - 1)
    freedom = np.minimum(freedom, _MOST_FREEDOM)

    def models(slow_time: np.ndarray, scatter: np.ndarray) -> _Models:
        return _Models(slow_time, freedom / scatter, np.log(scatter) @ freedom, float(freedom.sum()))

    def two_modes(fast_indices: np.ndarray) -> _Models:
        slow, fast = np.nonzero(times[:, None] > 2 * times[fast_indices])
        mixed = scatter[fast_indices[fast], None] + _SLOW_TO_FAST[:, None] * scatter[slow, None]
        return models(np.repeat(times[slow], len(_SLOW_TO_FAST)), np.concatenate(mixed))

    fast_indices = np.arange(0, len(times), _FAST_STRIDE)
    return models(times, scatter), two_modes(fast_indices[:1]), two_modes(fast_indices)

"""How the charge moves between sectors: freely, in rare visits, or hardly at all."""

import math

import numpy as np
import scipy

from lqcd_gan.stats.estimate import Notice
from lqcd_gan.stats.timeline import Timeline
from lqcd_gan.stats.topology.sectors import clear_peak_distance

MIN_TUNNELLINGS = 10
LIMIT_CONFIDENCE = 0.95
_SECTOR_STEP = 0.7  # of the distance between the peaks; the noise of a flowed charge stays below it
_ENOUGH_VISITS = 25  # with fewer, a count that is low by chance has much too small an error
_RARE_SHARE = 0.2  # of the measurements lie outside Q = 0, at most
_BRIEF_SHARE = 0.05  # of the measurements go into an average visit, at most


def frozen_notice(charge: np.ndarray, timeline: Timeline) -> Notice | None:
    """Says if charges float[n] change sector too seldom for any error to be given."""
    steps = len(charge) - len(timeline.lengths)
    needed = min(MIN_TUNNELLINGS, steps // MIN_TUNNELLINGS)  # a few values cannot show many changes
    distance = clear_peak_distance(charge) or 1.0
    count = _count_tunnellings(charge / distance, timeline, needed) if needed else 0
    if count >= needed or few_visits(charge, timeline):
        return None
    changes = f"changes sector only {count} time(s)" if count else "never changes sector"
    message = (
        f"The charge is frozen: it {changes} in {len(charge)} measurements. It gives no χ, and other "
        "results are those of one sector, not of the vacuum. Run much longer, or use a larger box or a "
        "smaller β."
    )
    if np.abs(charge).max() < _SECTOR_STEP * distance:
        rate = -math.log(1 - LIMIT_CONFIDENCE) / len(charge)
        message += (
            " Other sectors may instead be rare. If a visit to one is known to last d measurements, then "
            f"⟨Q²⟩ < {rate:.2g} d at {LIMIT_CONFIDENCE:.0%} confidence."
        )
    return Notice("frozen", message, "frozen charge")


def few_visits(charge: np.ndarray, timeline: Timeline) -> int | None:
    """The number of visits to Q ≠ 0, if they are brief but too few for a Gaussian error; otherwise None.

    A visit is brief only if it is seen to begin and to end, and most must be.
    """
    size = np.abs(charge) / (clear_peak_distance(charge) or 1.0)
    first = timeline.slot == 0
    # Between the two thresholds the last verdict stands, so that noise about ½ makes no visits.
    decided = first | (size > _SECTOR_STEP) | (size < 1 - _SECTOR_STEP)
    away = (size > _SECTOR_STEP)[np.maximum.accumulate(decided * np.arange(len(size)))]
    begins = away & (first | ~np.roll(away, 1))
    ends = away & (np.roll(first, -1) | ~np.roll(away, -1))
    visits, whole = int(begins.sum()), np.sum(~first[begins] & ~np.roll(first, -1)[ends])
    brief = away.mean() <= min(_RARE_SHARE, _BRIEF_SHARE * visits) and 2 * whole >= visits
    return visits if brief and 0 < visits < _ENOUGH_VISITS else None


def upper_limit(q2: float, visits: int) -> float:
    """The limit on ⟨Q²⟩, at `LIMIT_CONFIDENCE`, from a measured `q2` that rests on so many visits.

    The number of visits is Poisson and their lengths are exponential. The rate and the mean length then
    each follow a gamma distribution, and their product an F distribution.
    """
    return q2 * (1 + 1 / visits) * float(scipy.special.fdtri(2 * visits + 2, 2 * visits, LIMIT_CONFIDENCE))


def _count_tunnellings(sector: np.ndarray, timeline: Timeline, enough: int) -> int:
    """Counts changes of sector within chains, and stops at `enough`.

    A change is a move away from the value at the last change. Rounding would not do: noise about a
    half-integer would pass for tunnelling.
    """
    count, anchor = 0, 0.0
    for value, slot in zip(sector, timeline.slot, strict=True):
        if slot == 0:
            anchor = value
        elif abs(value - anchor) > _SECTOR_STEP:
            count, anchor = count + 1, value
            if count == enough:
                break
    return count

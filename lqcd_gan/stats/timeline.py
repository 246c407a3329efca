"""Where each measurement sits in Monte Carlo time: chains, order, gaps and duplicates."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.stats.estimate import Notice

# Gaps are shortened so that a stray huge number cannot pad the chains beyond this many times their length.
_MAX_PADDING = 8


@dataclasses.dataclass(frozen=True)
class Timeline:
    """The places of n measurements, sorted by chain and then by time.

    Attributes:
        chain: int[n], counting independent chains from 0.
        slot: int[n], the time within the chain in measurement intervals, from 0. It skips where
            measurements are missing.
        ensemble: A name, if estimates are to be combined with those from other, independent timelines.
    """

    chain: np.ndarray
    slot: np.ndarray
    ensemble: str | None = dataclasses.field(default=None, kw_only=True)

    @classmethod
    def regular(cls, lengths: Sequence[int] | np.ndarray) -> "Timeline":
        """Chains of the given lengths, without gaps."""
        chain = _compact(np.repeat(np.arange(len(lengths)), lengths))
        return cls(chain, _since_chain_start(np.arange(len(chain), dtype=chain.dtype), chain))

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        """int[chains]: the number of measurements in each chain."""
        return np.bincount(self.chain)

    def earliest(self, count: int | None) -> np.ndarray:
        """bool[n]: the first `count` measurements, taken evenly from the chains; all of them for None."""
        keep = np.zeros(len(self.slot), bool)
        keep[np.argsort(self.slot, kind="stable")[:count]] = True
        return keep

    def select(self, keep: np.ndarray) -> Self:
        """The measurements where `keep` (bool[n]) is true. They inherit what is known of the whole."""
        chain = _counted_from_zero(self.chain[keep])
        return dataclasses.replace(self, chain=chain, slot=_since_chain_start(self.slot[keep], chain))


def _since_chain_start(time: np.ndarray, chain: np.ndarray) -> np.ndarray:
    starts = np.searchsorted(chain, np.arange(chain.max(initial=-1) + 1, dtype=chain.dtype))
    return time - time[starts][chain]


def arrange(
    values: np.ndarray, chain: np.ndarray | None = None, number: np.ndarray | None = None
) -> tuple[np.ndarray, Timeline, list[Notice]]:
    """Sorts measurements into chains, drops repeated rows and finds the gaps.

    The measurement interval is the median step between configuration numbers. The greatest common divisor
    would not do: one odd number would leave the short lags empty and close the Γ-method's window at once.

    Args:
        values: float[n], used to tell a repeated row from a clash.
        chain: [n] labels of independent chains; one chain if None.
        number: [n] configuration numbers; the order given if None.

    Returns:
        The indices of the rows to use, in order; their timeline; and notices of gaps and duplicates.

    Raises:
        InputError: If a configuration appears twice with different values.
    """
    chain = np.zeros(len(values), np.int32) if chain is None else _counted_from_zero(chain)
    if number is None:
        return _compact(np.argsort(chain, kind="stable")), Timeline.regular(np.bincount(chain)), []

    rows = _compact(np.lexsort((number, chain)))
    chain, in_order = chain[rows], number[rows]
    repeats = np.flatnonzero((chain[1:] == chain[:-1]) & (in_order[1:] == in_order[:-1])) + 1
    clashes = repeats[~np.isclose(values[rows[repeats]], values[rows[repeats - 1]], rtol=1e-5, atol=1e-6)]
    if clashes.size:
        first, second = rows[clashes[0] - 1], rows[clashes[0]]
        raise InputError(
            f"duplicate configuration number {number[first]} has two different values, {values[first]:g} "
            f"and {values[second]:g}; remove one, or name the column that tells them apart "
            "chain or flow_time, as --header can"
        )
    notices = []
    if repeats.size:
        message = (
            f"{repeats.size} duplicate measurement(s), the first of configuration "
            f"{number[rows[repeats[0]]]}, were counted once."
        )
        notices.append(Notice("duplicates", message))
        rows, chain, in_order = (np.delete(array, repeats) for array in (rows, chain, in_order))
    timeline, gaps = _place(chain, in_order)
    return rows, timeline, notices + gaps


def _counted_from_zero(labels: np.ndarray) -> np.ndarray:
    return _compact(np.searchsorted(np.unique(labels), labels))


def _compact(indices: np.ndarray) -> np.ndarray:
    """Halves the memory of a long series' indices, where even their padded sums fit 32 bits."""
    return indices.astype(np.int32 if 2 * _MAX_PADDING * len(indices) < 2**31 else np.int64, copy=False)


def _place(chain: np.ndarray, number: np.ndarray) -> tuple[Timeline, list[Notice]]:
    within_chain = np.diff(chain) == 0
    steps = np.diff(number)
    if not within_chain.any():
        return Timeline.regular(np.bincount(chain)), []
    interval = np.quantile(steps[within_chain], 0.5, method="lower")
    uneven = np.flatnonzero(within_chain & (steps != interval))
    if not uneven.size:
        return Timeline.regular(np.bincount(chain)), []
    slots = np.ones_like(chain)
    slots[uneven + 1] = np.clip(
        np.rint(steps[uneven] / interval), 1, _MAX_PADDING * len(chain) // uneven.size
    )
    timeline = Timeline(chain, _since_chain_start(np.cumsum(slots, dtype=slots.dtype), chain))
    message = (
        f"Configuration numbers advance by {interval}, except at {uneven.size} gap(s) or uneven step(s), "
        f"the first from {number[uneven[0]]} to {number[uneven[0] + 1]}. The errors allow for them."
    )
    return timeline, [Notice("gaps", message)]

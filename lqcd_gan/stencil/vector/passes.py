"""The order in which a kernel visits vectors, and how threads share it."""

import functools
from typing import NamedTuple

import numpy as np

from lqcd_gan.stencil.vector.layout import LANE_BITS, Layout

type Offsets = tuple[tuple[int, ...], ...]

_PARTS_PER_THREAD = 4  # so that a thread that is late or slow holds nobody up


class Rows(NamedTuple):
    """Rows of a table. The parts between successive `bounds` do not depend on each other."""

    table: np.ndarray
    bounds: np.ndarray


def in_even_parts(table: np.ndarray, threads: int) -> Rows:
    """For rows that are all independent."""
    parts = min(len(table), _PARTS_PER_THREAD * threads)
    return Rows(table, np.arange(parts + 1, dtype="int64") * len(table) // parts)


# Tables are large, and the stages of a program ask for the same ones again and again.
@functools.lru_cache(maxsize=32)
def every_vector(layout: Layout, offsets: Offsets, threads: int, colour: int | None = None) -> Rows:
    """The neighbours of all vectors, or of those of one colour."""
    table = layout.neighbours(offsets)
    return in_even_parts(table if colour is None else table[layout.colours == colour], threads)


@functools.lru_cache(maxsize=16)
def both_colours(layout: Layout, offsets: Offsets, awaited: Offsets, threads: int) -> list[Rows]:
    """Passes with the effect of all even vectors and then all odd ones, if these meet only at `awaited`.

    An odd vector follows as soon as the last even one beside it is done, while their other neighbours are
    still in the cache. That halves the traffic to memory. Those between two threads' parts come afterwards.
    """
    table, even, odd = layout.neighbours(offsets), *(np.flatnonzero(layout.colours == k) for k in (0, 1))
    steps = np.array([(0, 0, 0, 1), *(offset for offset in awaited if sum(offset) % 2)])
    beside = layout.neighbours(tuple(map(tuple, np.concatenate([steps, -steps]))))[odd] >> LANE_BITS
    first, last = (np.searchsorted(even, each) for each in (beside.min(1), beside.max(1)))
    parts = min(threads, len(even))
    inside = first * parts // len(even) == last * parts // len(even)
    turns = np.concatenate([np.arange(len(even)), last[inside]])
    order = np.argsort(turns, kind="stable")
    bounds = np.searchsorted(turns[order] * parts // len(even), np.arange(parts + 1)).astype("int64")
    together = Rows(table[np.concatenate([even, odd[inside]])[order]], bounds)
    return [together] if inside.all() else [together, in_even_parts(table[odd[~inside]], threads)]

"""Which sites share a vector, and where their neighbours are.

The lanes of a vector hold the sites `origin + shift`, for the shifts of a small group of
translations. A neighbour of all lanes is then one other vector, at worst with its lanes permuted.
Where the extents are even the shifts are even too, so that a vector has one checkerboard colour.
"""

import functools
import itertools

import numpy as np

from lqcd_gan.errors import InputError

LANE_BITS = 4  # a table entry is (vector << LANE_BITS) | permutation
_SLICE_VECTORS, _NARROWEST_STRIP = 384, 4


def _shift_group(shape: tuple[int, ...], lanes: int) -> np.ndarray:
    """Up to `lanes` shifts, found by doubling the group with the shift that leaves the cheapest blocks."""
    extents, group = np.array(shape), np.zeros((1, len(shape)), int)
    checkered = not (extents % 2).any()
    steps = [range(0, extent, extent // np.gcd(extent, 4)) for extent in shape]
    candidates = [
        np.array(shift) for shift in itertools.product(*steps) if not (checkered and sum(shift) % 2)
    ]
    while len(group) < min(lanes, 1 << LANE_BITS):
        members = set(map(tuple, group))
        doubled = [
            np.concatenate([group, (group + shift) % extents])
            for shift in candidates
            if tuple(shift) not in members and tuple(2 * shift % extents) in members
        ]
        if not doubled:
            break
        group = min(doubled, key=lambda shifts: _cost(shape, shifts))
    return group


def _block(shape: tuple[int, ...], shifts: np.ndarray) -> tuple[int, ...]:
    """The box of origins, whose shifted copies tile the lattice."""
    return tuple(
        int(np.gcd.reduce([extent, *shifts[~shifts[:, :axis].any(1), axis]]))
        for axis, extent in enumerate(shape)
    )


def _cost(shape: tuple[int, ...], shifts: np.ndarray) -> tuple[float, float]:
    """A long block has thin slices, which stay in the cache. Next come few steps into another lane."""
    block = np.array(_block(shape, shifts))
    return -block.max(), (shifts.any(0) / block).sum()


def _walk(block: tuple[int, ...]) -> np.ndarray:
    """`[vector, axis]`, the origins in order: along the longest axis, in strips that stay cached."""
    slowest_first = np.argsort(np.negative(block), kind="stable")
    origins = np.indices(block).transpose(*(slowest_first + 1), 0).reshape(-1, len(block))
    along, across = slowest_first[:2]
    strips = min(
        -(-len(origins) // (block[along] * _SLICE_VECTORS)), max(1, block[across] // _NARROWEST_STRIP)
    )
    return origins[np.argsort(origins[:, across] * strips // block[across], kind="stable")]


class Layout:
    """The arrangement of one lattice shape in vectors of at most `lanes` lanes.

    A `sliced` one keeps each time slice to vectors of its own, in order.

    Attributes:
        sites: `[vector, lane]`, the row-major number of the site held there.
        colours: `[vector]`, its colour on the checkerboard, if there is one.
        permutations: `[p][lane]`, the lane to read when the table names permutation `p`.
    """

    def __init__(self, shape: tuple[int, ...], lanes: int, sliced: bool = False) -> None:
        shifts = _shift_group(shape[sliced:], lanes)
        if np.prod(shape) // len(shifts) > 1 << 31 - LANE_BITS:
            raise InputError(f"a lattice of {shape} is too large for one device; split it along time.")
        self._origins = _walk(_block(shape[sliced:], shifts))
        if sliced:
            shifts = np.insert(shifts, 0, 0, axis=1)
            self._origins = np.concatenate([np.insert(self._origins, 0, t, axis=1) for t in range(shape[0])])
        self._shape, self.lanes = shape, len(shifts)
        self.colours = self._origins.sum(1) % 2
        self.sites = np.stack([self._number(self._origins + shift) for shift in shifts], 1).astype("int32")
        self._places = np.empty(self.sites.size, "int32")
        self._places[self.sites] = np.arange(len(self.sites))[:, None] << LANE_BITS | np.arange(self.lanes)
        sums = self._places[self._number(shifts[:, None] + shifts)] % (1 << LANE_BITS)
        self.permutations = tuple(map(tuple, sums.tolist()))

    def _number(self, coordinates: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(tuple(np.moveaxis(coordinates, -1, 0)), self._shape, mode="wrap")

    def neighbours(self, offsets: tuple[tuple[int, ...], ...]) -> np.ndarray:
        """`[vector, offset]`, the entries of a table."""
        return np.stack([self._places[self._number(self._origins + offset)] for offset in offsets], 1)


layout_for = functools.lru_cache(maxsize=8)(Layout)

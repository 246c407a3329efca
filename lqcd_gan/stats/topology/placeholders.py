"""Finds numbers that stand for a failed measurement, such as −99, among charges."""

import numpy as np

_LEAST_OTHERS = 10
# Charges fill their range without holes. These are the holes that set values apart, as (factor, offset).
_WIDE_HOLE, _NARROW_HOLE = (5, 40), (2, 4)
_SHARE_OF_STRAYS = 0.1
_NINES = (9, 99, 999, 9999)


def placeholder_rows(charge: np.ndarray) -> np.ndarray:
    """The indices of the values in float[n] that cannot be charges of the same ensemble as the rest."""
    size = np.abs(charge)
    return np.flatnonzero(_beyond_a_hole(size) | _whole_nines(size))


def _beyond_a_hole(size: np.ndarray) -> np.ndarray:
    ordered = np.sort(size)[_LEAST_OTHERS - 1 :]
    for factor, offset in (_NARROW_HOLE, _WIDE_HOLE):
        for edge in ordered[:-1][ordered[1:] > factor * ordered[:-1] + offset]:
            beyond = size > edge
            # A chain that is frozen in a far sector also lies apart, but in one long run of rows.
            scattered = (
                beyond.mean() <= _SHARE_OF_STRAYS
                and np.mean(np.diff(np.flatnonzero(beyond), prepend=-2) == 1) < 0.5
            )
            if scattered or (factor, offset) == _WIDE_HOLE:
                return beyond
    return np.zeros(len(size), bool)


def _whole_nines(size: np.ndarray) -> np.ndarray:
    """In a large box ±99 may lie among the charges, but there it is the only whole number."""
    whole = size[size == np.round(size)]
    nines, not_zero = int(np.isin(whole, _NINES).sum()), int(np.count_nonzero(whole))
    stand_out = nines > max(1, 3 * (not_zero - nines)) and len(whole) < len(size) / 2
    return np.isin(size, _NINES) & stand_out

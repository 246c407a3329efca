"""Finds stretches of a series that copy earlier ones, as when one stream was appended twice."""

import math

import numpy as np

_FALSE_ALARMS = 1e-6  # the chance that two stretches of a whole series agree by accident
_SAMPLED_MOVES = 10**5
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def original_rows(values: np.ndarray) -> np.ndarray | None:
    """For each of float[n], the earlier row that it copies, or its own; None if nothing is copied.

    A chain may rest on one value for long, so only its moves count as evidence.
    """
    moves = np.flatnonzero(values[1:] != values[:-1]) + 1
    if len(moves) < 2:
        return None
    doublings = _doublings_needed(values, moves[:_SAMPLED_MOVES])
    window = 2**doublings
    if len(moves) <= 2 * window:
        return None
    marks = _marks(values[moves[:-1]], moves)
    for doubling in range(doublings):  # each mark comes to stand for `window` moves
        later, marks = marks[2**doubling :], _mixed(marks[: -(2**doubling)])
        marks += later
        del later
    ordered = np.sort(marks)
    if not (ordered[1:] == ordered[:-1]).any():
        return None
    order = np.argsort(marks, kind="stable")
    # A pattern that recurs within one window is a rhythm of the data, not a copy.
    again = np.flatnonzero((ordered[1:] == ordered[:-1]) & (np.diff(order) >= window))
    again = again[np.argsort(order[again + 1])]
    return _extended(values, moves[order[again + 1]], moves[order[again]]) if again.size else None


def _doublings_needed(values: np.ndarray, moves: np.ndarray) -> int:
    """log₂ of how many moves must agree: few for real numbers, many for an integer that steps by one."""
    steps = np.round(values[moves] - values[moves - 1], 9)[:-1]
    counts = np.unique(_marks(steps, moves), return_counts=True)[1]
    chance = min(0.75, float(np.sum((counts / len(steps)) ** 2)))
    # Twice as many as independent moves would need, since each move says something about the next.
    needed = 2 * math.log(_FALSE_ALARMS / len(values) ** 2) / math.log(chance)
    return max(3, math.ceil(math.log2(needed)))


def _marks(values: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """A uint64 for each of `values` and the rest that follows its move. It changes `values`."""
    values += 0.0  # turns −0 into 0
    marks = _mixed(values.view(np.uint64))
    marks += moves[1:].view(np.uint64)
    marks -= moves[:-1].view(np.uint64)
    return marks


def _mixed(words: np.ndarray) -> np.ndarray:
    mixed = words >> np.uint64(32)
    mixed ^= words
    mixed *= _MIXER
    return mixed


def _extended(values: np.ndarray, copies: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Follows each match between a row of `copies` and of `sources` in both directions."""
    originals, index = np.arange(len(values)), 0
    while index < len(copies):
        copy, source = copies[index], sources[index]
        start = copy - _agreeing(values[:copy][::-1], values[:source][::-1])
        end = copy + _agreeing(values[copy:], values[source:])
        originals[start:end] = np.arange(start, end) - (copy - source)
        index = max(index + 1, int(np.searchsorted(copies, end)))
    return originals


def _agreeing(one: np.ndarray, other: np.ndarray) -> int:
    """How many leading values two series share. It looks no further than it must."""
    most, reach = min(len(one), len(other)), 64
    while True:
        reach = min(4 * reach, most)
        differing = np.flatnonzero(one[:reach] != other[:reach])
        if differing.size or reach == most:
            return int(differing[0]) if differing.size else most

"""Finds the columns that say to which Markov chain a row belongs, and where in it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.tables import names
from lqcd_gan.io.tables.choice import starts_with_unnamed_counter
from lqcd_gan.io.tables.columns import Column, named

_LEAST_ROWS_IN_CHAIN = 4
_STANDARD_ERRORS = 5


class Order(NamedTuple):
    """Labels [n] of chains and int64[n] numbers, where known; and a sentence if a guess gave them."""

    chain: np.ndarray | None
    number: np.ndarray | None
    remark: str | None = None


def find_order(charge: Column, others: Sequence[Column]) -> tuple[Order, list[Column]]:
    """Returns the order of the rows, and those of `others` that say nothing about it."""
    chains = named(others, names.CHAIN)
    if len(chains) > 1:
        raise InputError(
            f"both {chains[0].name!r} and {chains[1].name!r} label chains; rename one with --header"
        )

    numbers = [column for column in named(others, names.NUMBER) if column.numeric]
    if others and others[0].position == 1 and starts_with_unnamed_counter([*others, charge]):
        numbers = [others[0]]
    # Of several, the one that spans most: "sweeps" may also be a constant setting.
    number = max((column.counts() for column in numbers), key=np.ptp, default=None)
    counters = list(filter(_is_counter, named(others, names.LIKELY_NUMBER))) if number is None else []
    if counters:
        numbers, number = counters[:1], counters[0].counts()
    chains += [column for column in named(others, names.LIKELY_CHAIN) if _labels_chains(column, number)]
    chain = _chains_between_restarts(counters[0].counts()) if counters and not chains else None
    for column in chains:
        chain = _joined(chain, column.labels())

    order, rest = Order(chain, number), [column for column in others if column not in (*chains, *numbers)]
    for column in list(rest):
        if hidden := _hidden_order(charge.reals(), order, column):
            order = hidden
            rest.remove(column)
    return order, rest


def _labels_chains(column: Column, number: np.ndarray | None) -> bool:
    """Whether it groups the rows, other than into jobs that each continue where the last one stopped."""
    if not (column.is_whole if column.numeric else column.words is not None):
        return False
    count = len(np.unique(column.cells))
    continued = column.stretches() == count and number is not None and (number[1:] > number[:-1]).all()
    return 1 < count <= len(column) / 2 and not continued


def _joined(chain: np.ndarray | None, labels: np.ndarray) -> np.ndarray:
    """One label for each pair of labels."""
    if chain is None:
        return labels
    outer, inner = (np.unique(each, return_inverse=True)[1] for each in (chain, labels))
    return outer * (inner.max() + 1) + inner


def _is_counter(column: Column) -> bool:
    """Whether the distinct values are whole and, but for gaps, evenly spaced."""
    if not (column.numeric and column.is_whole):
        return False
    steps = np.diff(np.sort(column.counts()))
    steps = steps[steps > 0]
    return len(steps) > 0 and float(np.mean(steps == np.quantile(steps, 0.5, method="lower"))) > 1 / 4


def _chains_between_restarts(number: np.ndarray) -> np.ndarray | None:
    """Labels for files that were joined, each of which counts up from the same number."""
    restarts = np.concatenate([[False], number[1:] <= number[:-1]])
    joined = (
        0 < restarts.sum() <= len(number) / _LEAST_ROWS_IN_CHAIN and (number[restarts] == number[0]).all()
    )
    return np.cumsum(restarts) if joined else None


def _hidden_order(charge: np.ndarray, order: Order, column: Column) -> Order | None:
    """Tries a column of unknown meaning as the number or the chain.

    A wrong order can only hide autocorrelation. So one that shows clearly more of it is the true one.
    """
    if column.is_whole:
        keys = column.counts()
    elif column.words is not None or (column.is_real and column.has_role(names.TIME)):
        keys = column.cells
    else:
        return None
    if (keys[1:] >= keys[:-1]).all() or _has_ties(order):  # rows of one configuration are no chains
        return None
    indices, counts = np.unique(keys, return_inverse=True, return_counts=True)[1:]
    if len(counts) * _LEAST_ROWS_IN_CHAIN <= len(keys):
        trial = Order(_joined(order.chain, indices), order.number, f"{column} was taken to label the chains.")
        # A rounded Q also groups like values. Unlike labels that take turns, it must do more than that.
        in_turn = column.repeats_every(len(counts))
        values = charge if in_turn else charge - (np.bincount(indices, charge) / counts)[indices]
    elif order.number is None:
        trial, values = Order(order.chain, indices, f"{column} was taken to number the rows."), charge
    else:
        return None
    shown, known = _neighbour_correlation(values, trial), _neighbour_correlation(charge, order)
    return trial if shown - max(known, 0) > _STANDARD_ERRORS / math.sqrt(len(charge)) else None


def _sorted_rows(order: Order) -> np.ndarray | slice:
    keys = [key for key in (order.number, order.chain) if key is not None]
    return np.lexsort(keys) if keys else slice(None)


def _has_ties(order: Order) -> bool:
    """Whether most numbers occur several times in their chain."""
    if order.number is None:
        return False
    return 2 * len(np.unique(_joined(order.chain, order.number))) <= len(order.number)


def _neighbour_correlation(values: np.ndarray, order: Order) -> float:
    """Of successive values in this order; zero if it merely sorts them, or leaves their order open."""
    values = values[_sorted_rows(order)] - values.mean()
    if _has_ties(order) or (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all():
        return 0.0
    return float(values[1:] @ values[:-1] / (values @ values))

"""Tables with a row for each configuration and flow time, of which only one time may be averaged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.tables import names
from lqcd_gan.io.tables.columns import Column, named
from lqcd_gan.settings import time_index

_SAMPLE_ROWS = 10**5
_LEAST_STEPS = 10  # that show a trend
_SETTLING_FACTOR = 3
_SHARE_OF_FULL_RETURNS = 0.8  # some first rows may be missing
_SHARE_THAT_MAY_END_EARLY = 0.05


class LastTime(NamedTuple):
    """The rows at the last flow time, that time, and a sentence on configurations that lack it."""

    rows: np.ndarray
    time: float
    remark: str | None


def find_flow_column(charge: Column, others: Sequence[Column]) -> Column | None:
    """The column that says how far each row's field was smoothed, if there is one.

    A name such as t may also stand for Monte Carlo time, or for a time slice. The values then decide.
    """
    if certain := named(others, names.FLOW_TIME, names.SMOOTHING_STEPS):
        return certain[0]
    numbered = any(_repeats(column.cells) for column in named(others, names.NUMBER) if column.is_real)
    labels = named(others, names.CHAIN, names.LIKELY_CHAIN, names.NUMBER, names.SETTING)
    candidates = [column for column in others if column.numeric and column not in labels]
    measured = [
        column.cells
        for column in candidates
        if column.is_real and not (column.is_whole or column.has_role(names.BOOKKEEPING))
    ]
    chained = named(others, names.CHAIN, names.LIKELY_CHAIN)
    for column in sorted(candidates, key=lambda column: not column.has_role(names.TIME)):
        known = np.flatnonzero(np.isfinite(column.cells[:_SAMPLE_ROWS]))  # a bad cell must not hide a flow
        times, charges = column.cells[known].astype(float), charge.cells[known].astype(float)
        if not known.size or times.min() < 0 or np.ptp(times) == 0:
            continue
        is_time, rising = column.has_role(names.TIME), np.diff(times) > 0
        if is_time and numbered and not column.is_whole and _repeats(times):
            return column
        energy_falls = any((np.diff(values[known])[rising] < 0).all() for values in measured)
        if energy_falls and rising.sum() >= _LEAST_STEPS and (is_time or _starts_again(times)):
            return column
        if not _starts_again(times) or (len(np.unique(times)) == 2 and not is_time):  # labels in turn
            continue
        settles = _settles(charges, times)
        if settles and (numbered or not column.is_whole):
            return column
        if settles or (not chained and (not column.is_whole or _holds_its_value(charges, times))):
            raise InputError(
                f"{column} rises and starts again, as a flow time or a time slice does; name the columns, "
                "as with --header=config,flow_time,Q or --header=chain,config,Q (- ignores a column)"
            )
    return None


def last_time(column: Column, wanted: float | None) -> LastTime:
    """Finds the largest flow time that nearly all configurations reach, ignoring any after `wanted`."""
    values = np.round(column.reals(), 5)  # a time that was summed from steps carries their rounding
    times, counts = np.unique(values, return_counts=True)
    if wanted is not None:
        end = time_index(times, wanted) + 1
        times, counts = times[:end], counts[:end]
    configurations = int(counts.max())
    last = int(np.flatnonzero(2 * counts > configurations)[-1]) if wanted is None else len(times) - 1
    lacking = configurations - int(counts[last])
    cure = f"choose one with --where={column.handle}=VALUE"
    if configurations == 1 < len(times):
        raise InputError(f"{column} has several flow times, but each only once; {cure}")
    if lacking > max(1, _SHARE_THAT_MAY_END_EARLY * configurations) or 2 * counts[last + 1 :].sum() > len(
        values
    ):
        raise InputError(
            f"{column} has several flow times, and the configurations end at different ones; {cure}"
        )
    remark = (
        f"{lacking} of {configurations} configurations lack flow time {times[last]:g}, and were left out."
    )
    return LastTime(np.flatnonzero(values == times[last]), float(times[last]), remark if lacking else None)


def _repeats(values: np.ndarray) -> bool:
    sample = values[:_SAMPLE_ROWS]
    return len(np.unique(sample)) < len(sample)


def _starts_again(times: np.ndarray) -> bool:
    """Whether the values rise, except where they fall back to the least."""
    returns = times[1:][times[1:] <= times[:-1]]
    return (
        0 < len(returns) <= len(times) / 2
        and _repeats(times)
        and np.mean(returns == times.min()) > _SHARE_OF_FULL_RETURNS
    )


def _settles(charge: np.ndarray, times: np.ndarray) -> bool:
    """Whether Q moves far less at late times than at early ones. Along a Markov chain it does not."""
    rising = np.diff(times) > 0
    steps, reached = np.abs(np.diff(charge))[rising], times[1:][rising]
    early, late = steps[reached <= np.quantile(reached, 0.2)], steps[reached >= np.quantile(reached, 0.8)]
    return bool(np.count_nonzero(early) >= _LEAST_STEPS and early.mean() > _SETTLING_FACTOR * late.mean())


def _holds_its_value(charge: np.ndarray, times: np.ndarray) -> bool:
    """Whether the times rise in many short stretches, along each of which Q changes little."""
    rising = np.diff(times) > 0
    many = np.count_nonzero(~rising) ** 2 >= len(times)
    return bool(many and np.mean(np.diff(charge)[rising] ** 2) < charge.var())

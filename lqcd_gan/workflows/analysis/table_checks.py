"""What a table's values reveal: placeholders, copied stretches, and which columns are evidence."""

from pathlib import Path

import numpy as np

from lqcd_gan import io, stats
from lqcd_gan.errors import InputError
from lqcd_gan.stats.repeats import original_rows
from lqcd_gan.stats.topology.placeholders import placeholder_rows

_MOST_NAMED = 10
_MOST_EVIDENCE = 20  # each column costs an analysis of its own
_LEAST_SHARE_OF_FALLS = 0.05


def refuse_placeholders(path: Path, table: io.ChargeTable) -> None:
    """Raises InputError if the charges hold values that stand for failed measurements."""
    rows = placeholder_rows(table.charge)
    if rows.size:
        listed = ", ".join(str(_number(table, row)) for row in rows[:_MOST_NAMED])
        cure = "remove them" if table.lines is None else "start those lines with #"
        raise InputError(
            f"{path}: {rows.size} value(s) such as {table.charge[rows[0]]:g} do not belong with the other "
            f"charges, in {_unit(table)}(s) {listed}{', ...' * (rows.size > _MOST_NAMED)}; if they mark "
            f"failed measurements, {cure}"
        )


def without_copies(
    table: io.ChargeTable, rows: np.ndarray, timeline: stats.Timeline
) -> tuple[np.ndarray, stats.Timeline, list[stats.Notice]]:
    """The arranged `rows` and their timeline, less any stretch that copies an earlier one."""
    originals = original_rows(table.charge[rows])
    if originals is None:
        return rows, timeline, []
    keep = originals == np.arange(len(rows))
    first = int(keep.argmin())
    copy, source = (f"{_unit(table)} {_number(table, rows[place])}" for place in (first, originals[first]))
    message = (
        f"{len(rows) - keep.sum()} charges repeat earlier ones in the same order, and were counted once. "
        f"The first copy begins at {copy}, and repeats the charges from {source} on."
    )
    return rows[keep], timeline.select(keep), [stats.Notice("repeated_stream", message)]


def evidence(table: io.ChargeTable, rows: np.ndarray, timeline: stats.Timeline) -> dict[str, np.ndarray]:
    """The other columns that fluctuate along the chains, as counters, clocks and settings do not."""
    found: dict[str, np.ndarray] = {}
    for name, column in table.measured.items():
        values, within = column[rows], timeline.slot[1:] > 0
        fewer, more = sorted(
            np.count_nonzero(within & moved(values[1:], values[:-1])) for moved in (np.less, np.greater)
        )
        if fewer > _LEAST_SHARE_OF_FALLS * more:
            found[name] = values
        if len(found) == _MOST_EVIDENCE:
            break
    return found


def _unit(table: io.ChargeTable) -> str:
    return "row" if table.lines is None else "line"


def _number(table: io.ChargeTable, row: int) -> int:
    return int(row + 1 if table.lines is None else table.lines[row])

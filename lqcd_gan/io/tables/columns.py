"""A column of a table, and its cells as numbers or labels."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.tables.names import has_role


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    """One column.

    Attributes:
        name: As in the header; empty if there is none. That of an HDF5 dataset is its path.
        cells: [n] numbers, with NaN for a bad cell, or indices into `words`.
        numeric: Whether most cells are numbers.
        lines: int[n], the line of each cell in a text file.
        fault: Why the cells cannot be used as numbers, if they cannot.
        words: The distinct cells of a column of text, unless they are very many.
        spelled_counts: [n] counts that the text spells otherwise: 12.000 as 12000, or cfg.120 as 120.
        head: The first cells as they were typed.
        position: In the table, from 1.
    """

    name: str
    cells: np.ndarray
    numeric: bool
    lines: np.ndarray | None = None
    fault: str | None = None
    words: np.ndarray | None = None
    spelled_counts: np.ndarray | None = None
    head: Sequence[str] = ()
    position: int = 1

    def __len__(self) -> int:
        return len(self.cells)

    def __str__(self) -> str:
        return f"column {self.name[:40]!r}" if self.name else f"column {self.position}"

    @property
    def handle(self) -> str:
        """What a flag calls this column."""
        return self.name if re.fullmatch(r"[\w/.]+", self.name) else str(self.position)

    def has_role(self, *roles: re.Pattern) -> bool:
        """Whether the name fits one of these patterns from `names`."""
        return any(has_role(self.name, role) for role in roles)

    def take(self, rows: np.ndarray) -> "Column":
        """The same column with only these rows."""
        arrays = {name: getattr(self, name) for name in ("cells", "lines", "spelled_counts")}
        return dataclasses.replace(
            self, **{name: old[rows] for name, old in arrays.items() if old is not None}
        )

    @functools.cached_property
    def is_real(self) -> bool:
        """Whether every cell is a finite number."""
        return self.fault is None and bool(np.isfinite(self.cells).all())

    @functools.cached_property
    def is_whole(self) -> bool:
        """Whether every cell is a whole number, so that `counts` succeeds."""
        return self.spelled_counts is not None or (self.is_real and bool(_whole(self.cells).all()))

    def reals(self) -> np.ndarray:
        """The cells as finite float64 values."""
        if self.fault:
            raise InputError(self.fault)
        if not self.is_real:
            self.refuse(int(np.isfinite(self.cells).argmin()), "is not a finite number")
        return np.require(self.cells, np.float64, ["WRITEABLE", "CONTIGUOUS", "ENSUREARRAY"])

    def counts(self) -> np.ndarray:
        """The cells as int64 values. Unlike a charge, a count may be written as 12,000 or 12.000."""
        if not self.is_whole:
            self.refuse(int(_whole(self.reals()).argmin()), "is not a whole number")
        return np.array(self.cells if self.spelled_counts is None else self.spelled_counts, np.int64)

    def labels(self) -> np.ndarray:
        """The cells as int64 values or, if they are words, as text."""
        if self.numeric or self.words is None:
            return self.counts()
        if (empty := (self.words == "")[self.cells]).any():
            raise InputError(cell_fault(self.name, self.lines, int(empty.argmax()), "", "is empty"))
        return self.words[self.cells]

    def counts_up(self) -> bool:
        """Whether this is a rising sequence of counts, as configuration numbers are and charges are not."""
        values = self.cells if self.spelled_counts is None else self.spelled_counts
        return self.numeric and self.is_whole and values[0] >= 0 and bool((values[1:] > values[:-1]).all())

    def stretches(self) -> int:
        """Into how many stretches of equal cells the column falls."""
        return 1 + int(np.count_nonzero(self.cells[1:] != self.cells[:-1]))

    def repeats_every(self, period: int) -> bool:
        """Whether the first `period` cells come again and again in the same order."""
        return bool((self.cells[period:] == self.cells[:-period]).all())

    def refuse(self, row: int, fault: str) -> NoReturn:
        """Raises the error for one bad number."""
        raise InputError(cell_fault(self.name, self.lines, row, f"{self.cells[row]:.15g}", fault))


def named(columns: Sequence[Column], *roles: re.Pattern) -> list[Column]:
    """The columns whose names fit one of these patterns from `names`."""
    return [column for column in columns if column.has_role(*roles)]


def cell_fault(name: str, lines: np.ndarray | None, row: int, cell: str, fault: str) -> str:
    """The message for one bad cell of the column `name`."""
    what = f"{cell.strip()[:40]!r} {fault}" if cell.strip() else "a value is missing"
    where = f"row {row + 1}" if lines is None else f"line {lines[row]}"
    column = f", column {name[:40]!r}" if name else ""
    cure = "correct or remove it" if lines is None else "correct it, or start the line with #"
    return f"{where}{column}: {what}; {cure}"


def _whole(values: np.ndarray) -> np.ndarray:
    return (values == np.round(values)) & (np.abs(values) < np.float64(2**53))

"""Turns the text of a column into numbers as it arrives, so that a long table's text is never held whole."""

import array
import re

import numpy as np

from lqcd_gan.io.tables import names
from lqcd_gan.io.tables.columns import Column, cell_fault

WHOLE_NUMBER = re.compile(r"\d+|[1-9]\d{0,2}([.,' ]\d{3})+")
# Decimal commas, Fortran's exponents, and the underscore with which Python would read 1_0 as 10.
_SPELLINGS = str.maketrans(",dD_", ".ee?")
_LAST_DIGITS = re.compile(r"(?<!\d)(\d{1,15})[^\d\0]*\0")
_HEAD_CELLS = 1000
_MOST_WORDS = 10_000


class ColumnBuilder:
    """Collects one column. A bad cell becomes NaN and is only noted, since the column may never be needed."""

    def __init__(self, name: str, numeric: bool):
        self._name, self._numeric = name, numeric
        self._head: list[str] = []
        self._reals = array.array("d")
        self._fault: str | None = None
        self._decimal_marks = ""
        self._may_count = True
        self._spelled_counts: array.array | None = None if numeric else array.array("d")
        self._words: dict[str, int] | None = None if numeric else {}
        self._word_indices = array.array("i")

    def add(self, cells: list[str], lines: np.ndarray) -> None:
        """Takes the next cells, which stand on these lines."""
        self._head += cells[: _HEAD_CELLS - len(self._head)]
        joined = "\0".join(cells)
        if self._may_count:
            self._add_counts(cells, joined)
        if self._words is not None:
            self._add_words(cells, self._words)
        if self._numeric or self._fault is None:
            self._add_reals(cells, joined, lines)

    def column(self, lines: np.ndarray) -> Column:
        """The finished column, whose cells stand on these lines."""
        words = None
        if self._numeric or self._fault is None:
            cells = np.frombuffer(self._reals)
        elif self._words:
            cells, words = np.frombuffer(self._word_indices, np.intc), np.array(list(self._words))
        else:
            cells = np.broadcast_to(np.nan, len(lines))
        spelled = np.frombuffer(self._spelled_counts) if self._may_count and self._spelled_counts else None
        return Column(self._name, cells, self._numeric, lines, self._fault, words, spelled, self._head)

    def _add_reals(self, cells: list[str], joined: str, lines: np.ndarray) -> None:
        def note(row: int, fault: str) -> None:
            self._fault = self._fault or cell_fault(self._name, lines, row, cells[row], fault)

        new_marks = "".join(mark for mark in ",." if mark in joined and mark not in self._decimal_marks)
        self._decimal_marks += new_marks
        if new_marks and len(self._decimal_marks) > 1:
            first = max(next(i for i, cell in enumerate(cells) if mark in cell) for mark in new_marks)
            note(first, "mixes decimal points and decimal commas in its column")
        is_plain = not any(chr(mark) in joined for mark in _SPELLINGS)
        unread = map(float, cells if is_plain else joined.translate(_SPELLINGS).split("\0"))
        values = array.array("d")
        while len(values) < len(cells):
            try:
                values.extend(unread)
            except ValueError:
                note(len(values), "is not a number")
                values.append(np.nan)
        if not (finite := np.isfinite(np.frombuffer(values))).all():
            note(int(finite.argmin()), "is not a finite number")
        self._reals += values

    def _add_counts(self, cells: list[str], joined: str) -> None:
        if not self._numeric:
            digits = _LAST_DIGITS.findall(joined + "\0")
        elif self._spelled_counts is None and "".join(cells).isdecimal():
            self._may_count = all(cells)
            return  # so far the counts are the reals
        elif all(WHOLE_NUMBER.fullmatch(cell.strip()) and len(cell) < 20 for cell in cells):
            digits = re.sub(r"[^\d\0]", "", joined).split("\0")
        else:
            digits = []
        self._may_count = len(digits) == len(cells)
        if self._may_count:
            self._spelled_counts = self._spelled_counts or self._reals[:]
            self._spelled_counts.extend(map(float, digits))

    def _add_words(self, cells: list[str], words: dict[str, int]) -> None:
        indices = {cell: words.setdefault(cell.strip(), len(words)) for cell in dict.fromkeys(cells)}
        self._word_indices.extend(map(indices.__getitem__, cells))
        if len(words) > _MOST_WORDS and not names.has_role(self._name, names.CHAIN):
            self._words, self._word_indices = None, array.array("i")

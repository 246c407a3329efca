"""Splits a text table into columns and comments, a block of lines at a time."""

import array
import csv
import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
import webencodings

from lqcd_gan.errors import InputError
from lqcd_gan.io.tables.cells import ColumnBuilder
from lqcd_gan.io.tables.columns import Column
from lqcd_gan.io.tables.layout import COMMENT_MARK, Layout, find_layout, split

_BLOCK_BYTES = 2**18
_MOST_CELLS = 10**8
_SAMPLE_ROWS = 400
_VALUES_IN_A_LONE_ROW = 10  # a single row this long is a list of charges, not one configuration
_TYPOGRAPHY = {"\u2212": "-", "\u2013": "-", "\ufeff": "", "\u200b": ""}
_END_OF_LINE_COMMENT = re.compile(r'(?<=\d)[ \t]+(#[^"]*)$')
_SUMMARY = re.compile(r"(grand |sub)?total|sum|mean|average|avg|std|stdev|error", re.IGNORECASE)
_ROWS_OF_SUMMARY = 5


def read_columns(file: BinaryIO, column: str | None) -> tuple[list[Column], tuple[str, ...]]:
    """Returns the columns, and the comments and titles; `column` is the user's choice of the charge."""
    blocks = _blocks_of_lines(file)
    opening: list[str] = []
    sample: list[int] = []
    for lines in blocks:
        rows, comments = _sort_lines(lines)
        sample += [len(opening) + index for index in rows]
        opening += lines
        if len(sample) > _SAMPLE_ROWS:
            break
    end = sample[_SAMPLE_ROWS] if len(sample) > _SAMPLE_ROWS else len(opening)
    rows, comments = _sort_lines(opening[:end])
    sample = sorted([*rows, *comments])
    try:
        layout = find_layout([opening[index] for index in sample], column)
    except csv.Error as error:
        raise InputError(f"it cannot be split into cells ({error}); put one charge in each line") from None
    start = sample[layout.start]
    body = _Body(layout, [comments.get(index, opening[index]) for index in sample[: layout.start]], start + 1)
    if len(rows) <= _SAMPLE_ROWS and rows[-1] == start and _is_list(layout):
        body.read_as_one_column()
    for lines in itertools.chain([opening[start:]], blocks):
        body.add(lines)
    return body.columns(), tuple(map(_unquoted, body.comments))


def _is_list(layout: Layout) -> bool:
    return len(layout.numeric) >= _VALUES_IN_A_LONE_ROW and not any(layout.names)


def _blocks_of_lines(file: BinaryIO) -> Iterator[list[str]]:
    text = ""
    for piece in webencodings.iter_decode(iter(functools.partial(file.read, _BLOCK_BYTES), b""), "utf-8")[0]:
        if "\0" in piece:
            raise InputError("it is not a text, .npy or HDF5 table; save it as CSV, without compression")
        text += piece
        end = 1 + max(text.rfind("\n"), text.rfind("\r", 0, -1))  # a last \r may be half of a line break
        in_quotes = text.count('"', 0, end) % 2 and len(text) < 16 * _BLOCK_BYTES
        if end and not in_quotes:
            yield _plain_lines(text[:end])
            text = text[end:]
    yield _plain_lines(text)


def _plain_lines(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    for typeset, plain in _TYPOGRAPHY.items():
        text = text.replace(typeset, plain)
    return text.splitlines()


def _sort_lines(lines: list[str]) -> tuple[list[int], dict[int, str]]:
    """Returns the indices of the lines with cells, and the comment lines. Cuts off trailing comments."""
    rows, comments = [], {}
    for index, line in enumerate(lines):
        bare = line.lstrip(' \t,;|"')
        if not bare:
            continue
        if bare[0] in "#%!/" and COMMENT_MARK.match(line.lstrip()):
            comments[index] = sys.intern(line.strip())
            continue
        rows.append(index)
        if "#" in bare:
            lines[index] = _END_OF_LINE_COMMENT.sub("", line)
    return rows, comments


def _unquoted(comment: str) -> str:
    """Undoes what a spreadsheet does to a line of text: quotes around it and empty cells after it."""
    bare = comment.rstrip(" \t,;")
    return bare[1:-1].replace('""', '"') if bare.startswith('"') and bare.endswith('"') else bare


class _Body:
    """The rows of a table and the comments between them, collected block by block."""

    def __init__(self, layout: Layout, titles: list[str], first_line: int):
        self.comments = titles
        self._layout, self._next_line = layout, first_line
        self._builders = list(map(ColumnBuilder, layout.names, layout.numeric))
        self._line_numbers = array.array("i")
        self._last_rows: list[tuple[int, str]] = []

    def read_as_one_column(self) -> None:
        """Takes every cell for a row of its own."""
        self._builders = [ColumnBuilder("", True)]

    def add(self, lines: list[str]) -> None:
        """Takes the next lines of the file."""
        rows: Sequence[int] = range(len(lines))
        if (cells := _split_plain_rows(lines, self._layout)) is None:
            rows, comments = _sort_lines(lines)
            self.comments += comments.values()
            header = self._layout.header.strip()  # files that were joined repeat it
            rows = [index for index in rows if lines[index].strip() != header]
            cells, rows = _split_rows(lines, rows, self._next_line, self._layout)
        self._last_rows += [(self._next_line + index, lines[index]) for index in rows[-_ROWS_OF_SUMMARY:]]
        numbers = self._next_line + (np.arange(len(rows)) if len(rows) == len(lines) else np.array(rows))
        self._next_line += len(lines)
        if not cells:
            return
        width = len(self._builders)
        numbers = numbers.astype(np.intc).repeat(len(cells) // (width * len(rows)))
        self._line_numbers.frombytes(numbers.tobytes())
        if width * len(self._line_numbers) > _MOST_CELLS:
            raise InputError(
                f"it has over {_MOST_CELLS // 10**6} million cells; save the charges by themselves"
            )
        for position, builder in enumerate(self._builders):
            builder.add(cells[position::width], numbers)

    def columns(self) -> list[Column]:
        """The finished columns; none if there was no row."""
        for number, line in self._last_rows[-_ROWS_OF_SUMMARY:]:
            label = split(line, self._layout.delimiter)[0].rstrip(":")
            if _SUMMARY.fullmatch(label):
                raise InputError(f"line {number}: {label!r} is no measurement; start the line with #")
        lines = np.frombuffer(self._line_numbers, np.intc)
        return [builder.column(lines) for builder in self._builders] if len(lines) else []


def _split_plain_rows(lines: list[str], layout: Layout) -> list[str] | None:
    """All cells at once, several times faster than `_split_rows`; None unless each line is a full row."""
    delimiter, width = layout.delimiter, len(layout.numeric)
    text = f"{delimiter}\0{delimiter}".join(lines)
    if any(mark and mark in text for mark in ('"', "#", "%", "!", "//", layout.header.strip())):
        return None
    cells = text.split() if delimiter == " " else text.replace(f"{delimiter} ", delimiter).split(delimiter)
    if len(cells) + 1 != len(lines) * (width + 1) or cells[width :: width + 1].count("\0") != len(lines) - 1:
        return None
    del cells[width :: width + 1]
    first_numbers = cells[layout.numeric.index(True) :: width]
    return cells if all(map(str.strip, first_numbers, itertools.repeat(" \t,;|"))) else None


def _split_rows(
    lines: list[str], rows: Sequence[int], first_line: int, layout: Layout
) -> tuple[list[str], list[int]]:
    """The cells of the lines `rows`, and the line in which each row begins: a quoted cell may span lines."""
    delimiter, width = layout.delimiter, len(layout.numeric)
    texts = (lines[index].replace("\t", " ").strip() if delimiter == " " else lines[index] for index in rows)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    cells: list[str] = []
    starts: list[int] = []
    consumed = 0
    try:
        for row in reader:
            starts.append(rows[consumed])
            consumed = reader.line_num
            cells += row if len(row) == width else _fitted(row, layout, first_line + starts[-1])
    except csv.Error as error:
        raise InputError(f"line {first_line + rows[consumed]}: {error}; check its quotation marks") from None
    return cells, starts


def _fitted(row: list[str], layout: Layout, line: int) -> list[str]:
    """Drops empty cells past the last column, and restores omitted ones that hold no numbers."""
    width = len(layout.numeric)
    may_be_shifted = layout.delimiter == " "
    if may_be_shifted or any(layout.numeric[len(row) :]) or "".join(row[width:]).strip():
        raise InputError(
            f"line {line} has {len(row)} cell(s) where other rows have {width}; "
            "correct it, or start the line with #"
        )
    return (row + [""] * width)[:width]

"""Works out, from the first lines of a text table, its separator, its header and where its rows begin."""

import collections
import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from lqcd_gan.errors import InputError
from lqcd_gan.io.tables.cells import WHOLE_NUMBER
from lqcd_gan.io.tables.names import CHAIN, CHARGE, NUMBER, has_role
from lqcd_gan.io.tables.other_codes import yang_mills_lattice

COMMENT_MARK = re.compile(r'"?(#+(?!N/A|[A-Z/0]+[!?])|%+|!|//)')  # but #N/A and #DIV/0! are cells
_HEADER_LINES = 20
_EXPONENT = r"([eEdD][-+]?\d+)?"
_REAL = re.compile(rf"[-+]?(\d+(\.\d*|,\d+)?|[.,]\d+){_EXPONENT}")
_DECIMAL_COMMA = re.compile(rf"[-+]?\d+,\d+{_EXPONENT}")
_NO_VALUE = re.compile(r"[-+]?(nan|inf|infinity)|n/?a|null|none|#.+|\*+", re.IGNORECASE)
_SETTING = re.compile(r"(beta|β|seed|flow.?time)[:=]?", re.IGNORECASE)
_PROSE = re.compile(r"\s(and|at|for|from|in|of|per|the|versus|vs\.?|with)\s", re.IGNORECASE)


class Layout(NamedTuple):
    """How to read a table.

    Attributes:
        delimiter: A blank stands for any run of blanks and tabs.
        numeric: For each column, whether it holds numbers.
        start: The index of the first row among the lines given.
        names: For each column, its name or "".
        header: The line that each of several joined files begins with, or "".
    """

    delimiter: str
    numeric: tuple[bool, ...]
    start: int
    names: list[str]
    header: str


def split(line: str, delimiter: str) -> list[str]:
    """The cells of one line."""
    line = line.replace("\t", " ").strip() if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def find_layout(lines: Sequence[str], column: str | None) -> Layout:
    """Finds the layout from lines that are not empty; `column` is the user's choice, which may help."""
    content = [line for line in lines if not COMMENT_MARK.match(line.lstrip())]
    delimiter = _find_delimiter(content, lines, column)
    patterns = [_numeric_cells(split(line, delimiter)) for line in content]
    # Counting from the end lets rows win a tie against titles.
    usual = collections.Counter(pattern for pattern in reversed(patterns) if any(pattern)).most_common(1)
    if not usual:
        raise InputError("it holds no rows of numbers; give a table with one charge in each row")
    numeric = usual[0][0]
    extents = [line for line in content if yang_mills_lattice(line, len(numeric))]
    content = [line for line in content if line not in extents]
    first_row = content[_first_row([split(line, delimiter) for line in content], numeric)]
    start = lines.index(first_row)
    names, header = _find_header(lines[:start], split(first_row, delimiter), len(numeric), delimiter, column)
    return Layout(delimiter, numeric, start, names, extents[0] if extents else header)


def _numeric_cells(cells: list[str]) -> tuple[bool, ...]:
    return tuple(bool(_REAL.fullmatch(cell) or WHOLE_NUMBER.fullmatch(cell)) for cell in cells)


def _first_row(lines: list[list[str]], numeric: tuple[bool, ...]) -> int:
    """Where the titles end. A faulty first value counts as a row, so that it is reported and not skipped."""
    faulty: int | None = None
    below_header = False
    for index, cells in enumerate(lines):
        first = next(
            (cell for cell, is_number in zip(cells, numeric, strict=False) if is_number and cell), ""
        )
        if index == 0 and len(lines) > 1 and cells == ["", *map(str, range(len(cells) - 1))]:
            continue  # pandas' header for unnamed columns
        if _SETTING.fullmatch(cells[0]) and len(cells) == 2:
            continue
        if _numeric_cells([first])[0]:
            return index if faulty is None else faulty
        if _names_charge(cells) and len(cells) >= len(numeric) - 1:
            faulty, below_header = None, True
        elif faulty is None and (_NO_VALUE.fullmatch(first) or _looks_like_data(cells, first, below_header)):
            faulty = index
    return 0


def _looks_like_data(cells: list[str], first: str, below_header: bool) -> bool:
    """Below a header, any digit outside a formula; elsewhere, only a first value without letters."""
    text, prose = (" ".join(cells), "[=^]") if below_header else (first, r"[^\W\d]")
    return bool(re.search(r"\d", text)) and not re.search(prose, text)


def _names_charge(names: list[str]) -> bool:
    return any(has_role(name, CHARGE) for name in names)


def _find_delimiter(content: list[str], lines: Sequence[str], column: str | None) -> str:
    with_digits = [line for line in content if re.search(r"\d", line)]
    rows = [
        re.sub(r'"[^"]*"', "text", line) for line in with_digits[len(with_digits) // 2 :]
    ]  # past any title
    for delimiter in ";|\t,":
        counts = [row.count(delimiter) for row in rows]
        if 2 * sum(map(bool, counts)) <= len(rows):
            continue
        if delimiter in ";|" and _only_in_remarks(delimiter, content, rows[-1]):
            continue
        if delimiter == "\t" and _tabs_only_align(rows):
            continue
        if delimiter == "," and _commas_are_decimal(with_digits, lines, column):
            continue
        return delimiter
    return " "


def _only_in_remarks(delimiter: str, content: list[str], row: str) -> bool:
    """Whether only commas or tabs make a header that fits the rows, so that `delimiter` is mere text."""

    def makes_header(separator: str) -> bool:
        width, headers = (
            len(split(row, separator)),
            (split(line, separator) for line in content[:_HEADER_LINES]),
        )
        return width > 2 and any(len(names) == width and _names_charge(names) for names in headers)

    by_delimiter = (split(line, delimiter) for line in content[:_HEADER_LINES] if delimiter in line)
    return any(map(makes_header, ",\t")) and not any(map(_names_charge, by_delimiter))


def _tabs_only_align(rows: list[str]) -> bool:
    cells = [split(row, "\t") for row in rows]
    numbers_share_a_cell = any(
        len(words) > 1 and all(_numeric_cells(words)) for words in map(str.split, cells[-1])
    )
    same_words = len({len(row.split()) for row in rows}) == 1
    return numbers_share_a_cell or ",\t" in rows[-1] or (same_words and len(set(map(len, cells))) > 1)


def _commas_are_decimal(content: list[str], lines: Sequence[str], column: str | None) -> bool:
    """Tells the number 1,25 from the two cells 1 and 25, or refuses to guess."""
    rows = [line.split() for line in content if any(map(_DECIMAL_COMMA.fullmatch, line.split()))]
    words = [word for line in content[len(content) // 2 :] for word in line.split() if "," in word]
    if not all(map(_DECIMAL_COMMA.fullmatch, words)):
        return False
    if any(map(_heads_two_columns, lines)):
        return False
    fractions = [row[0].partition(",")[2] for row in rows]
    could_count = all(map(str.isdecimal, fractions)) and sorted(fractions, key=float) == fractions
    no_integers = any(re.search(r"^-0,|,0\d|[eE]", row[0]) for row in rows) and not could_count
    lone_name = any(has_role(COMMENT_MARK.sub("", line), CHARGE) for line in lines)
    if no_integers or lone_name or len(rows[-1]) > 1:
        return True
    if column in (None, "1"):
        raise InputError(
            f"{rows[0][0][:40]!r} may be one number or two columns; for decimal commas add the header Q, "
            "and for two columns add a header such as config,Q or give --column=2"
        )
    return False


def _heads_two_columns(line: str) -> bool:
    """True for config,Q but not for a remark on a single column, such as Q, flowed to t = 6."""
    names = COMMENT_MARK.sub("", line, count=1).split(",")
    is_terse = ", " not in line and not re.search(r"\d", line)
    counts = any(has_role(name, NUMBER) or has_role(name, CHAIN) for name in names)
    return len(names) == 2 and _names_charge(names) and (is_terse or counts)


def _find_header(
    preamble: Sequence[str], first_row: list[str], width: int, delimiter: str, column: str | None
) -> tuple[list[str], str]:
    """The nearest line that names the charge or, failing that, the nearest that has one name a column."""
    fitting = [
        (names, line)
        for line in reversed(preamble)
        if (names := _as_names(line, first_row, width, delimiter)) is not None
    ]
    for names, line in fitting:
        if _names_charge(names) or column in names:
            return names, line
    if preamble and column is None and delimiter != " " and not fitting:
        names = split(preamble[-1], delimiter)
        if len(names) > 1 and _names_charge(names) and not COMMENT_MARK.match(names[0]):
            raise InputError(
                f"its header has {len(names)} names and its rows have {width} cells; make them agree "
                "(decimal commas need semicolons between cells), or give the charge's position with --column"
            )
    for names, line in fitting:
        is_remark = any(_numeric_cells(names)) or "=" in line or (width > 1 and not all(names[1:]))
        if not is_remark or any(has_role(name, NUMBER) for name in names):
            return names, line
    return [""] * width, ""


def _as_names(line: str, first_row: list[str], width: int, delimiter: str) -> list[str] | None:
    mark = COMMENT_MARK.match(line.lstrip())
    text = line.lstrip()[mark.end() :] if mark else line
    if width == 1:
        return [text.strip(' \t",;')]
    filled = [index for index, cell in enumerate(first_row[:width]) if cell]
    readings = [split(text, delimiter), re.split(r"\s*[\t,;]\s*|\s{2,}", text.strip()), split(text, " ")]
    if _PROSE.search(text) and len(readings[1]) == 1:
        return None
    if len(readings[0]) == width:
        return readings[0]
    for names in readings[: 3 if mark or delimiter in " \t" else 1]:
        words = [name for name in names if name]
        if len(words) == len(filled) - 1 and first_row[0] in ("0", "1") and not mark:  # unnamed row numbers
            words.insert(0, "")
        if len(words) == len(filled):
            return [dict(zip(filled, words, strict=True)).get(index, "") for index in range(width)]
    return None

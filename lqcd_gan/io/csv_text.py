"""Results as CSV that a spreadsheet can open without running any of it."""

import codecs
import csv
import math
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

# Where commas are decimal marks, spreadsheets also begin a cell after a semicolon, a tab or a line break.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[ "]*[-+=@])')


def write_csv(file: BinaryIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """UTF-8 with a header. Numbers keep every digit; NaN and None are empty; text is never a formula."""
    writer = csv.DictWriter(codecs.getwriter("utf-8")(file, "backslashreplace"), columns)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)


def _cell(value: Any) -> str:
    if isinstance(value, numbers.Real):
        return str(value) if math.isfinite(value) else ""
    return "" if value is None else _FORMULA_START.sub(r"\1'", str(value))

"""Keeps the rows of different ensembles from being averaged."""

import collections
import re
from collections.abc import Mapping, Sequence

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.tables import names
from lqcd_gan.io.tables.choice import matching
from lqcd_gan.io.tables.columns import Column

_MOST_SETTINGS, _LEAST_ROWS_EACH = 20, 10
_STATED_SETTING = re.compile(r"\b(beta|β|flow.?time)\s*[:=]?\s*(\d+(?:[.,]\d+)?)", re.IGNORECASE)


def chosen_rows(columns: Sequence[Column], where: Mapping[str, str | float]) -> np.ndarray:
    """The indices of the rows in which each column named in `where` has its value."""
    keep = np.ones(len(columns[0]), bool)
    for name, value in where.items():
        if len(found := matching(columns, name)) != 1:
            raise InputError(
                f"--where={name}={value} fits {len(found) or 'no'} columns; give a name or a position"
            )
        keep &= _equals(found[0], str(value))
        if not keep.any():
            raise InputError(f"--where={name}={value} leaves no row; {found[0]} has {_listed(found[0])}")
    return np.flatnonzero(keep)


def require_one_ensemble(columns: Sequence[Column], comments: Sequence[str]) -> None:
    """Refuses a table in which a column or a comment gives several values of a setting."""
    for column in columns:
        if _is_varying_setting(column):
            listed = _listed(column)
            raise InputError(
                f"{column} has several values ({listed}), so the rows come from different ensembles; choose "
                f"one, as with --where={column.handle}={listed.partition(',')[0]}, or if it is no setting "
                "rename it to - with --header"
            )
    # Files that were joined repeat a comment, with other numbers in it.
    stated = collections.defaultdict(set)
    for comment in set(comments):
        for name, value in _STATED_SETTING.findall(comment):
            stated[name, re.sub(r"[\d.,]+", "", comment)].add(float(value.replace(",", ".")))
    for (name, _), values in stated.items():
        if len(values) > 1:
            raise InputError(
                f"its comments give {name} as both {min(values):g} and {max(values):g}, so it joins "
                "different ensembles; analyse each part by itself"
            )


def _is_varying_setting(column: Column) -> bool:
    values = column.cells
    if column.has_role(names.BETA) and column.numeric:
        return not np.allclose(column.reals(), values[0], rtol=1e-6)
    if not (column.is_real or column.words is not None):
        return False
    if column.has_role(names.SETTING):
        return 1 < len(np.unique(values)) <= len(values) / 2
    if column.words is not None or column.has_role(names.BOOKKEEPING, names.PLAQUETTE) or values.min() <= 0:
        return False
    if column.is_whole or len(np.unique(values[:1000])) > _MOST_SETTINGS:
        return False
    # Whatever its name, a column of a few fractions is a setting if they follow a pattern or could be β.
    count = len(np.unique(values))
    if not 1 < count <= min(_MOST_SETTINGS, len(values) / _LEAST_ROWS_EACH):
        return False
    return bool(column.stretches() == count or column.repeats_every(count) or values.min() > 1)


def _equals(column: Column, value: str) -> np.ndarray:
    if column.words is not None:
        return (column.words == value)[column.cells]
    try:
        number = float(value)
    except ValueError:
        return np.zeros(len(column), bool)
    return column.counts() == number if column.is_whole else np.isclose(column.reals(), number, rtol=1e-5)


def _listed(column: Column) -> str:
    values = np.unique(column.cells)
    shown = [
        f"{value:g}" if column.words is None else repr(str(column.words[value])[:30]) for value in values[:6]
    ]
    return ", ".join(shown) + ", ..." * (len(values) > len(shown))

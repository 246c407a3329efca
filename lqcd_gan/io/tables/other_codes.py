"""The names of the columns in tables that other codes write without a header."""

import re
from collections.abc import Sequence

import numpy as np

from lqcd_gan.io.tables.columns import Column

_DIMENSION_AND_EXTENTS = re.compile(r"\W*4" + r"[\s,;]+([1-9]\d{0,3})" * 4 + r"\W*")
_YANG_MILLS_NAMES = [
    "update",
    "spatial plaquette",
    "temporal plaquette",
    "Re Polyakov",
    "Im Polyakov",
    "raw Q",
]


def yang_mills_lattice(line: str, width: int) -> tuple[int, ...] | None:
    """The extents in the first line of Bonati's yang-mills, if `line` above rows of this width can be one."""
    found = _DIMENSION_AND_EXTENTS.fullmatch(line)
    fits = width > len(_YANG_MILLS_NAMES) and width % 2 == 0
    return tuple(map(int, found.groups())) if found and fits else None


def recognise(columns: Sequence[Column], comments: Sequence[str]) -> tuple[list[str], tuple[int, ...] | None]:
    """The names of the columns, and the lattice if the file gives it. None unless the values fit."""
    first, *rest = columns
    if not all(column.is_real for column in rest):
        return [], None
    if first.words is not None and {word.rstrip(":") for word in first.words} == {"WFLOW"} and len(rest) == 4:
        return ["label", "flow time", "temporal E", "spatial E", "Q"], None  # MILC
    if len(columns) == 7 and _has_hireps_products(*(column.cells for column in columns[1:6])):
        return ["config", "flow time", "plaquette E", "t² plaquette E", "clover E", "t² clover E", "Q"], None
    lattice = next(filter(None, (yang_mills_lattice(line, len(columns)) for line in comments)), None)
    if lattice and all(np.abs(column.cells).max() <= 1 for column in [*columns[1:5], *columns[7::2]]):
        stages = range(1, (len(columns) - len(_YANG_MILLS_NAMES)) // 2 + 1)
        cooled = [f"{name} at cooling stage {stage}" for stage in stages for name in ("Q", "plaquette")]
        return [*_YANG_MILLS_NAMES, *cooled[:-2], "Q", cooled[-1]], lattice
    return [], None


def _has_hireps_products(time: np.ndarray, *energies: np.ndarray) -> bool:
    """Whether each of two energies is followed by t²E."""
    pairs = energies[:2], energies[2:]
    return bool(time.any()) and all(np.allclose(time**2 * e, t2e, rtol=1e-3, atol=1e-3) for e, t2e in pairs)

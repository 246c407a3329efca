"""Reads a table and finds its charges, chains and configuration numbers."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import h5py
import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.gauge_files.reading import is_gauge_file
from lqcd_gan.io.runs.run_folder import Run
from lqcd_gan.io.tables import arrays, ensembles, flow_history, names, other_codes, text
from lqcd_gan.io.tables.choice import find_charge
from lqcd_gan.io.tables.columns import Column, named
from lqcd_gan.io.tables.ordering import find_order
from lqcd_gan.io.tables.run_table import as_run, recorded_problem

_IGNORED = "-"


@dataclasses.dataclass(frozen=True)
class ChargeTable:
    """The rows of a table, in the file's order. Of a flow history, only those at one flow time.

    Attributes:
        charge: float64[n], all finite.
        chain: [n] labels of independent chains, int64 or text, if the table has them.
        number: int64[n] configuration numbers, if the table has them.
        comments: The comment lines, with their marks, and any lines above the first row.
        measured: The other columns that may hold measurements, by name, each float64[n].
        lines: int[n], the rows' lines in a text file.
        flow_time: That of the charges, if a column gives it.
        stated_beta: The coupling, of whatever action, if a column gives it.
        lattice: The extents (t, x, y, z), if the file gives them.
        remarks: What was assumed or left out, in sentences, by a word for each kind.
        run: All flow times and settings of the chosen rows, if `convert` made the table of a run.
    """

    charge: np.ndarray
    chain: np.ndarray | None = None
    number: np.ndarray | None = None
    comments: tuple[str, ...] = ()
    measured: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    lines: np.ndarray | None = None
    flow_time: float | None = None
    stated_beta: float | None = None
    lattice: tuple[int, ...] | None = None
    remarks: Mapping[str, str] = dataclasses.field(default_factory=dict)
    run: Run | None = None


def read_table(
    path: str | os.PathLike[str],
    column: str | int | None = None,
    *,
    where: Mapping[str, str | float] | None = None,
    header: Sequence[str] | None = None,
    flow_time: float | None = None,
) -> ChargeTable:
    """Reads topological charges from a text, .npy or HDF5 file, whatever its name.

    Args:
        path: The file.
        column: The charge's column, by name or by position from 1. Not needed for a lone column, or for
            one named Q, charge or the like.
        where: Keeps only the rows with these values, by the column's name or position, such as {"beta": 6}.
        header: A name for each column, in place of the file's own. A column named "-" is ignored.
        flow_time: Which time of a flow history to take, if not the last.

    Raises:
        InputError: The table is faulty or ambiguous. The message names the file, the cause and the cure.
    """
    choice = None if column is None else str(column).strip()
    try:
        with Path(path).open("rb") as file:
            start = file.read(len(np.lib.format.MAGIC_PREFIX))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a table of charges or a run folder") from None
    if is_gauge_file(path):
        raise InputError(f"{path} is a gauge file, not a table; run `lqcd-gan measure` on it first")
    try:
        # A header of several names settles the layout as the choice of a later column does.
        hint = str(len(header)) if header and choice is None else choice
        columns, comments = _read_columns(Path(path), start, hint)
        columns, lattice = _with_names(columns, comments, header)
        charge, others = find_charge(columns, choice)
        table = _interpret(charge, others, comments, where or {}, flow_time)
        if where:
            rows = ensembles.chosen_rows(columns, where)
            columns = [column.take(rows) for column in columns]
        run = as_run(Path(path), columns) if charge.name.upper() == "Q" else None
        if run is None and (problem := recorded_problem(columns)):
            table = dataclasses.replace(table, remarks={**table.remarks, "not_thermalised": problem})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return dataclasses.replace(table, lattice=run.lattice if run else lattice, run=run)


def _read_columns(path: Path, start: bytes, choice: str | None) -> tuple[list[Column], tuple[str, ...]]:
    if not start:
        raise InputError("it is empty; copy it again from its source")
    if h5py.is_hdf5(path):
        return arrays.read_hdf5_columns(path), ()
    if start == np.lib.format.MAGIC_PREFIX:
        return arrays.read_npy_columns(path), ()
    with path.open("rb") as file:
        return text.read_columns(file, choice)


def _with_names(
    columns: list[Column], comments: Sequence[str], header: Sequence[str] | None
) -> tuple[list[Column], tuple[int, ...] | None]:
    """The columns under the user's names, the file's, or a known layout's; and that layout's lattice."""
    if not columns:
        raise InputError("it holds no rows of numbers; give a table with one charge in each row")
    if header and len(header) != len(columns):
        raise InputError(f"--header has {len(header)} names and the table {len(columns)} columns; name each")
    known, lattice = ([], None) if named(columns, names.CHARGE) else other_codes.recognise(columns, comments)
    chosen = header or known or [column.name for column in columns]
    renamed = [
        dataclasses.replace(column, name=name, position=position)
        for position, (column, name) in enumerate(zip(columns, chosen, strict=True), 1)
    ]
    return [column for column in renamed if not (header and column.name == _IGNORED)], lattice


def _interpret(
    charge: Column,
    others: list[Column],
    comments: tuple[str, ...],
    where: Mapping[str, str | float],
    wanted_time: float | None,
) -> ChargeTable:
    for column in named(others, names.LIKELY_CHAIN, names.LIKELY_NUMBER, names.SETTING):
        if column.numeric:
            column.reals()  # one bad cell must not make us overlook the column
    flow = flow_history.find_flow_column(charge, others)
    flow_place = others.index(flow) if flow is not None else None
    flow_time, remarks = None, {}
    if where:
        rows = ensembles.chosen_rows([charge, *others], where)
        charge, *others = (column.take(rows) for column in (charge, *others))
    if flow_place is not None:
        flow = others.pop(flow_place)
        # Two ensembles may end at different times, and the choice of one time would hide the other.
        ensembles.require_one_ensemble(named(others, names.SETTING), ())
        rows, time, remarks["incomplete_flow"] = flow_history.last_time(flow, wanted_time)
        is_time = flow.has_role(names.FLOW_TIME, names.TIME) or not flow.is_whole
        flow_time = time if is_time else None
        charge, *others = (column.take(rows) for column in (charge, *others))
    if wanted_time is not None and flow_time is None:
        raise InputError("it has no column of flow times; leave --flow_time out, or choose rows with --where")
    ensembles.require_one_ensemble(others, comments)
    order, others = find_order(charge, others)
    remarks["assumed_order"] = order.remark and f"The {order.remark} If that is wrong, use --header."
    betas = [float(column.cells[0]) for column in named(others, names.BETA) if column.is_real]
    return ChargeTable(
        charge.reals(),
        order.chain,
        order.number,
        comments,
        measured=_measured(others),
        lines=charge.lines,
        flow_time=flow_time,
        stated_beta=betas[0] if betas else None,
        remarks={kind: remark for kind, remark in remarks.items() if remark},
    )


def _measured(columns: Sequence[Column]) -> dict[str, np.ndarray]:
    measured: dict[str, np.ndarray] = {}
    for column in columns:
        if column.is_real and not column.has_role(names.BOOKKEEPING, names.LIKELY_CHAIN):
            is_new = column.name and column.name not in measured
            measured[column.name if is_new else str(column.position)] = column.reals()
    return measured

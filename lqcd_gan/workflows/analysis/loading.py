"""Loads topological charges from a run folder, a table or a file of generated samples."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import scipy

from lqcd_gan import io, stats
from lqcd_gan.definitions import lattice_text, su3_beta
from lqcd_gan.errors import InputError
from lqcd_gan.io.runs.missing_data import missing_samples
from lqcd_gan.io.runs.union import united
from lqcd_gan.stats.equilibrium import UNSETTLED
from lqcd_gan.workflows.analysis import checked_coupling, table_checks
from lqcd_gan.workflows.analysis.charges import Charges, same_setting

_LARGEST_CHARGE = 1e6

logger = logging.getLogger(__name__)


def load_charges(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    column: str | None = None,
    beta: float | None = None,
    lattice: tuple[int, ...] | None = None,
    spacing_fm: float | None = None,
    spacing_error_fm: float = 0.0,
    *,
    where: Mapping[str, str | float] | None = None,
    header: Sequence[str] | None = None,
    skip: int = 0,
    flow_time: float | None = None,
) -> Charges:
    """Reads a run folder, a table or generated samples.

    Args:
        path: The folder or file, or several run folders of one ensemble.
        column: Which column of a table is the charge, where that is ambiguous.
        beta: For data that does not record it. Contradicting the data is an error.
        lattice: Likewise.
        spacing_fm: Replaces any spacing that the data records.
        spacing_error_fm: The error of that spacing.
        where: Which rows of a table to keep; see `io.read_table`.
        header: Names for a table's columns; likewise.
        skip: How many measurements to drop at the start of each chain.
        flow_time: At which to take the charges, if not the last.
    """
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    path = paths[0]
    if path.is_dir() or len(paths) > 1:
        for flag, value in {"column": column, "where": where, "header": header}.items():
            if value is not None:
                raise InputError(f"{path} is a run folder, and --{flag} applies to tables; leave it out")
        charges, stated_beta = _from_folders(paths, flow_time)
    else:
        table = io.read_table(path, column, where=where, header=header, flow_time=flow_time)
        charges, stated_beta = (
            _from_run_table(path, table, flow_time) if table.run else _from_table(path, table)
        )
        del table  # which may be very long
    if skip:
        charges = charges.without_first(skip)
    beta = _reconcile(path, "beta", charges.beta, beta)
    lattice = _reconcile(path, "lattice", charges.lattice, lattice)
    if io.betas_differ(stated_beta, beta):
        source = "files" if charges.run else "rows"
        raise InputError(
            f"the {source} of {path} state beta = {stated_beta:g}; correct --beta, or leave it out"
        )
    if charges.definition:
        beta = su3_beta(beta, charges.definition.colors)
    if spacing_fm is None:
        spacing_fm = charges.spacing_fm
        if charges.provenance and charges.provenance.training.spacing_error_fm:
            spacing_error_fm = spacing_error_fm or charges.provenance.training.spacing_error_fm
    if spacing_error_fm and spacing_fm is None:
        raise InputError("--spacing_error_fm is the error of --spacing_fm; give both or neither")
    scale = stats.choose_scale(beta, spacing_fm, spacing_error_fm)
    return _with_checked_beta(
        dataclasses.replace(charges, beta=beta, lattice=lattice, spacing_fm=spacing_fm, scale=scale)
    )


def _from_folders(paths: Sequence[Path], flow_time: float | None) -> tuple[Charges, float | None]:
    runs, missing = [], []
    for path in paths:
        if path.is_file():
            raise InputError(f"{path} is a file, and only run folders can be taken together; give it alone")
        run, lacking = io.read_measurements(path)
        runs.append(run)
        missing += lacking
    run, repeats = united(runs, flow_time)
    charges, stated_beta = _from_run(paths[0], run, flow_time)
    notices = [*charges.notices, *_missing_data_notices(missing)]
    if repeats:
        message = f"{repeats[0]} {len(repeats)} such chain(s) were left out; give each run its own --seed."
        logger.warning("%s", message)  # not every command shows the notices
        notices.append(stats.Notice("repeated_stream", message))
    return dataclasses.replace(charges, notices=tuple(notices), further_paths=tuple(paths[1:])), stated_beta


def _from_run(path: Path, run: io.Run, flow_time: float | None) -> tuple[Charges, float | None]:
    """The charges with what the run records, and the β that its files state."""
    time = run.time_index(flow_time)
    with _about_charges(path, run.charge[:, -1]):
        rows, timeline, notices = (
            _arrange_without_copies(run)
            if run.command == "measure"
            else stats.arrange(run.charge[:, -1], run.chain, run.number)
        )
    charges = Charges(
        path=path,
        charge=np.asarray(run.charge[rows, time], float),
        timeline=timeline,
        lattice=run.lattice,
        beta=run.beta,
        spacing_fm=run.spacing_fm,
        scale=None,
        flow_time=float(run.flow_times[time]),
        notices=tuple(notices),
        provenance=None,
        run=run,
        rows=rows,
    )
    return charges, run.stated_beta


def _from_run_table(
    path: Path, table: io.ChargeTable, flow_time: float | None
) -> tuple[Charges, float | None]:
    """A run's table may have been edited, and so gets the checks of any other."""
    assert table.run is not None
    table_checks.refuse_placeholders(path, table)
    charges, stated_beta = _from_run(path, table.run, flow_time)
    kept, _, copies = table_checks.without_copies(
        io.ChargeTable(charges.charge), np.arange(len(charges.charge)), charges.timeline
    )
    charges = charges.select(np.isin(np.arange(len(charges.charge)), kept))
    return dataclasses.replace(charges, notices=(*charges.notices, *_remarks(table), *copies)), stated_beta


def _remarks(table: io.ChargeTable) -> list[stats.Notice]:
    return [
        stats.Notice(code, text, UNSETTLED if code == "not_thermalised" else None)
        for code, text in table.remarks.items()
    ]


def _from_table(path: Path, table: io.ChargeTable) -> tuple[Charges, float | None]:
    """The charges with what the table or its provenance records, and the β that its rows state."""
    provenance = io.read_provenance(path, table.comments)
    if provenance and provenance.sector is not None:
        raise InputError(
            f"{path} was sampled with --charge={provenance.sector}, so its charges say nothing about χ; "
            "sample again without that flag"
        )
    if provenance is None:
        table_checks.refuse_placeholders(path, table)
    with _about_charges(path, table.charge):
        rows, timeline, notices = stats.arrange(table.charge, table.chain, table.number)
    notices += _remarks(table)
    missing = missing_samples(path, provenance, len(table.charge))
    for entry in missing:
        logger.warning("%s.", entry.description)  # not every command shows the notices
    notices += _missing_data_notices(missing)
    table = dataclasses.replace(table, chain=None, number=None)  # frees their memory
    if provenance is None:
        rows, timeline, copies = table_checks.without_copies(table, rows, timeline)
        notices += copies
    training = provenance.training if provenance else None
    charges = Charges(
        path=path,
        charge=table.charge[rows],
        timeline=timeline,
        lattice=training.lattice if training else table.lattice,
        beta=training.beta if training else None,
        spacing_fm=training.spacing_fm if training else None,
        scale=None,
        flow_time=training.flow_time if training else table.flow_time,
        notices=tuple(notices),
        provenance=provenance,
        run=None,
        rows=rows,
        evidence=table_checks.evidence(table, rows, timeline),
    )
    return charges, table.stated_beta


@contextlib.contextmanager
def _about_charges(path: Path, charge: np.ndarray) -> Iterator[None]:
    """Refuses absurd charges, and puts the path before any refusal in the block."""
    try:
        if not np.all(np.abs(charge) < _LARGEST_CHARGE):
            raise InputError(f"{np.abs(charge).max():g} is no topological charge; check the data")
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _missing_data_notices(missing: Sequence[io.MissingData]) -> list[stats.Notice]:
    if not missing:
        return []
    message = " ".join(f"{entry.description}." for entry in missing)
    return [stats.Notice("missing_data", message)]


def _with_checked_beta(charges: Charges) -> Charges:
    """Takes the scale from t0, or else none, where the measurements contradict β."""
    if charges.beta is None:
        return charges
    if charges.run is not None:
        found = checked_coupling.in_run(charges.run, charges.beta, charges.rows, charges.timeline)
    else:
        found = checked_coupling.in_table(charges.evidence, charges.beta, charges.lattice, charges.flow_time)
    if found is None:
        return charges
    notice = checked_coupling.wrong_beta_notice(found, charges.spacing_fm is not None)
    charges = dataclasses.replace(charges, beta=None, notices=(*charges.notices, notice))
    if charges.spacing_fm is not None:
        return charges
    spacing_fm = found.scale.spacing_fm.value if found.scale else None
    return dataclasses.replace(charges, scale=found.scale, spacing_fm=spacing_fm)


def _arrange_without_copies(run: io.Run) -> tuple[np.ndarray, stats.Timeline, list[stats.Notice]]:
    """As `stats.arrange`, but a field that was measured under several names or formats counts once."""
    # In these units neither rounding a field to single precision nor other flow steps move anything by 1.
    marks = np.column_stack([run.plaquette * 3e5, run.energy[:, 0] * 1e5, run.charge[:, [0, -1]] * [2e3, 2]])
    pairs = scipy.spatial.KDTree(marks).query_pairs(1, np.inf, output_type="ndarray")
    kept = np.setdiff1d(np.arange(len(run)), pairs[:, 1])
    rows, timeline, notices = stats.arrange(run.charge[kept, -1], run.chain[kept], run.number[kept])
    if len(pairs):
        original, copy = map(run.name_of, min(pairs.tolist()))
        message = (
            f"{len(run) - len(kept)} file(s) repeat a field and were left out; {copy} repeats {original}."
        )
        notices.append(stats.Notice("duplicates", message))
    return kept[rows], timeline, notices


def _reconcile[T](path: Path, flag: str, recorded: T | None, given: T | None) -> T | None:
    if recorded is not None and given is not None and not same_setting(recorded, given):
        shown = lattice_text(recorded) if isinstance(recorded, tuple) else recorded
        raise InputError(f"{path} records {flag} {shown}, which --{flag} contradicts; leave the flag out")
    return given if recorded is None else recorded

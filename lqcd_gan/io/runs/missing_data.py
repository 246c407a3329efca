"""Finds what a run folder or a file of samples lacks, from the traces that remain in it."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.io.provenance import Provenance
from lqcd_gan.io.runs import run_folder
from lqcd_gan.io.runs.chain_state import CHECKPOINT_FILE
from lqcd_gan.io.runs.run_folder import Run

_MOST_NAMED = 8

logger = logging.getLogger(__name__)


class MissingData(NamedTuple):
    """Measurements that a run does not hold.

    Attributes:
        description: What is missing and how to get it, beginning with a path.
        lost: False if the run has merely not come that far.
    """

    description: str
    lost: bool


def find_missing(run: Run) -> list[MissingData]:
    """The chains and the last measurements that `read_run` did not find. The run may be being written."""
    found = [
        MissingData(f"{stream} has lost its last measurements; restore them from a copy", True)
        for stream, rows in run.stream_lengths().items()
        # The second count serves a writer that has gone on since the run was read.
        if (shown := _rows_shown(stream, run)) > rows and shown > _count_rows(stream)
    ]
    if run.command == "generate":
        planned = run.chains
        absent = np.setdiff1d(np.arange(planned), run.chain).tolist()
        listed = ", ".join(map(str, absent[:_MOST_NAMED])) + ", ..." * (len(absent) > _MOST_NAMED)
        which = f" of chain {listed} ({len(absent)} of its {planned} chains)"
        incomplete = bool(absent)
    else:
        which, incomplete = "", not len(run)
    if incomplete and storage.is_unfinished(run.path):
        cure = f"unless it is still running, repeat its {run.command} command"
        found.append(MissingData(f"{run.path} is unfinished, and has no measurements{which}; {cure}", False))
    elif incomplete:
        cure = f"restore them from a copy, or repeat its {run.command} command"
        found.append(MissingData(f"{run.path} is missing the measurements{which}; {cure}", True))
    return found


def read_measurements(path: Path) -> tuple[Run, list[MissingData]]:
    """Reads a run that must hold some measurements, and warns of those that it lacks."""
    run = run_folder.read_run(path)
    missing = find_missing(run)
    if not len(run):
        lost = [entry.description for entry in missing if entry.lost]
        raise InputError(
            lost[0] if lost else f"{path} holds no measurements yet; let {run.command} run for longer"
        )
    for entry in missing:
        logger.warning("%s.", entry.description)
    return run, missing


def missing_samples(path: Path, provenance: Provenance | None, count: int) -> list[MissingData]:
    """Says if a table of `count` charges was generated with another number of them."""
    if provenance is None or provenance.count == count:
        return []
    description = (
        f"{path} holds {count} of the {provenance.count} charges that were generated; "
        "if that is not intended, run `lqcd-gan sample` again"
    )
    return [MissingData(description, True)]


def _rows_shown(stream: Path, run: Run) -> int:
    """The fewest rows that the stream's other files imply. Each such file is written after those rows."""
    rows = max(map(run_folder.first_row, run_folder.block_paths(stream, "fields")), default=0)
    record = run_folder.read_thermalization(stream)
    if record and (stream / CHECKPOINT_FILE).exists():
        with storage.read_hdf5(stream / CHECKPOINT_FILE, run_folder.FORMAT, run_folder.VERSION) as file:
            sweeps = int(file["hot_sweep"][0]) - (len(record.hot) - 1)
        rows = max(rows, -(-sweeps // run.sweeps))
    return rows


def _count_rows(stream: Path) -> int:
    return sum(len(block["chain"]) for block in run_folder.read_blocks(stream))

"""Says what a file or folder holds, having read and verified all of it."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np

from lqcd_gan import io, stats
from lqcd_gan.errors import InputError
from lqcd_gan.io import models, storage
from lqcd_gan.io.runs import chain_state, run_folder, stage_times
from lqcd_gan.io.runs.missing_data import missing_samples
from lqcd_gan.settings import STARTS
from lqcd_gan.workflows.analysis import table_checks
from lqcd_gan.workflows.analysis.ensemble_checks import thermalization_notices
from lqcd_gan.workflows.analysis.model_summary import summarize_model
from lqcd_gan.workflows.runtime.progress import progress_bar

Facts = dict[str, Any]
_SITES_IN_MEMORY = 2**24


def inspect(
    path: Path, lattice: tuple[int, ...] | None = None, column: str | None = None, **table_options: Any
) -> Facts:
    """Verifies a gauge file, run, study, model, table or file of samples.

    Args:
        path: The file or folder.
        lattice: Extents (t, x, y, z), for a gauge file that does not give them.
        column: The charge's column, for a table in which it is ambiguous.
        **table_options: `where` and `header` of `io.read_table`.

    Returns:
        Plain values by name, beginning with `kind`. None stands for what the data does not say.

    Raises:
        InputError: It is damaged, or none of those things.
    """
    if io.is_run(path):
        return _inspect_run(path)
    if io.is_model(path):
        return _inspect_model(path)
    if path.is_dir():
        raise InputError(f"{path} holds no run and no model; give the files in it, or another folder")
    if not path.exists():
        raise InputError(f"{path} does not exist; give a file, a run folder or a model")
    if lattice is not None or io.is_gauge_file(path):
        return _inspect_gauge_file(path, lattice)
    stored_format = storage.stored_format(path)
    if stored_format == models.FORMAT:
        return _inspect_model(path)
    if stored_format == run_folder.FORMAT:
        raise InputError(f"{path} is one part of a run; give the run's folder")
    return _inspect_table(path, io.read_table(path, column, **table_options))


def gauge_facts(header: io.GaugeHeader) -> Facts:
    """What a gauge file's header says."""
    return {
        "kind": "gauge field",
        "format": header.format,
        "lattice": header.shape,
        "colors": header.colors,
        "precision": header.precision,
        "byte_order": "big-endian" if header.stored_dtype.str[0] == ">" else "little-endian",
        "rows_stored": header.rows,
        "number": header.number,
        "beta": header.beta,
        "beta_of_unknown_action": None if header.wilson_action else header.stated_beta,
        "checksum": " ".join(f"{word:08x}" for word in header.checksum) or None,
    }


def _inspect_gauge_file(path: Path, lattice: tuple[int, ...] | None) -> Facts:
    header, _, plaquette, link_trace = io.read_gauge_file(path, lattice=lattice)
    stated = {"checksum": header.checksum, "plaquette": header.plaquette, "link trace": header.link_trace}
    verified = ["size", *(name for name, value in stated.items() if value), f"links in SU({header.colors})"]
    return gauge_facts(header) | {"plaquette": plaquette, "link_trace": link_trace, "verified": verified}


def _inspect_run(path: Path) -> Facts:
    run = io.read_run(path)
    missing = io.find_missing(run)
    if lost := [entry.description for entry in missing if entry.lost]:
        raise InputError(". ".join(lost))
    _verify_stored_fields(run)
    facts = {
        "kind": "run" if run.path == path else "study",
        "command": run.command,
        "lattice": run.lattice,
        "colors": run.colors,
        "beta": run.beta,
        "spacing_fm": run.spacing_fm,
        "precision": run.precision,
        "seed": run.seed,
        "n": len(run),
        "chains": len(np.unique(run.chain)),
        "flow": run.flow,
        "charge_definition": run.charge_definition,
        "energy_definition": run.energy_definition,
        "flow_time": float(run.flow_times[-1]),
        "saved": ["flow histories", *run.saved],
        "megabytes": round(sum(file.stat().st_size for file in path.rglob("[!.]*.*")) / 1e6, 1),
        "flags": run.flags,
        "versions": run.versions,
        "verified": ["checksums"],
        "warnings": [
            *(stats.Notice("missing_data", f"{entry.description}.") for entry in missing),
            *_lost_checkpoints(run),
            *thermalization_notices(run),
        ],
    }
    if run.path != path:
        facts["models"] = _verify_stages(path)
    return facts


def _lost_checkpoints(run: io.Run) -> list[stats.Notice]:
    """No result depends on a checkpoint, so its loss leaves a run intact."""
    streams = [stream for stream in run.stream_lengths() if run_folder.read_thermalization(stream)]
    lost = [path for stream in streams if not (path := stream / chain_state.CHECKPOINT_FILE).exists()]
    cost = "so extending the run repeats that chain's sweeps"
    return [
        stats.Notice("lost_checkpoint", f"{path} is missing, {cost}.")
        for path in lost
        if run.command == "generate"
    ]


def _verify_stages(study: Path) -> Facts:
    """Verifies a study's models and further runs, and returns the kind of each model."""
    for name in stage_times.seconds_per_unit(study):
        if not (io.is_run(study / name) or io.is_model(study / name)):
            raise InputError(f"{study} has lost its stage {name}; restore it from a copy, or run study again")
    folders = sorted(study.iterdir())
    for folder in filter(io.is_run, folders):
        if folder.name != run_folder.STUDY_SUBFOLDER:
            _inspect_run(folder)
    return {folder.name: _inspect_model(folder)["kind"] for folder in filter(io.is_model, folders)}


def _verify_stored_fields(run: io.Run) -> None:
    """Reads what `read_run` leaves on the disk; each reader verifies its own checksums."""
    if lost := run.chains_without_thermalization():
        raise InputError(f"{run.path}: chain {lost[0]} has lost {run_folder.THERMALIZATION_FILE}; restore it")
    for checkpoint in run.path.glob(f"*/{chain_state.CHECKPOINT_FILE}"):
        chain_state.read_checkpoint(checkpoint.parent)
    if run.command == "generate" and run.start not in STARTS and len(run):
        io.read_gauge(run.path / run_folder.START_FILE)
    step = 1 if "links" in run.saved else min(1 + _SITES_IN_MEMORY // math.prod(run.lattice), 1024)
    with progress_bar("Verifying", len(run), unit="config") as bar:
        for start in range(0, len(run), step):
            rows = slice(start, start + step)
            for name in sorted(set(run.saved) - {"links"}):
                run.values(name, rows)
            if "links" in run.saved:
                io.read_gauge(run.links_file(start), lattice=run.lattice)
            bar.update(len(run.chain[rows]))


def _inspect_model(path: Path) -> Facts:
    names = (models.CHECKPOINT_NAME, models.MODEL_NAME)
    files = [path / name for name in names if (path / name).exists()] if path.is_dir() else [path]
    *_, latest = (io.read_model(file).info for file in files)
    return {
        "kind": "unfinished model" if latest.generator is None else "model",
        "lattice": latest.training.lattice,
        "beta": latest.training.beta,
        **summarize_model(latest)[1],
        "verified": ["checksums"],
    }


def _inspect_table(path: Path, table: io.ChargeTable) -> Facts:
    provenance = io.read_provenance(path, table.comments)
    facts: Facts = {
        "kind": "table of charges" if provenance is None else "generated charges",
        "n": len(table.charge),
        "chains": 1 if table.chain is None else len(np.unique(table.chain)),
        "numbers": None if table.number is None else f"{table.number.min()} to {table.number.max()}",
        "flow_time": table.flow_time,
        "smallest": float(table.charge.min()),
        "largest": float(table.charge.max()),
    }
    if provenance is None:
        table_checks.refuse_placeholders(path, table)
        copies = table_checks.without_copies(table, *stats.arrange(table.charge, table.chain)[:2])[2]
        facts["warnings"] = [*itertools.starmap(stats.Notice, table.remarks.items()), *copies]
    else:
        training = provenance.training
        facts |= {"training_n": training.size, "lattice": training.lattice, "beta": training.beta}
        if missing := missing_samples(path, provenance, len(table.charge)):
            raise InputError(missing[0].description)
        if provenance.target == "density":
            for row in range(provenance.count):
                io.read_densities(path, slice(row, row + 1))
            facts |= {"kind": "generated fields", "sector": provenance.sector}
    return facts | {"verified": ["finite values"]}

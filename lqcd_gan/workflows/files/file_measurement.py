"""Measures other codes' gauge files into a run folder."""

import collections
import dataclasses
import hashlib
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from lqcd_gan import gauge, io, stats
from lqcd_gan.definitions import lattice_text
from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.io.runs import run_folder, run_writer
from lqcd_gan.settings import Settings
from lqcd_gan.stats.scale import coupling
from lqcd_gan.workflows.files import file_batches, remeasuring
from lqcd_gan.workflows.files.file_batches import PendingFile
from lqcd_gan.workflows.files.file_order import label_files
from lqcd_gan.workflows.runtime import cluster, teams
from lqcd_gan.workflows.runtime.resuming import begin_or_resume, stored_settings
from lqcd_gan.workflows.simulation import measurement, own_scale, resources

_STREAM = "files"
_PLAQUETTES_CHECKED = 3  # their median counts, so that one field from before equilibrium does not
_FINGERPRINT_BYTES = 2**20  # the header and thousands of links; reading no more keeps resuming quick

logger = logging.getLogger(__name__)


class _File(NamedTuple):
    path: Path
    header: io.GaugeHeader
    fingerprint: bytes


def measure(
    paths: Sequence[Path],
    given: Mapping[str, Any],
    out: Path,
    number_field: int | None = None,
    split: int = 1,
) -> tuple[io.Run | None, list[str]]:
    """Measures those of the files that the run in `out` does not hold yet.

    In a job of several processes, all of them call it, and they share the files.

    Args:
        paths: Gauge files of one ensemble, folders of them, or one run folder that has saved its links.
        given: Fields of `Settings`. The others come from the run in `out`, or else from the files.
        out: The run folder.
        number_field: See `label_files`.
        split: Over how many devices each field is split, along time.

    Returns:
        The run, or None if no file had a readable header; and one line for each file left unmeasured.
    """
    files: list[_File] = []
    failures: list[str] = []
    with cluster.together():
        source = remeasuring.source_run(paths)
        labels = remeasuring.labels_by_file(source) if source else None
        lattice = None if source else given.get("lattice")
        for path in labels or _expand_folders(paths, failures):
            try:
                files.append(_File(path, io.read_gauge_header(path, lattice=lattice), _fingerprint(path)))
            except InputError as error:
                failures.append(str(error))
    identities = [(file.path.name, file.fingerprint) for file in files]
    cluster.require_same_job((identities, given, number_field, split))
    if not files:
        return None, failures

    with cluster.together():
        stored = stored_settings(out, "measure")
        if source:
            asked = remeasuring.settings_for(source, stored, given, out)
        else:
            asked = _plan([file.header for file in files], given, stored, out)
        settings = measurement.completed(asked)
        team = teams.own_team(split, settings.lattice[0])
        resources.require_memory(settings, team, len(files))
    misfits = {file.path: line for file in files if (line := _misfit(file, settings))}
    failures += misfits.values()
    files = [file for file in files if file.path not in misfits]
    if not files:
        return None, failures
    if settings.stated_beta and not settings.beta:
        logger.info(
            "The files state beta = %g but not the action; if it is Wilson's, give --beta.",
            settings.stated_beta,
        )
    lock = storage.writer_lock(out, run_folder.SETTINGS_FILE)
    with cluster.held_by_leader(lock), jax.enable_x64(settings.precision == "double"):
        if stored is None and measurement.needs_scale(asked):
            with cluster.together():
                unreadable: dict[Path, str] = {}
                usual_time = _usual_time(lambda: _sample(files, settings, team, unreadable), settings)
            if usual_time is None:
                return None, [*failures, *unreadable.values()]
            settings = measurement.completed(asked, usual_time)
        settings = begin_or_resume(out, settings)
        pending = _enrol(files, out / _STREAM, labels, number_field, failures)
        with cluster.together():
            if source and cluster.is_leader():
                remeasuring.copy_thermalization(source, out)
        if pending:
            logger.info("Measuring: %s", settings.typed(("lattice", "flow_time", "precision")))
            resources.announce_disk(out, settings, len(pending))
            failures += file_batches.measure_files(pending, out / _STREAM, settings, team)
    return io.read_run(out), failures


def _expand_folders(paths: Sequence[Path], failures: list[str]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        inside = sorted(entry for entry in path.iterdir() if entry.is_file() and entry.name[0] != ".")
        # A file that is empty or unreadable may be a broken gauge file, and so is kept to be reported.
        others = [
            entry
            for entry in inside
            if entry.stat().st_size and os.access(entry, os.R_OK) and not io.is_gauge_file(entry)
        ]
        if len(others) == len(inside):
            failures.append(f"{path} holds no gauge files; name the files, or the folder that they are in")
        elif others:
            logger.warning(
                "Left out as no gauge files: %d in %s, such as %s.", len(others), path, others[0].name
            )
        yield from sorted(set(inside) - set(others))


def _fingerprint(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(_FINGERPRINT_BYTES)).hexdigest().encode()


def _plan(
    headers: list[io.GaugeHeader], given: Mapping[str, Any], stored: Settings | None, out: Path
) -> Settings:
    """The settings of the ensemble: from the flags, else from the run so far, else from most of the files."""
    if stored and stored.seed is not None:
        raise InputError(f"{out} measures a run again, and takes no other files; use another --out")
    shape, colors = (
        (stored.lattice, stored.colors)
        if stored
        else _most_common((header.shape, header.colors) for header in headers)
    )
    fitting = [header for header in headers if header.shape == shape]
    beta, stated_beta = (_most_common(getattr(x, name) for x in fitting) for name in ("beta", "stated_beta"))
    known = stored or Settings(command="measure", lattice=shape, colors=colors, beta=beta)
    return dataclasses.replace(known, stated_beta=known.stated_beta or stated_beta, **given)


def _usual_time(fields_fn: Callable[[], Iterator[jax.Array]], settings: Settings) -> float | None:
    """The default flow time: by a formula that fits the fields, or else from their t0. None without any."""
    beta = settings.su3_beta
    if beta and not settings.spacing_fm:
        plaquettes = list(map(gauge.plaquette, itertools.islice(fields_fn(), _PLAQUETTES_CHECKED)))
        if not plaquettes:
            return None
        if reason := coupling.plaquette_contradiction(
            beta, np.median(plaquettes, keepdims=True), settings.lattice
        ):
            logger.warning("%s That β does not set the flow time.", reason)
            beta = None
    if by_formula := stats.default_flow_time(beta, settings.spacing_fm):
        return by_formula
    own = own_scale.of_fields(fields_fn(), settings.lattice)
    return own and own_scale.bounded(own, beta)


def _sample(
    files: list[_File], settings: Settings, team: teams.Team, unreadable: dict[Path, str]
) -> Iterator[jax.Array]:
    """The readable fields, shuffled, so that the first few are not all from a chain's start."""
    for file in sorted(files, key=lambda file: file.fingerprint):
        try:
            yield gauge.reunitarize(team.place(file_batches.read_links(file.path, settings)))
        except InputError as error:
            unreadable[file.path] = str(error)


def _most_common(values: Iterable[Any]) -> Any:
    counts = collections.Counter(value for value in values if value is not None)
    return counts.most_common(1)[0][0] if counts else None


def _misfit(file: _File, settings: Settings) -> str | None:
    """Why a file belongs to another ensemble, if it does."""
    header, beta = file.header, settings.beta or settings.stated_beta
    if (header.shape, header.colors) != (settings.lattice, settings.colors):
        ours = f"SU({settings.colors}) on {lattice_text(settings.lattice)}"
        cause = f"it holds SU({header.colors}) on {header.lattice} and the run {ours}"
    elif io.betas_differ(header.stated_beta, beta):
        cause = f"it states beta = {header.stated_beta:g} and the run has {beta:g}"
    else:
        return None
    return f"{file.path}: {cause}; measure each ensemble with its own flags and --out"


def _enrol(
    files: list[_File],
    stream: Path,
    run_labels: Mapping[Path, tuple[int, int]] | None,
    number_field: int | None,
    failures: list[str],
) -> list[PendingFile]:
    """Returns the files still to measure, in the order of chain and number.

    A file is known by name and content, so that its folder may move. New files can show what the digits in
    the old names meant, so the stored labels are brought up to date as well. The files of a run of ours
    have their chains and numbers in `run_labels`.
    """
    with cluster.together():
        stored = [
            (Path(os.fsdecode(source)), bytes(fingerprint), (int(chain), int(number)))
            for block in run_folder.read_blocks(stream)
            for source, fingerprint, chain, number in zip(
                *(block[name] for name in ("source", "fingerprint", "chain", "number")), strict=True
            )
        ]
    known = {(path.name, fingerprint): (path, label) for path, fingerprint, label in stored}
    measured_paths = {path for path, _, _ in stored}
    new = {}
    for file in files:
        identity, path = (file.path.name, file.fingerprint), _absolute(file.path)
        if identity in known:
            known[identity] = (path, known[identity][1])
        elif path in measured_paths:
            failures.append(
                f"{file.path}: it has changed since it was measured; rename it or use a new --out"
            )
        else:
            new[identity] = file

    paths = [path for path, _ in known.values()] + [_absolute(file.path) for file in new.values()]
    labels = [label for _, label in known.values()]
    if run_labels:
        labels += [run_labels[file.path] for file in new.values()]
        if not known.keys() <= {(file.path.name, file.fingerprint) for file in files}:
            raise InputError(f"{stream.parent} holds fields that this run does not have; use another --out")
    else:
        stated = [number for _, number in labels] + [file.header.number for file in new.values()]
        labels = label_files(paths, stated, number_field)
    sources = [os.fsencode(path) for path in paths]
    with cluster.together():
        if known and cluster.is_leader():
            chain, number = np.array(labels[: len(known)]).T
            source = np.array(sources[: len(known)])
            run_writer.replace_columns(stream, {"chain": chain, "number": number, "source": source})
    pending = [
        PendingFile(
            file.path, {"chain": chain, "number": number, "source": source, "fingerprint": file.fingerprint}
        )
        for (chain, number), source, file in sorted(
            zip(labels[len(known) :], sources[len(known) :], new.values(), strict=True),
            key=lambda row: row[0],
        )
    ]
    cluster.require_same_job([file.labels["fingerprint"] for file in pending])
    return pending


def _absolute(path: Path) -> Path:
    """Keeps the file's own name even if it is a link, since that name carries the number."""
    return path.parent.resolve() / path.name

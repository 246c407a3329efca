"""Measures gauge files in batches, on all devices of all processes, into one stream of a run.

The processes go in step. Each reads and measures its own files, and the leader stores all the rows.
"""

import collections
import json
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from lqcd_gan import gauge, io
from lqcd_gan.errors import InputError
from lqcd_gan.io.runs import run_writer
from lqcd_gan.settings import Settings
from lqcd_gan.workflows.runtime import cluster
from lqcd_gan.workflows.runtime.checkpoints import checkpoints
from lqcd_gan.workflows.runtime.progress import progress_bar
from lqcd_gan.workflows.runtime.teams import Team
from lqcd_gan.workflows.simulation import measurement, resources

_Results = dict[int, dict[str, np.ndarray]]  # what `measurement.measure` gives, by the file's index


class PendingFile(NamedTuple):
    """A file to measure, and its row's chain, number, source and fingerprint."""

    path: Path
    labels: Mapping[str, Any]


def read_links(path: Path, settings: Settings) -> np.ndarray:
    """The verified links of a file, in the run's precision."""
    links = io.read_gauge(path, lattice=settings.lattice, colors=settings.colors)
    return links.astype(settings.link_dtype, copy=False)


def measure_files(files: Sequence[PendingFile], stream: Path, settings: Settings, team: Team) -> list[str]:
    """Appends the files' measurements to `stream`, and returns a line for each that could not be read."""
    share = range(team.number, len(files), team.teams)
    team = team._replace(devices=team.devices[: len(share) or 1])
    slots = team.batch_size(len(share) or 1, resources.chains_per_device(settings, team.devices.shape[1]))
    (steps,) = cluster.agree([len(share[::slots])])
    with cluster.together():
        writer = run_writer.StreamWriter(stream, settings)
    rows, failures = len(writer), list[str]()
    with (
        checkpoints(writer.flush, cluster.agree) as safe_point,
        progress_bar("Measuring", rows + len(files), rows, "file") as bar,
    ):
        for step in range(steps):
            own = share[step * slots : (step + 1) * slots]
            fields, complaints = _read({index: files[index].path for index in own}, settings)
            failures += filter(None, complaints.values())
            sound = [index for index, complaint in complaints.items() if not complaint]
            if sound:
                results = _measure(fields, [index for index in own if index in sound], slots, settings, team)
                with cluster.together():  # links are too large to send, so each team writes its own
                    for index in results if "links" in settings.saved else ():
                        row, number = rows + sound.index(index), files[index].labels["number"]
                        measurement.store_links(stream, row, results[index].pop("links"), settings, number)
                results = _from_all(results)
                for index in sound if cluster.is_leader() else ():
                    measurement.store(writer, results[index], settings, **files[index].labels)
                rows += len(sound)
            bar.update(len(complaints))
            safe_point()
    return failures


def _read(paths: Mapping[int, Path], settings: Settings) -> tuple[dict[int, np.ndarray], dict[int, str]]:
    """This process's fields; and for the files of all processes, in order, why each is unreadable, or ""."""
    fields, complaints = {}, dict.fromkeys(paths, "")
    for index, path in paths.items():
        try:
            fields[index] = read_links(path, settings)
        except InputError as error:
            complaints[index] = str(error)
    messages = cluster.from_all(json.dumps(list(complaints.items())).encode())
    # Of the processes that share a field, one may fail alone. Its complaint sorts last, and so counts.
    return fields, dict(sorted(pair for message in messages for pair in json.loads(message)))


def _measure(
    fields: dict[int, np.ndarray], indices: Sequence[int], slots: int, settings: Settings, team: Team
) -> _Results:
    """Measures these of the fields, and empties `fields`. Only the team's writer gets the results."""
    # A team with nothing to do measures unit links, or it would wait longer than a barrier allows.
    unit = np.eye(settings.colors, dtype=settings.link_dtype)
    padding = [np.broadcast_to(unit, (4, *settings.lattice, *unit.shape))] * (slots - len(indices))
    batch = team.stack([fields[index] for index in indices] + padding)
    fields.clear()
    batch = jax.vmap(gauge.reunitarize)(batch)
    values = measurement.measure_batch(batch, settings)
    return dict(zip(indices, values, strict=False)) if team.writes else {}


def _from_all(results: _Results) -> _Results:
    """The results of all processes."""
    arrays = {f"{index} {name}": array for index, values in results.items() for name, array in values.items()}
    message = BytesIO()
    np.savez(message, allow_pickle=False, **arrays)
    gathered: _Results = collections.defaultdict(dict)
    for each in cluster.from_all(message.getvalue()):
        for key, array in np.load(BytesIO(each)).items():
            index, name = key.split()
            gathered[int(index)][name] = array
    return gathered

"""What `measure` takes over from a run whose saved links it measures again."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lqcd_gan import io
from lqcd_gan.errors import InputError
from lqcd_gan.io.runs import run_writer
from lqcd_gan.settings import Settings
from lqcd_gan.workflows.simulation.markov_chain import stream_of

# The seed and the start say which chains these are, so that no analysis counts them twice.
_ENSEMBLE = ("lattice", "colors", "beta", "stated_beta", "seed", "start")
_MEASUREMENT = (
    "spacing_fm",
    "precision",
    "flow",
    "charge_definition",
    "energy_definition",
    "flow_time",
    "flow_intervals",
)


def source_run(paths: Sequence[Path]) -> io.Run | None:
    """The run that `paths` name, or None if they are gauge files."""
    if not any(map(io.is_run, paths)):
        return None
    if len(paths) > 1:
        raise InputError("a run folder must be measured by itself; `analyze` can then take several together")
    return io.read_measurements(paths[0])[0]


def labels_by_file(run: io.Run) -> dict[Path, tuple[int, int]]:
    """The chain and the number of each saved field."""
    return {run.links_file(row): (int(run.chain[row]), int(run.number[row])) for row in range(len(run))}


def settings_for(source: io.Run, stored: Settings | None, given: Mapping[str, Any], out: Path) -> Settings:
    """The `given` fields, and for the others those of the run in `out`, or else those of `source`."""
    if out.resolve() == source.path.resolve():
        raise InputError(f"{out} is the run that is being measured; use another --out")
    if stored and any(getattr(stored, name) != getattr(source, name) for name in _ENSEMBLE if name != "beta"):
        raise InputError(f"{out} holds other fields than those of {source.path}; use another --out")
    if given.get("lattice", source.lattice) != source.lattice or io.betas_differ(
        given.get("beta"), source.beta
    ):
        raise InputError(f"{source.path} has {source.typed(['lattice', 'beta'])}; leave those flags out")
    names = *_ENSEMBLE, *_MEASUREMENT, *["step_size"] * (given.get("flow", source.flow) == source.flow)
    inherited = Settings(command="measure", **{name: getattr(source, name) for name in names})
    return dataclasses.replace(stored or inherited, **given)


def copy_thermalization(source: io.Run, out: Path) -> None:
    """A doubt about the chains' equilibrium holds however their fields are measured."""
    for record in source.thermalization_records():
        run_writer.write_thermalization(stream_of(out, record.chain), record)

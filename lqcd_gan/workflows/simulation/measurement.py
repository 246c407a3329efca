"""What `generate` and `measure` share: the settings of a measurement, and making one."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from lqcd_gan import definitions, gauge, io, stats
from lqcd_gan.errors import InputError
from lqcd_gan.io.runs import run_folder, run_writer
from lqcd_gan.observables import OBSERVABLES
from lqcd_gan.settings import Settings
from lqcd_gan.stats.scale.spacing import FLOW_TIME
from lqcd_gan.workflows.runtime.teams import to_host
from lqcd_gan.workflows.simulation import defaults

_MAX_FLOW_TIME = 1e4
_MAX_FLOW_INTERVALS = 1000


def flow_times(flow_time: float, step_size: float | None, intervals: int) -> np.ndarray:
    """The times of a flow history. With a fixed step they fall on whole steps, and so leave it unchanged."""
    if flow_time > _MAX_FLOW_TIME:
        raise InputError(
            f"a flow time of {flow_time:g} is too long; use a --flow_time of at most {_MAX_FLOW_TIME:g}"
        )
    if flow_time == 0:
        return np.zeros(1)
    if step_size is None:
        return np.linspace(0, flow_time, intervals + 1)
    steps = max(1, math.ceil(round(flow_time / step_size, 6)))
    return np.append(step_size * np.arange(0, steps, max(1, steps // intervals)), flow_time)


def needs_scale(settings: Settings) -> bool:
    """Whether settings that are yet to be `completed` have a default that depends on the lattice spacing."""
    return settings.flow_time is None or "loops" in settings.save


def formula_time(settings: Settings) -> float | None:
    """The default flow time, if β or --spacing_fm gives the scale."""
    return stats.default_flow_time(settings.su3_beta, settings.spacing_fm)


def completed(settings: Settings, usual_time: float | None = None) -> Settings:
    """Checks the flags of the measurement, and fills in all that follows from them.

    Args:
        settings: As they were asked for.
        usual_time: The ensemble's default flow time, if `formula_time` does not give it.
    """
    try:
        step_size = gauge.fixed_step_size(settings.flow, settings.step_size)
    except InputError as error:
        raise InputError(f"--{error}") from None
    if settings.flow_intervals > _MAX_FLOW_INTERVALS:
        raise InputError(
            f"{settings.typed(['flow_intervals'])} is too many; use at most {_MAX_FLOW_INTERVALS}"
        )
    if settings.flow == "cooling" and any(extent % 2 for extent in settings.lattice):
        raise InputError("cooling goes by checkerboard and needs even extents; choose another --flow")
    usual_time = usual_time or formula_time(settings) or FLOW_TIME
    flow_time = usual_time if settings.flow_time is None else settings.flow_time
    if settings.flow not in definitions.GRADIENT_FLOWS and flow_time:  # these have no shorter last step
        flow_time = round(max(1, round(flow_time / step_size)) * step_size, 9)
    loops = "loops" in settings.save
    return dataclasses.replace(
        settings,
        flow_time=flow_time,
        flow_times=flow_times(flow_time, step_size, settings.flow_intervals),
        saved=tuple(name for name, row in OBSERVABLES.items() if row.always or name in settings.save),
        polyakov_axis=settings.lattice.index(min(settings.lattice)),
        loop_separations=gauge.loop_separations(settings.lattice) if loops else (),
        loop_max_time=defaults.loop_max_time(usual_time, settings.lattice[0]) if loops else 0,
        smearing_levels=defaults.smearing_levels(usual_time) if loops else (),
    )


def measure(links: jax.Array, settings: Settings) -> dict[str, jax.Array]:
    """All that a run keeps of one gauge field, by name. It is pure, and so can be batched."""
    history = gauge.measure_flow(
        links,
        settings.flow_times,
        settings.step_size,
        flow=settings.flow,
        charge=settings.charge_definition,
        energy=settings.energy_definition,
    )
    values = {"plaquette": gauge.plaquette(links), "energy": history.energy, "charge": history.charge}
    return values | {
        name: OBSERVABLES[name].kernel_fn(gauge, links, history, settings) for name in settings.saved
    }


def measure_batch(fields: jax.Array, settings: Settings) -> list[dict[str, np.ndarray]]:
    """`measure` for each of the fields `[slot, mu, t, ...]`, with the results on the host."""
    values = jax.tree.map(to_host, jax.vmap(functools.partial(measure, settings=settings))(fields))
    return [{name: batch[slot] for name, batch in values.items()} for slot in range(len(fields))]


def store_links(stream: Path, row: int, links: np.ndarray, settings: Settings, number: int) -> None:
    """Writes the gauge file of a row, which must happen before the row is stored."""
    path = run_folder.links_path(stream, row)
    io.write_gauge(path, links, beta=settings.beta, number=number, overwrite=True)


def store(
    writer: run_writer.StreamWriter, values: Mapping[str, Any], settings: Settings, **labels: Any
) -> None:
    """Appends what `measure` gave to a run; `labels` are the row's chain, number and source."""
    if "links" in values:
        store_links(writer.stream, len(writer), values["links"], settings, labels["number"])
    writer.append(
        run_writer.Measurement(
            plaquette=float(values["plaquette"]),
            energy=np.array(values["energy"]),
            charge=np.array(values["charge"]),
            fields={name: np.array(values[name]) for name in settings.saved if name != "links"},
            **labels,
        )
    )

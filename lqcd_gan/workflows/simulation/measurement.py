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
from lqcd_gan.workflows.runtime.teams import to_host
from lqcd_gan.workflows.simulation import defaults

_MAX_FLOW_TIME = 1e4
_MAX_FLOW_INTERVALS = 1000


@dataclasses.dataclass(frozen=True)
class MeasurementConfig:
    """How each gauge field is measured. The attributes are named as the flags are.

    Attributes:
        flow: How the field is smoothed; one of `definitions.FLOWS`.
        charge: The definition of Q.
        energy: The definition of E.
        flow_time: t/a². By default the paper's in physical units, which is 1.87 t0. A resumed run
            keeps its value.
        step_size: The fixed step; None for adaptive steps, or a smearing's usual one.
        flow_intervals: E and Q are recorded at t = 0 and after about this many equal intervals.
        save: Which of "densities", "loops" and "links" to keep. "polyakov" is kept, named or not.
        precision: "single" or "double".
        spacing_fm: The lattice spacing, if it is not to be taken from β.
    """

    flow_time: float | None = None
    step_size: float | None = None
    flow_intervals: int = 20
    save: tuple[str, ...] = ("densities",)
    precision: str = "single"
    spacing_fm: float | None = None
    flow: str = "wilson"
    charge: str = "clover"
    energy: str = "clover"

    def __post_init__(self) -> None:
        definitions.check_choice("--flow", self.flow, definitions.FLOWS)
        definitions.check_choice("--charge", self.charge, definitions.CHARGES)
        definitions.check_choice("--energy", self.energy, definitions.ENERGIES)
        for name in self.save:
            definitions.check_choice("--save", name, definitions.SAVABLE)
        try:
            gauge.fixed_step_size(self.flow, self.step_size)
        except InputError as error:
            raise InputError(f"--{error}") from None
        if self.flow_intervals > _MAX_FLOW_INTERVALS:
            raise InputError(
                f"--flow_intervals={self.flow_intervals} is too many; use at most {_MAX_FLOW_INTERVALS}"
            )

    @property
    def needs_scale(self) -> bool:
        """Whether a default depends on the lattice spacing."""
        return self.flow_time is None or "loops" in self.save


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


def run_settings(
    command: str,
    config: MeasurementConfig,
    flags: Mapping[str, Any],
    colors: int,
    stored: io.RunSettings | None,
) -> io.RunSettings:
    """Fills in the defaults. Where `formula_time` is None, a new run still needs `with_scale`.

    Args:
        command: "generate" or "measure".
        config: How each field is measured.
        flags: The command's own, with "lattice" and "beta".
        colors: The N of SU(N).
        stored: The settings of the run that is being resumed, if any.
    """
    lattice = tuple(flags["lattice"])
    if config.flow == "cooling" and any(extent % 2 for extent in lattice):
        raise InputError("cooling goes by checkerboard and needs even extents; choose another --flow")
    if stored and config.flow_time is None:
        config = dataclasses.replace(config, flow_time=stored.flags["flow_time"])
    settings = io.RunSettings(
        command=command,
        lattice=lattice,
        colors=colors,
        beta=flags["beta"],
        spacing_fm=config.spacing_fm,
        precision=config.precision,
        seed=flags.get("seed"),
        flow=config.flow,
        charge_definition=config.charge,
        energy_definition=config.energy,
        flow_times=np.zeros(1),
        saved=tuple(dict.fromkeys([*config.save, "polyakov"])),  # often the slowest mode of an ensemble
        polyakov_axis=lattice.index(min(lattice)),
        flags={**flags, **dataclasses.asdict(config)},
    )
    return with_scale(settings, config, formula_time(settings) or defaults.FLOW_TIME)


def formula_time(settings: io.RunSettings) -> float | None:
    """The default flow time, if β or --spacing_fm gives the scale."""
    return stats.default_flow_time(definitions.su3_beta(settings.beta, settings.colors), settings.spacing_fm)


def with_scale(settings: io.RunSettings, config: MeasurementConfig, usual_time: float) -> io.RunSettings:
    """Sets all that depends on the lattice spacing, given the default flow time that it implies."""
    flow_time = usual_time if config.flow_time is None else config.flow_time
    step_size = gauge.fixed_step_size(config.flow, config.step_size)
    if config.flow not in definitions.GRADIENT_FLOWS and flow_time:  # these have no shorter last step
        flow_time = round(max(1, round(flow_time / step_size)) * step_size, 9)
    settings = dataclasses.replace(
        settings,
        flow_times=flow_times(flow_time, step_size, config.flow_intervals),
        flags={**settings.flags, "flow_time": flow_time},
    )
    if "loops" not in config.save:
        return settings
    return dataclasses.replace(
        settings,
        loop_separations=gauge.loop_separations(settings.lattice),
        loop_max_time=defaults.loop_max_time(usual_time, settings.lattice[0]),
        smearing_levels=defaults.smearing_levels(usual_time),
    )


def measure(links: jax.Array, settings: io.RunSettings) -> dict[str, jax.Array]:
    """All that a run keeps of one gauge field, by name. It is pure, and so can be batched."""
    history = gauge.measure_flow(
        links,
        settings.flow_times,
        settings.flags["step_size"],
        flow=settings.flow,
        charge=settings.charge_definition,
        energy=settings.energy_definition,
    )
    extra_fns = {
        "densities": lambda: history.density,
        "links": lambda: links,
        "polyakov": lambda: gauge.polyakov_loop(links, settings.polyakov_axis),
        "loops": lambda: gauge.wilson_loops(
            links, settings.loop_separations, settings.loop_max_time, settings.smearing_levels
        ),
    }
    values = {"plaquette": gauge.plaquette(links), "energy": history.energy, "charge": history.charge}
    return values | {name: extra_fns[name]() for name in settings.saved}


def measure_batch(fields: jax.Array, settings: io.RunSettings) -> list[dict[str, np.ndarray]]:
    """`measure` for each of the fields `[slot, mu, t, ...]`, with the results on the host."""
    values = jax.tree.map(to_host, jax.vmap(functools.partial(measure, settings=settings))(fields))
    return [{name: batch[slot] for name, batch in values.items()} for slot in range(len(fields))]


def store_links(stream: Path, row: int, links: np.ndarray, settings: io.RunSettings, number: int) -> None:
    """Writes the gauge file of a row, which must happen before the row is stored."""
    path = run_folder.links_path(stream, row)
    io.write_gauge(path, links, beta=settings.beta, number=number, overwrite=True)


def store(
    writer: run_writer.StreamWriter, values: Mapping[str, Any], settings: io.RunSettings, **labels: Any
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

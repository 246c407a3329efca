"""What `generate` and `measure` share: the settings of a measurement, and making one."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from lqcd_gan import definitions, gauge, io, stats
from lqcd_gan.errors import InputError
from lqcd_gan.io import run_folder, run_writer
from lqcd_gan.workflows import defaults

_MAX_FLOW_TIME = 1e4
_MAX_FLOW_INTERVALS = 1000


@dataclasses.dataclass(frozen=True)
class MeasurementConfig:
    """How each gauge field is measured. The attributes are named as the flags are.

    Attributes:
        flow: How the field is smoothed; one of `definitions.FLOWS`.
        charge: The definition of Q.
        energy: The definition of E.
        flow_time: t/a². By default the paper's in physical units, or 6 where the scale is unknown.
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
    command: str, config: MeasurementConfig, flags: Mapping[str, Any], colors: int = 3
) -> io.RunSettings:
    """Fills in the defaults of a new run; `flags` are the command's own, with "lattice" and "beta"."""
    lattice, beta = tuple(flags["lattice"]), flags["beta"]
    su3_beta = definitions.su3_beta(beta, colors)
    default_flow_time = stats.default_flow_time(su3_beta, config.spacing_fm)
    flow_time = config.flow_time
    if flow_time is None:
        flow_time = default_flow_time or defaults.FLOW_TIME_WITHOUT_SCALE
    step_size = gauge.fixed_step_size(config.flow, config.step_size)
    if config.flow not in definitions.GRADIENT_FLOWS and flow_time:  # these have no shorter last step
        flow_time = round(max(1, round(flow_time / step_size)) * step_size, 9)
    if config.flow == "cooling" and any(extent % 2 for extent in lattice):
        raise InputError("cooling goes by checkerboard and needs even extents; choose another --flow")
    settings = io.RunSettings(
        command=command,
        lattice=lattice,
        colors=colors,
        beta=beta,
        spacing_fm=config.spacing_fm,
        precision=config.precision,
        seed=flags.get("seed"),
        flow=config.flow,
        charge_definition=config.charge,
        energy_definition=config.energy,
        flow_times=flow_times(flow_time, step_size, config.flow_intervals),
        saved=tuple(dict.fromkeys([*config.save, "polyakov"])),  # often the slowest mode of an ensemble
        flags={**flags, **dataclasses.asdict(config), "flow_time": flow_time},
    )
    if "loops" not in config.save:
        return settings
    return dataclasses.replace(
        settings,
        loop_separations=gauge.loop_separations(lattice),
        loop_max_time=defaults.loop_max_time(su3_beta, lattice[0]),
        smearing_levels=defaults.smearing_levels(su3_beta),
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
        "polyakov": lambda: gauge.polyakov_loop(links),
        "loops": lambda: gauge.wilson_loops(
            links, settings.loop_separations, settings.loop_max_time, settings.smearing_levels
        ),
    }
    values = {"plaquette": gauge.plaquette(links), "energy": history.energy, "charge": history.charge}
    return values | {name: extra_fns[name]() for name in settings.saved}


def store(
    writer: run_writer.StreamWriter, values: Mapping[str, Any], settings: io.RunSettings, **labels: Any
) -> None:
    """Appends what `measure` gave to a run; `labels` are the row's chain, number and source."""
    if "links" in values:
        path = run_folder.links_path(writer.stream, len(writer))
        io.write_gauge(path, values["links"], beta=settings.beta, number=labels["number"], overwrite=True)
    writer.append(
        run_writer.Measurement(
            plaquette=float(values["plaquette"]),
            energy=np.array(values["energy"]),
            charge=np.array(values["charge"]),
            fields={name: np.array(values[name]) for name in settings.saved if name != "links"},
            **labels,
        )
    )

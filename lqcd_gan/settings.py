"""What a run is: one record, from the command line to the disk. Its defaults are those of the flags."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from lqcd_gan.definitions import LINK_DTYPES, Definition, lattice_text, su3_beta
from lqcd_gan.errors import InputError

STARTS = ("hot", "cold")
UNCHOSEN = -1  # a count that is chosen for the ensemble when it begins, and never for measured files

# The field that each flag sets.
MEASUREMENT_FLAGS = {"charge": "charge_definition", "energy": "energy_definition"} | {
    name: name
    for name in (
        "lattice",
        "beta",
        "flow",
        "flow_time",
        "step_size",
        "flow_intervals",
        "save",
        "precision",
        "spacing_fm",
    )
}
GENERATION_FLAGS = (
    MEASUREMENT_FLAGS
    | {
        name: name
        for name in (
            *("colors", "seed", "start", "algorithm", "chains"),
            *("sweeps", "overrelax", "hits", "settling_limit"),
        )
    }
    | {"thermalization": "least_thermalization"}
)


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """Fixed when a run's folder is made, except that it may grow. `--help` explains the flags.

    Attributes:
        command: "generate" or "measure".
        lattice: Extents (t, x, y, z).
        beta: Coupling of the Wilson action, if known.
        stated_beta: The coupling that measured files state, which may be that of another action.
        spacing_fm: The lattice spacing, only if the user gave it.
        seed: None for other codes' files.
        start: One of `STARTS`, or a digest of the field that the chains began from.
        configs: The most measurements that have been asked for.
        earlier_chains: The values that `chains` had before it was raised.
        flow_time: None until it has been chosen for the ensemble.
        save: The observables that were asked for.
        saved: Those that are kept.
        flow_times: float64[k], at which E and Q are recorded, in lattice units.
        polyakov_axis: Round which the Polyakov loop goes; 0 to 3 for t, x, y, z.
        loop_separations: Spatial 3-vectors of the Wilson loops, if they are kept.
        loop_max_time: Their longest time extent.
        smearing_levels: Their numbers of stout smearing steps.
        versions: Of the packages that began the run.
    """

    command: str
    lattice: tuple[int, ...]
    colors: int = 3
    beta: float | None = None
    stated_beta: float | None = None
    spacing_fm: float | None = None
    precision: str = "single"

    seed: int | None = None
    start: str = "hot"
    algorithm: str = "heatbath"
    hits: int = 1
    chains: int = UNCHOSEN
    configs: int = UNCHOSEN
    earlier_chains: tuple[int, ...] = ()
    sweeps: int = UNCHOSEN
    overrelax: int = UNCHOSEN
    least_thermalization: int = UNCHOSEN
    settling_limit: int = UNCHOSEN

    flow: str = "wilson"
    charge_definition: str = "clover"
    energy_definition: str = "clover"
    flow_time: float | None = None
    step_size: float | None = None
    flow_intervals: int = 20
    save: tuple[str, ...] = ("densities",)

    saved: tuple[str, ...] = ()
    flow_times: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(1))
    polyakov_axis: int = 0
    loop_separations: tuple[tuple[int, ...], ...] = ()
    loop_max_time: int = 0
    smearing_levels: tuple[int, ...] = ()
    versions: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def definition(self) -> Definition:
        """What the run's charges are."""
        return Definition(self.colors, self.flow, self.charge_definition)

    @property
    def su3_beta(self) -> float | None:
        """The coupling, where the published formulas for the scale apply to its action and group."""
        return su3_beta(self.beta, self.colors)

    @property
    def link_dtype(self) -> np.dtype:
        return np.dtype(LINK_DTYPES[self.precision])

    @property
    def link_shape(self) -> tuple[int, ...]:
        return (4, *self.lattice, self.colors, self.colors)

    @property
    def flags(self) -> dict[str, Any]:
        """The flags that define the run, by name, as JSON has them."""
        fields = GENERATION_FLAGS if self.command == "generate" else MEASUREMENT_FLAGS
        values = {flag: getattr(self, field) for flag, field in fields.items()}
        return {flag: list(value) if isinstance(value, tuple) else value for flag, value in values.items()}

    def typed(self, flags: Iterable[str]) -> str:
        """These flags as they are typed on the command line."""
        return " ".join(flag_text(flag, self.flags[flag]) for flag in flags)


def time_index(times: np.ndarray, wanted: float) -> int:
    """The place of a flow time, as it would be typed, among those that were recorded."""
    nearest = np.abs(times - wanted).argsort()[:2]
    if not np.isclose(times[nearest[0]], wanted, rtol=1e-3, atol=0):
        others = " or ".join(f"{time:.6g}" for time in np.sort(times[nearest]))
        raise InputError(f"flow time {wanted:g} was not recorded; the nearest --flow_time is {others}")
    return int(nearest[0])


def flag_text(name: str, value: Any) -> str:
    """One flag as it is typed on the command line."""
    if value is None:
        return f"no --{name}"
    if isinstance(value, list | tuple):
        value = lattice_text(value) if name == "lattice" else ",".join(map(str, value)) or "none"
    return f"--{name}={value}"

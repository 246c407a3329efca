"""Topological charges in Monte Carlo order, with what is known of their ensemble."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lqcd_gan import io, stats
from lqcd_gan.definitions import Definition
from lqcd_gan.errors import InputError


@dataclasses.dataclass(frozen=True)
class Charges:
    """Charges sorted by chain and configuration number, without duplicates, and what is known of them.

    Attributes:
        path: Where they were read; the first of several run folders.
        charge: float64[n], at `flow_time`.
        timeline: Their chains and places in Monte Carlo time.
        lattice: Extents, time first.
        beta: The coupling of the SU(3) Wilson action; None for other groups, which have no known scale,
            and where the measurements contradict it.
        spacing_fm: The lattice spacing, if the user gave it or if t0 had to stand in for `beta`.
        scale: That spacing, or else the one that follows from `beta`.
        flow_time: In lattice units.
        notices: Gaps, duplicates and missing data that were found.
        provenance: The origin of generated charges; None for Monte Carlo data.
        run: The run folder, if they came from one.
        rows: int[n], the rows of the run or table that `charge` holds.
        evidence: A table's other measured columns by name, each float64[n] in the order of `charge`.
        further_paths: The other run folders.
    """

    path: Path
    charge: np.ndarray
    timeline: stats.Timeline
    lattice: tuple[int, ...] | None
    beta: float | None
    spacing_fm: float | None
    scale: stats.Scale | None
    flow_time: float | None
    notices: tuple[stats.Notice, ...]
    provenance: io.Provenance | None
    run: io.Run | None
    rows: np.ndarray
    evidence: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    further_paths: tuple[Path, ...] = ()

    @property
    def definition(self) -> Definition | None:
        """The group, the smoothing and the discretisation; None for a table."""
        origin = self.provenance.training if self.provenance else self.run
        return None if origin is None else origin.definition

    @property
    def has_densities(self) -> bool:
        """Whether `densities` can read any."""
        return (
            self.run is not None
            and "densities" in self.run.saved
            and self.flow_time == self.run.flow_times[-1]
        )

    @property
    def other_group(self) -> bool:
        """Whether the group is known not to be SU(3), whose scales must then not be applied."""
        return self.definition is not None and self.definition.colors not in (None, 3)

    def earliest(self, count: int | None) -> "Charges":
        """The first `count` charges, taken evenly from the chains; all of them for None."""
        return self.select(self.timeline.earliest(count))

    def select(self, keep: np.ndarray) -> "Charges":
        """The charges where `keep` (bool[n]) is true."""
        return dataclasses.replace(
            self,
            charge=self.charge[keep],
            timeline=self.timeline.select(keep),
            rows=self.rows[keep],
            evidence={name: values[keep] for name, values in self.evidence.items()},
        )

    def without_first(self, count: int) -> "Charges":
        """Drops so many measurements at the start of each chain."""
        if self.provenance:
            raise InputError(f"{self.path} holds generated charges, which have no start; leave --skip out")
        if count >= (longest := self.timeline.lengths.max()):
            raise InputError(
                f"--skip={count} leaves nothing, as the longest chain has {longest} measurements"
            )
        return self.select(stats.Timeline.regular(self.timeline.lengths).slot >= count)

    def densities(self) -> np.ndarray:
        """Reads their measured charge densities, float32 `q[n, t, x, y, z]`."""
        if self.run is None or self.path.is_file():
            raise InputError(
                f"{self.path} holds no measured densities; give the folder of generate or measure"
            )
        if self.flow_time != self.run.flow_times[-1]:
            raise InputError(f"{self.path} keeps densities at its last flow time only; leave --flow_time out")
        return self.run.densities(self.rows).astype("f4", copy=False)


def require_same_ensemble(path: Path, origin: Charges | io.TrainingSet, real: Charges) -> None:
    """Refuses to compare what `path` holds with Monte Carlo data of other physics."""
    if origin.definition and real.definition and origin.definition.contradicts(real.definition):
        raise InputError(
            f"{path} is for {origin.definition}, {real.path} for {real.definition}; they cannot be compared"
        )
    for name in ("lattice", "beta", "flow_time"):
        ours, theirs = getattr(real, name), getattr(origin, name)
        if None not in (ours, theirs) and not same_setting(ours, theirs):
            raise InputError(
                f"{path} is for {name} {theirs}, {real.path} for {ours}; they cannot be compared"
            )


def same_setting(one: Any, other: Any) -> bool:
    """Of two lattices, or of two numbers up to a header's rounding."""
    return tuple(one) == tuple(other) if isinstance(one, Sequence) else not io.betas_differ(one, other)

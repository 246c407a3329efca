"""Loads topological charges from a run folder, a table or a file of generated samples."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from lqcd_gan import io, stats
from lqcd_gan.definitions import Definition, lattice_text, su3_beta
from lqcd_gan.errors import InputError
from lqcd_gan.io.missing_data import missing_samples
from lqcd_gan.workflows import checked_coupling

_LARGEST_CHARGE = 1e6

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Charges:
    """Charges sorted by chain and configuration number, without duplicates, and what is known of them.

    Attributes:
        path: Where they were read.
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

    @property
    def definition(self) -> Definition | None:
        """The group, the smoothing and the discretisation; None for a table."""
        origin = self.provenance.training if self.provenance else self.run
        return None if origin is None else origin.definition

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

    def densities(self) -> np.ndarray:
        """Reads their measured charge densities, float32 `q[n, t, x, y, z]`."""
        if self.run is None:
            raise InputError(
                f"{self.path} holds no measured densities; give the folder of generate or measure"
            )
        return self.run.densities(self.rows).astype("f4", copy=False)


def load_charges(
    path: str | os.PathLike[str],
    column: str | None = None,
    beta: float | None = None,
    lattice: tuple[int, ...] | None = None,
    spacing_fm: float | None = None,
    spacing_error_fm: float = 0.0,
) -> Charges:
    """Reads a run folder, a table or generated samples.

    Args:
        path: The folder or file.
        column: Which column of a table is the charge, where that is ambiguous.
        beta: For data that does not record it. Contradicting the data is an error.
        lattice: Likewise.
        spacing_fm: Replaces any spacing that the data records.
        spacing_error_fm: The error of that spacing.
    """
    path = Path(path)
    run, provenance = None, None
    known: io.Run | io.TrainingSet | None
    data: io.Run | io.ChargeTable
    flow_time: float | None
    if path.is_dir():
        if column is not None:
            raise InputError(f"{path} is a run folder, and --column applies to tables; leave it out")
        known = data = run = io.read_run(path)
        missing = io.find_missing(run)
        if not len(run):
            if lost := [entry for entry in missing if entry.lost]:
                raise InputError(lost[0].description)
            raise InputError(f"{path} holds no measurements yet; let {run.command} run for longer")
        charge, flow_time = run.charge[:, -1], float(run.flow_times[-1])
    else:
        data = io.read_table(path, column)
        provenance = io.read_provenance(path, data.comments)
        if provenance and provenance.sector is not None:
            raise InputError(
                f"{path} was sampled with --charge={provenance.sector}, so its charges say nothing about χ; "
                "sample again without that flag"
            )
        missing = missing_samples(path, provenance, len(data.charge))
        known = provenance.training if provenance else None
        charge, flow_time = data.charge, provenance.training.flow_time if provenance else None
    if known is not None:
        beta = _reconcile(path, "beta", known.beta, beta)
        lattice = _reconcile(path, "lattice", known.lattice, lattice)
        if spacing_fm is None:
            spacing_fm = known.spacing_fm
            if provenance and provenance.training.spacing_error_fm:
                spacing_error_fm = spacing_error_fm or provenance.training.spacing_error_fm
    if run is not None and io.betas_differ(run.stated_beta, beta):
        raise InputError(
            f"the files of {path} state beta = {run.stated_beta:g}; correct --beta, or leave it out"
        )
    if known is not None and known.definition:
        beta = su3_beta(beta, known.definition.colors)
    if spacing_error_fm and spacing_fm is None:
        raise InputError("--spacing_error_fm is the error of --spacing_fm; give both or neither")
    if not np.all(np.abs(charge) < _LARGEST_CHARGE):
        raise InputError(f"{path}: {np.abs(charge).max():g} is no topological charge; check the data")
    try:
        if run is not None and run.source:
            rows, timeline, notices = _arrange_without_copies(run)
        else:
            rows, timeline, notices = stats.arrange(charge, data.chain, data.number)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if missing:
        message = " ".join(f"{entry.description}." for entry in missing)
        logger.warning("%s", message)  # not every command shows the notices
        notices.append(stats.Notice("missing_data", message))
    scale = stats.choose_scale(beta, spacing_fm, spacing_error_fm)
    if (
        run is not None
        and beta is not None
        and (found := checked_coupling.contradiction(run, beta, rows, timeline))
    ):
        notices.append(checked_coupling.wrong_beta_notice(found, spacing_fm is not None))
        beta = None
        if spacing_fm is None:
            scale, spacing_fm = found.scale, found.scale.spacing_fm.value if found.scale else None
    return Charges(
        path=path,
        charge=np.asarray(charge[rows], float),
        timeline=timeline,
        lattice=lattice,
        beta=beta,
        spacing_fm=spacing_fm,
        scale=scale,
        flow_time=flow_time,
        notices=tuple(notices),
        provenance=provenance,
        run=run,
        rows=rows,
    )


def require_same_ensemble(path: Path, origin: Charges | io.TrainingSet, real: Charges) -> None:
    """Refuses to compare what `path` holds with Monte Carlo data of other physics."""
    if origin.definition and real.definition and origin.definition.contradicts(real.definition):
        raise InputError(
            f"{path} is for {origin.definition}, {real.path} for {real.definition}; they cannot be compared"
        )
    for name in ("lattice", "beta", "flow_time"):
        ours, theirs = getattr(real, name), getattr(origin, name)
        if None not in (ours, theirs) and not _same(ours, theirs):
            raise InputError(
                f"{path} is for {name} {theirs}, {real.path} for {ours}; they cannot be compared"
            )


def _arrange_without_copies(run: io.Run) -> tuple[np.ndarray, stats.Timeline, list[stats.Notice]]:
    """As `stats.arrange`, but a field that was measured under several names or formats counts once."""
    # In these units, rounding a field to single precision moves nothing by as much as 1.
    marks = np.column_stack([run.plaquette * 3e5, run.energy[:, [0, -1]] * 1e5, run.charge[:, [0, -1]] * 2e3])
    pairs = scipy.spatial.KDTree(marks).query_pairs(1, np.inf, output_type="ndarray")
    kept = np.setdiff1d(np.arange(len(run)), pairs[:, 1])
    rows, timeline, notices = stats.arrange(run.charge[kept, -1], run.chain[kept], run.number[kept])
    if len(pairs):
        original, copy = (run.source[row] for row in min(pairs.tolist()))
        message = (
            f"{len(run) - len(kept)} file(s) repeat a field and were left out; {copy} repeats {original}."
        )
        notices.append(stats.Notice("duplicates", message))
    return kept[rows], timeline, notices


def _same(one: Any, other: Any) -> bool:
    """Of two lattices, or of two numbers up to a header's rounding."""
    return tuple(one) == tuple(other) if isinstance(one, Sequence) else not io.betas_differ(one, other)


def _reconcile[T](path: Path, flag: str, recorded: T | None, given: T | None) -> T | None:
    if recorded is not None and given is not None and not _same(recorded, given):
        shown = lattice_text(recorded) if isinstance(recorded, tuple) else recorded
        raise InputError(f"{path} records {flag} {shown}, which --{flag} contradicts; leave the flag out")
    return given if recorded is None else recorded

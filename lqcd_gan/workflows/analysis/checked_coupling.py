"""Holds a β that files or flags claim against what was measured on the fields."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lqcd_gan import definitions, io, stats
from lqcd_gan.io.tables import names
from lqcd_gan.stats.scale import coupling

# Outside this range a table's plaquette has been smoothed, or is normalised in another way.
_USUAL_PLAQUETTES = (0.5, 0.8)


class Contradiction(NamedTuple):
    """Why a β cannot be right, and the scale that the fields' own t0 gives instead, if they have one."""

    reason: str
    scale: stats.Scale | None


def in_run(run: io.Run, beta: float, rows: np.ndarray, timeline: stats.Timeline) -> Contradiction | None:
    """Checks the `rows` of an SU(3) run against the Wilson action at `beta`; None if they fit."""
    if run.command == "generate" and run.beta is not None:
        return None  # we made these fields at that β
    spacing = None
    if run.flow in definitions.GRADIENT_FLOWS:
        t0 = stats.flow_scales(run.flow_times, run.energy[rows], timeline, ["t0"]).estimates["t0"]
        spacing = stats.spacings_from_scales({"t0": t0})["spacing_fm_from_t0"]
    reason = coupling.plaquette_contradiction(beta, run.plaquette[rows], run.lattice)
    if spacing and not reason:
        usual = (run.flow, run.energy_definition) == ("wilson", "clover")
        reason = coupling.t0_contradiction(beta, spacing.value, len(rows), run.lattice, usual)
    return Contradiction(reason, stats.Scale(spacing, "t0") if spacing else None) if reason else None


def in_table(
    columns: Mapping[str, np.ndarray], beta: float, lattice: Sequence[int] | None, flow_time: float | None
) -> Contradiction | None:
    """As `in_run`, by a column of unsmoothed plaquettes among a table's measured `columns`."""
    for name, values in columns.items():
        is_plaquette = names.has_role(name, names.PLAQUETTE) and not flow_time
        if lattice and is_plaquette and _USUAL_PLAQUETTES[0] < values.mean() < _USUAL_PLAQUETTES[1]:
            reason = coupling.plaquette_contradiction(beta, values, lattice)
            return Contradiction(reason, None) if reason else None
    return None


def wrong_beta_notice(found: Contradiction, spacing_given: bool) -> stats.Notice:
    """Says what was found, and which scale is used."""
    if spacing_given:
        outcome = "That β is not used."
    elif found.scale:
        outcome = (
            "The scale is taken from t0 of the pure gauge theory; for fields with quarks give --spacing_fm."
        )
    else:
        outcome = "That β sets no scale. Give --spacing_fm, or measure the fields with a flow that passes t0."
    return stats.Notice("wrong_beta", f"{found.reason} {outcome}")

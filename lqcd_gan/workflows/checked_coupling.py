"""Holds a β that files or flags claim against what was measured on the fields."""

from typing import NamedTuple

import numpy as np

from lqcd_gan import definitions, io, stats
from lqcd_gan.stats import coupling


class Contradiction(NamedTuple):
    """Why a run's β cannot be right, and the scale that its own t0 gives instead, if it has one."""

    reason: str
    scale: stats.Scale | None


def contradiction(
    run: io.Run, beta: float, rows: np.ndarray, timeline: stats.Timeline
) -> Contradiction | None:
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
    return Contradiction(reason, spacing and stats.Scale(spacing, "t0")) if reason else None


def wrong_beta_notice(found: Contradiction, spacing_given: bool) -> stats.Notice:
    """Says what was found, and which scale is used."""
    if spacing_given:
        outcome = "That β is not used."
    elif found.scale:
        outcome = (
            "The scale is taken from t0 of the pure gauge theory; for fields with quarks give --spacing_fm."
        )
    else:
        outcome = "That β sets no scale. Give --spacing_fm, or measure t0 with a longer --flow=wilson."
    return stats.Notice("wrong_beta", f"{found.reason} {outcome}")

"""Judges an ensemble from all of its observables: its slowest mode, and the reasons to distrust it."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from lqcd_gan.stats.autocorrelation import TOO_SHORT, average
from lqcd_gan.stats.equilibrium import disagreement_notice, drift_notice, start_is_suspect
from lqcd_gan.stats.estimate import Notice, without_repeats
from lqcd_gan.stats.judged_timeline import JudgedTimeline
from lqcd_gan.stats.slow_modes import SlowMode, slowest_mode
from lqcd_gan.stats.timeline import Timeline
from lqcd_gan.stats.topology.tunnelling import MIN_TUNNELLINGS, frozen_notice

_RUN_IN_SLOWEST_TIMES = 85
_USUAL_MARGIN, _WEAK_MODE_RELIEF = 1.5, 2.5
_CHAIN_IN_SLOWEST_TIMES = 3  # a shorter chain ends before a wrong start shows as a drift
_PARITY_SIGMAS = 5


def judge(
    charge: np.ndarray,
    timeline: Timeline,
    evidence: Mapping[str, np.ndarray] | None = None,
    known: Sequence[Notice] = (),
    topological: bool = True,
) -> JudgedTimeline:
    """Returns `timeline` with the ensemble's slowest mode and doubts, which all averages along it then carry.

    Args:
        charge: Q, float[n].
        timeline: Of the n measurements. What an earlier judgement found stays valid.
        evidence: Other observables by name, each float[n], such as the plaquette.
        known: Reasons for distrust that were found elsewhere.
        topological: Whether Q is smooth enough for its sector to be seen, and so to be called frozen.
    """
    evidence, earlier = evidence or {}, JudgedTimeline.of(timeline)
    frozen = frozen_notice(charge, timeline) if topological else None
    # |Q| decays as Q² does, and its lighter tail makes the fit sharper. A frozen Q shows only its noise.
    observables = {**({} if frozen else {"Q": charge, "Q²": np.abs(charge)}), **evidence}
    slowest = earlier.slowest | slowest_mode(observables, timeline)
    judged = JudgedTimeline(timeline.chain, timeline.slot, slowest, ensemble=timeline.ensemble)
    too_short = _too_short_notice(judged) or _open_window_notice(observables, judged)
    # A drift looks like a slow mode. Where that mode is too slow for the run, it must not excuse the drift.
    tested = JudgedTimeline(timeline.chain, timeline.slot) if too_short else judged
    faults = [
        frozen,
        *known,
        disagreement_notice({"⟨Q⟩": charge, "⟨Q²⟩": charge**2, **evidence}, tested),
        drift_notice(None if frozen else charge, evidence, tested),
    ]
    notices = [*filter(None, faults)] or [*filter(None, [too_short or _parity_notice(charge, tested)])]
    suspect = math.ceil(slowest.time) if start_is_suspect(charge, timeline) else 0
    return dataclasses.replace(judged, notices=without_repeats([*notices, *earlier.notices]), suspect=suspect)


def _measurements_needed(slowest: SlowMode) -> int:
    """Judges by the upper limit of the slowest time: its estimate would pass the chains that got it low."""
    best, most = (0.5 / math.tanh(0.5 / max(time, 1e-3)) for time in (slowest.time, slowest.limit))  # τ_int
    # A weak mode has a wide limit, but also little weight in any error, so that limit counts only in part.
    cautious = max(min(most, _USUAL_MARGIN * best), most / _WEAK_MODE_RELIEF)
    return math.ceil(_RUN_IN_SLOWEST_TIMES * cautious)


def _too_short_notice(timeline: JudgedTimeline) -> Notice | None:
    n, chains, slowest = len(timeline.chain), len(timeline.lengths), timeline.slowest
    needed = _measurements_needed(slowest)
    finding = (
        f"The slowest mode, seen in {slowest.observable}, decays in about {slowest.time:.1f} measurements "
        f"and may take {slowest.limit:.1f}"
    )
    if n - chains < MIN_TUNNELLINGS:
        message = f"{n} measurement(s) in {chains} chain(s) cannot show how the charge moves; run for longer."
    elif n < needed:
        message = (
            f"The run is too short for its autocorrelation, so the errors may be too small. {finding}. "
            f"That calls for {needed} measurements, and there are {n}."
        )
    elif n / chains < _CHAIN_IN_SLOWEST_TIMES * slowest.time:
        message = (
            f"The chains are too short to forget their starts. {finding}. Run fewer chains, each of at least "
            f"{math.ceil(_CHAIN_IN_SLOWEST_TIMES * slowest.limit)} measurements."
        )
    else:
        return None
    return Notice("too_short", message, TOO_SHORT)


def _open_window_notice(observables: Mapping[str, np.ndarray], timeline: Timeline) -> Notice | None:
    """The Γ-method's own test, which needs no model of the autocorrelation."""
    for name, values in observables.items():
        if average(values, timeline).mean.doubt == TOO_SHORT:
            message = (
                f"The run is too short for the autocorrelation of {name}, so the errors may be too small. "
                "Run for longer."
            )
            return Notice("too_short", message, TOO_SHORT)
    return None


def _parity_notice(charge: np.ndarray, timeline: Timeline) -> Notice | None:
    mean = average(charge, timeline).mean
    if not abs(mean.value) >= _PARITY_SIGMAS * mean.error:
        return None
    message = (
        f"⟨Q⟩ = {mean}, where parity requires zero. The chain is stuck in part of the distribution, "
        "or these numbers are not charges."
    )
    return Notice("nonzero_mean", message, "⟨Q⟩ is not zero")

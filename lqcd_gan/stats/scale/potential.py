"""The static potential V(r) = A + B/r + σr and Sommer's scale r0, in lattice units."""

import dataclasses
import functools
import math
from collections.abc import Sequence

import numpy as np
import scipy

from lqcd_gan.stats.autocorrelation import TOO_SHORT
from lqcd_gan.stats.estimate import Estimate, Notice, from_parts
from lqcd_gan.stats.resampling import from_resamples, probability_of_zero
from lqcd_gan.stats.results import Results
from lqcd_gan.stats.scale.plateaus import EffectivePotential, effective_potential
from lqcd_gan.stats.timeline import Timeline

SOMMER_FORCE = 1.65  # r0² V′(r0)
_NAMES = ("r0", "potential_a", "potential_b", "sigma")
_MIN_CONFIGURATIONS = 10
_MIN_TIME_EXTENT = 4  # two effective potentials from T = 2 on
_MIN_POINTS = 4
_MIN_POINTS_FOR_ARTEFACT = 6
_MIN_DISTANCE = 1.7  # closer in, no smooth curve describes the lattice's potential
_FIT_SIGNIFICANCE = 0.01
_NO_PLATEAU = "no plateau"


@dataclasses.dataclass(frozen=True)
class PotentialPoint:
    """The potential at one separation.

    Attributes:
        separation: The spatial vector between the sources.
        effective: Its effective potential.
        value: aV from the plateau; None if there is none.
        window: The points of `effective` that were averaged.
        artefact: The fitted lattice artefact: `value − artefact` is what A + B/r + σr describes.
        fitted: Whether the point entered the fit.
    """

    separation: tuple[int, ...]
    effective: EffectivePotential
    value: Estimate | None = None
    window: slice | None = None
    artefact: float = 0.0
    fitted: bool = False

    @property
    def distance(self) -> float:
        """r/a."""
        return math.hypot(*self.separation)


@dataclasses.dataclass(frozen=True)
class StaticPotential:
    """`results` holds `r0`, `potential_a`, `potential_b` and `sigma`; `points` is sorted by distance."""

    results: Results
    points: tuple[PotentialPoint, ...] = ()


@dataclasses.dataclass(frozen=True)
class _Fit:
    values: np.ndarray  # float[1 + n, 4]: resamples of _NAMES; r0 is NaN where it does not exist
    artefact: float  # the coefficient of 1/r_I − 1/r
    probability: float


@functools.cache
def improved_distance(separation: tuple[int, ...]) -> float:
    """r_I, at which the continuum's Coulomb potential 1/(4π r_I) equals the lattice's at tree level."""

    def heat_kernel(time: float) -> float:
        return float(np.prod(scipy.special.ive(np.abs(separation), 2 * time)))

    return 1 / (4 * math.pi * scipy.integrate.quad(heat_kernel, 0, np.inf)[0])


def static_potential(
    loops: np.ndarray, separations: Sequence[Sequence[int]], timeline: Timeline
) -> StaticPotential:
    """Fits the potential to Wilson loops W[n, level, level, separation, T − 1], T = 1, 2, ...

    The projection, the plateaus and the fit are repeated on every jackknife resample. The systematic errors
    are the shifts when the plateaus start one step later and when the shortest distance is dropped.
    """
    if len(loops) < _MIN_CONFIGURATIONS or loops.shape[-1] < _MIN_TIME_EXTENT:
        message = (
            f"r0 needs loops up to T = {_MIN_TIME_EXTENT} or more on at least {_MIN_CONFIGURATIONS} "
            f"configurations; these reach T = {loops.shape[-1]} on {len(loops)}."
        )
        return StaticPotential(_refusal("too_few_loops", message))
    points = [
        PotentialPoint(tuple(separation), effective_potential(loops[:, :, :, index], timeline))
        for index, separation in enumerate(separations)
    ]
    points.sort(key=lambda point: point.distance)
    usable = [point for point in points if point.effective.start and point.distance >= _MIN_DISTANCE]
    if len(usable) < _MIN_POINTS:
        message = (
            f"No plateau: the effective potential levels off at only {len(usable)} separation(s) beyond "
            f"r = {_MIN_DISTANCE}, and the fit for r0 needs {_MIN_POINTS}. Use more configurations or a "
            "larger lattice."
        )
        return StaticPotential(_refusal("no_plateau", message), _finished(points, [], 0, 0.0, timeline))

    delay, settled = _choose_delay(usable, timeline)
    chosen, fit = _choose_range(usable, delay, timeline)
    finished = _finished(points, chosen, delay, fit.artefact, timeline)
    if not np.isfinite(fit.values).all():
        message = "The fitted potential does not rise clearly, so it gives no r0. The box may be deconfined."
        return StaticPotential(_refusal("no_confinement", message), finished)
    later = _fit(chosen, delay + 1, timeline)
    narrower = _fit(chosen[1:], delay, timeline)
    estimates = {}
    for index, name in enumerate(_NAMES):
        best = from_resamples(fit.values[:, index], timeline)
        plateau, fit_range = (abs(other.values[0, index] - best.value) for other in (later, narrower))
        estimates[name] = from_parts(
            best.value, best.doubt, statistical=best, plateau=float(plateau), fit_range=float(fit_range)
        )
    doubts = _doubts(estimates["r0"], chosen, fit, settled)
    facts = {"fit_range": (chosen[0].distance, chosen[-1].distance), "fit_p_value": fit.probability}
    results = Results(estimates, tuple(doubts.values()), facts).doubted(next(iter(doubts), None))
    return StaticPotential(results, finished)


def _refusal(code: str, message: str) -> Results:
    return Results(dict.fromkeys(_NAMES), (Notice(code, message),))


def _coulomb_excess(point: PotentialPoint) -> float:
    return 1 / improved_distance(point.separation) - 1 / point.distance


def _fit(points: Sequence[PotentialPoint], delay: int, timeline: Timeline) -> _Fit:
    """Fits V = A + B/r + σr + C (1/r_I − 1/r). With few points C = B, its value at tree level."""
    potentials = np.column_stack([point.effective.plateau(delay) for point in points])
    distance = np.array([point.distance for point in points])
    excess = np.array([_coulomb_excess(point) for point in points])
    on_axis = all(np.count_nonzero(point.separation) == 1 for point in points)
    free = len(points) >= _MIN_POINTS_FOR_ARTEFACT and not on_axis
    # The last column's coefficient is C − B.
    design = np.column_stack([np.ones_like(distance), 1 / distance + excess, distance, excess])[:, : 3 + free]
    # Weights from an estimated covariance matrix would fit its noise and make the errors too small.
    weights = 1 / np.std(potentials[1:], axis=0)
    design, potentials = design * weights[:, None], potentials * weights
    a, b, sigma, *beyond_tree = np.linalg.lstsq(design, potentials.T)[0]
    confining = (sigma > 0) & (b > -SOMMER_FORCE)
    r0 = np.sqrt(np.where(confining, (SOMMER_FORCE + b) / sigma, np.nan))
    residuals = potentials @ scipy.linalg.null_space(design.T)
    probability = probability_of_zero(residuals, timeline) if residuals.size else 1.0
    return _Fit(np.column_stack([r0, a, b, sigma]), float(sum(beyond_tree, b)[0]), probability)


def _choose_delay(points: Sequence[PotentialPoint], timeline: Timeline) -> tuple[int, bool]:
    """Delays all plateaus until σ stops moving, and says whether it did.

    Excited states too weak to show at any one separation can still bias them all the same way.
    """
    longest = max(len(point.effective.points) - (point.effective.start or 0) for point in points)
    for delay in range(longest):
        shift = _fit(points, delay + 1, timeline).values - _fit(points, delay, timeline).values
        if probability_of_zero(shift[:, -1:], timeline) > _FIT_SIGNIFICANCE:
            return delay, True
    return longest, False


def _choose_range(
    points: Sequence[PotentialPoint], delay: int, timeline: Timeline
) -> tuple[Sequence[PotentialPoint], _Fit]:
    """Drops the shortest distances, up to half the points, until the fit is good; all stay if none is."""
    for first in range(min(len(points) // 2, len(points) - _MIN_POINTS) + 1):
        fit = _fit(points[first:], delay, timeline)
        if fit.probability > _FIT_SIGNIFICANCE:
            return points[first:], fit
    return points, _fit(points, delay, timeline)


def _doubts(r0: Estimate, points: Sequence[PotentialPoint], fit: _Fit, settled: bool) -> dict[str, Notice]:
    doubts = {}
    if not settled or math.isnan(r0.error):
        message = (
            "No plateau: the potential still moves with T where the signal ends. Use more configurations."
        )
        doubts[_NO_PLATEAU] = Notice("no_plateau", message)
    if fit.probability <= _FIT_SIGNIFICANCE:
        message = f"A + B/r + σr does not describe the potential (p = {fit.probability:.1g})."
        doubts["poor fit"] = Notice("poor_fit", message)
    if not points[0].distance <= r0.value <= points[-1].distance:
        message = (
            f"r0 lies outside the fitted distances, {points[0].distance:.2f} to {points[-1].distance:.2f}, "
            "so it is extrapolated. Use a lattice of at least 2 r0 a side, with r0 of at least 2 spacings."
        )
        doubts["extrapolated"] = Notice("r0_extrapolated", message)
    if r0.doubt == TOO_SHORT:
        message = "The chain is too short for the autocorrelation of r0, whose error may be too small."
        doubts[TOO_SHORT] = Notice("too_short", message)
    return doubts


def _finished(
    points: Sequence[PotentialPoint],
    chosen: Sequence[PotentialPoint],
    delay: int,
    artefact: float,
    timeline: Timeline,
) -> tuple[PotentialPoint, ...]:
    """Fills in each point's plateau and its part in the fit."""
    return tuple(
        dataclasses.replace(
            point,
            value=from_resamples(point.effective.plateau(delay), timeline),
            window=point.effective.window(delay),
            artefact=artefact * _coulomb_excess(point),
            fitted=any(point is other for other in chosen),
        )
        if point.effective.start
        else point
        for point in points
    )

"""The scales t0 (Lüscher, arXiv:1006.4518) and w0 (BMW, arXiv:1203.4469), and topology at t0."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
import scipy

from lqcd_gan.stats.autocorrelation import TOO_SHORT, average
from lqcd_gan.stats.estimate import Estimate, Notice, from_parts
from lqcd_gan.stats.resampling import from_resamples, resampled_means
from lqcd_gan.stats.results import Results
from lqcd_gan.stats.timeline import Timeline

_SU3_REFERENCE = 0.3
# (degree, first flow time used). The first spline gives the result; the others, its interpolation error.
_SPLINES = ((5, 0), (3, 0), (5, 1))
_MIN_TIMES = 7
_MIN_TIMES_BEFORE = 3  # t²E bends sharply in the first intervals, where no spline can follow it


@dataclasses.dataclass(frozen=True)
class _Curves:
    """Samples float[n, k] at k flow times. A call gives their resampled means, float[1 + n], at any time."""

    basis: Callable[[float, int], np.ndarray]
    samples: np.ndarray

    def __call__(self, time: float, derivative: int = 0) -> np.ndarray:
        return resampled_means(self.samples @ self.basis(time, derivative))


def _curves(times: np.ndarray, samples: np.ndarray, degree: int, first: int) -> _Curves:
    # A spline is linear in its data, so one basis serves every resample.
    basis = scipy.interpolate.make_interp_spline(times[first:], np.eye(len(times))[first:], k=degree)
    return _Curves(basis, samples)


# A condition gives the function that must reach `flow_reference`, and its slope, from t²E.
_Condition = Callable[[_Curves, float], tuple[np.ndarray, np.ndarray]]
_CONDITIONS: dict[str, tuple[str, _Condition]] = {
    "t0": ("t²⟨E⟩", lambda f, t: (f(t), f(t, 1))),
    "w0": ("t d(t²⟨E⟩)/dt", lambda f, t: (t * f(t, 1), f(t, 1) + t * f(t, 2))),
}


def flow_reference(colors: int) -> float:
    """The t²⟨E⟩ that defines t0: 0.3 for SU(3), and in proportion to (N² − 1)/N as E is at weak coupling."""
    return _SU3_REFERENCE * ((colors**2 - 1) / colors / (8 / 3))


def flow_scales(
    times: np.ndarray,
    energy: np.ndarray,
    timeline: Timeline,
    names: Sequence[str] = ("t0", "w0"),
    colors: int = 3,
) -> Results:
    """Estimates `t0` (t0/a²) and `w0` (w0/a) from E, float[n, k], at `times` float[k]. Never extrapolates."""
    estimates: dict[str, Estimate | None] = dict.fromkeys(names)
    notices = []
    for name in names:
        crossings = _crossings(name, times, energy, flow_reference(colors))
        if isinstance(crossings, Notice):
            notices.append(crossings)
        else:
            estimates[name] = _estimate([np.sqrt(t) if name == "w0" else t for t in crossings], timeline)
    if short := [name for name, scale in estimates.items() if scale and scale.doubt == TOO_SHORT]:
        message = (
            f"The chain is too short for the autocorrelation of {short[0]}, whose error may be too small."
        )
        notices.append(Notice("too_short", message, TOO_SHORT))
    return Results(estimates, tuple(notices))


def topology_at_t0(
    times: np.ndarray,
    energy: np.ndarray,
    charge: np.ndarray,
    timeline: Timeline,
    volume: int,
    colors: int = 3,
    flow_time: float | None = None,
) -> Results:
    """Estimates `q2_at_t0`, and t0²χ with Q at `flow_time` (`t0_2_chi`) and at t0 (`t0_2_chi_at_t0`).

    The errors include that of t0 and its correlation with Q. All are None where `flow_scales` finds no t0.

    Args:
        times: float[k].
        energy: E, float[n, k].
        charge: Q, float[n, k].
        timeline: Of the n measurements.
        volume: The number of sites.
        colors: The N of SU(N).
        flow_time: One of `times`; the last by default.
    """
    names = ("q2_at_t0", "t0_2_chi", "t0_2_chi_at_t0")
    crossings = _crossings("t0", times, energy, flow_reference(colors))
    if isinstance(crossings, Notice):
        return Results(dict.fromkeys(names))
    variants, squares = [], charge**2
    for spline, t0 in zip(_SPLINES, crossings, strict=True):
        q2 = _curves(times, squares, *spline)
        at_t0 = q2(t0[0]) + q2(t0[0], 1) * (t0 - t0[0])
        variants.append(
            (
                at_t0,
                t0**2 * q2(times[-1] if flow_time is None else flow_time) / volume,
                t0**2 * at_t0 / volume,
            )
        )
    return Results({name: _estimate([v[i] for v in variants], timeline) for i, name in enumerate(names)})


def energy_curve(times: np.ndarray, energy: np.ndarray, timeline: Timeline) -> list[Estimate]:
    """t²⟨E⟩ at each of `times` float[k], from E, float[n, k]."""
    return [average(column, timeline).mean * time**2 for time, column in zip(times, energy.T, strict=True)]


def _estimate(by_spline: list[np.ndarray], timeline: Timeline) -> Estimate:
    best = from_resamples(by_spline[0], timeline)
    spread = max(abs(float(other[0]) - best.value) for other in by_spline)
    return from_parts(best.value, best.doubt, statistical=best, interpolation=spread)


def _crossings(
    name: str, times: np.ndarray, energy: np.ndarray, reference: float
) -> list[np.ndarray] | Notice:
    """For each of the splines, the flow times float[1 + n] at which the resamples meet a condition."""
    label, condition_fn = _CONDITIONS[name]
    sparse = Notice(
        f"{name}_not_resolved",
        f"{name} cannot be interpolated from so few flow times around it; rerun with more "
        "--flow_intervals, or with a --flow_time a little beyond it.",
    )
    if len(times) < _MIN_TIMES:
        return sparse
    crossings, samples = [], times**2 * energy
    means = samples.mean(axis=0, keepdims=True)
    for spline in _SPLINES:
        curves = _curves(times, samples, *spline)
        mean = dataclasses.replace(curves, samples=means)

        def excess(time: float, mean: _Curves = mean) -> float:
            return float(condition_fn(mean, time)[0][0]) - reference

        excesses = np.array([excess(time) for time in times[1:]])
        if excesses.max() < 0:
            message = (
                f"{name} was never reached: {label} is {excesses[-1] + reference:.3f} at the last flow "
                f"time, {times[-1]:g}, and must reach {reference:.4g}. Rerun with a larger --flow_time; in "
                "a small box it may never get there."
            )
            return Notice(f"{name}_not_reached", message)
        after = 1 + int(np.argmax(excesses >= 0))
        if after < _MIN_TIMES_BEFORE:
            return sparse
        root = scipy.optimize.brentq(excess, times[after - 1], times[after])
        value, slope = condition_fn(curves, root)
        crossings.append(root - (value - reference) / slope)  # resamples lie within one Newton step
    return crossings

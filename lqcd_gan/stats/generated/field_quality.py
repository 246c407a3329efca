"""Whether generated charge densities have the physics of real ones. Fields are `q[n, t, x, y, z]`."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from lqcd_gan.stats.autocorrelation import average
from lqcd_gan.stats.estimate import Estimate, Notice
from lqcd_gan.stats.generated.charge_quality import distribution
from lqcd_gan.stats.judged_timeline import JudgedTimeline
from lqcd_gan.stats.resampling import derived
from lqcd_gan.stats.results import Results
from lqcd_gan.stats.timeline import Timeline

QUANTILES = {"quantile_50": 0.5, "quantile_90": 0.9, "quantile_99": 0.99, "quantile_99_9": 0.999}
_SHAPE_NAMES = ("density_q2", *QUANTILES, "kurtosis")
CORRELATOR_LIMIT, _SHAPE_LIMIT, _PEAKS_LIMIT = 0.05, 0.15, 0.9


class FieldQuality(NamedTuple):
    """A set of fields in numbers, and its C(r)/C(0) at every distance r/a that the lattice has."""

    results: Results
    correlator: dict[float, Estimate]


def _ratio(numerators: np.ndarray, denominators: np.ndarray, timeline: Timeline) -> Estimate:
    return derived(
        lambda means: means[:, 0] / means[:, 1], np.column_stack([numerators, denominators]), timeline
    )


def _quantiles(values: np.ndarray, levels: list[float], timeline: Timeline) -> list[Estimate]:
    """Pooled quantiles of `values[n, m]`. Their errors follow from those of the shares that lie below."""
    ordered = np.sort(values, axis=None)

    def at(level: float) -> float:
        return float(ordered[round(min(max(level, 0), 1) * (len(ordered) - 1))])

    errors = [np.nan_to_num(average((values <= at(p)).mean(1), timeline).mean.error) for p in levels]
    doubt = JudgedTimeline.of(timeline).doubt
    return [Estimate(at(p), (at(p + d) - at(p - d)) / 2, doubt) for p, d in zip(levels, errors, strict=True)]


def field_quality(fields: np.ndarray, distance: float, timeline: Timeline | None = None) -> FieldQuality:
    """Measures fields along `timeline`, or independent ones; `distance` is Z of the real charges."""
    timeline, shape = timeline or Timeline.regular([len(fields)]), fields.shape[1:]
    places, extents = np.indices(shape).reshape(len(shape), -1), np.array(shape)[:, None]
    squared = np.sum(np.minimum(places, extents - places) ** 2, axis=0)
    distances, shell, sites = np.unique(squared, return_inverse=True, return_counts=True)

    def measure(field: np.ndarray) -> list[float]:
        products = scipy.fft.irfftn(np.abs(scipy.fft.rfftn(field)) ** 2, shape) / field.size
        steps = [np.abs(field - np.roll(field, 1, axis)) for axis in range(field.ndim)]
        seam = sum(step.take(0, axis).mean() for axis, step in enumerate(steps))
        bulk = sum(step.mean() for step in steps)
        fourth = np.mean((field**2) ** 2)
        return [
            field.sum(),
            fourth,
            seam,
            bulk,
            products[1, 0, 0, 0],
            *np.bincount(shell, products.ravel()) / sites,
        ]

    charge, fourth, seam, bulk, next_time, *shells = np.array([measure(f.astype(float)) for f in fields]).T
    sizes = np.abs(fields).reshape(len(fields), -1)
    estimates = {
        "density_q2": average(shells[0], timeline).mean,
        **dict(zip(QUANTILES, _quantiles(sizes, list(QUANTILES.values()), timeline), strict=True)),
        "kurtosis": _quantiles((fourth / shells[0] ** 2)[:, None], [0.5], timeline)[0],
        "time_continuity": _ratio(next_time, shells[0], timeline),
        "seam": _ratio(seam, bulk, timeline),
    }
    correlator = {
        math.sqrt(r2): _ratio(values, shells[0], timeline)
        for r2, values in zip(distances[1:], shells[1:], strict=True)
    }
    results = distribution(charge, distance, timeline) | Results(estimates)
    return FieldQuality(results, correlator)


def shuffled_fields(rng: np.random.Generator, fields: np.ndarray) -> np.ndarray:
    """A control with the real values and charges, and no structure: each field's sites in random order."""
    return rng.permuted(fields.reshape(len(fields), -1), axis=1).reshape(fields.shape)


def gaussian_fields(rng: np.random.Generator, fields: np.ndarray) -> np.ndarray:
    """A control with the real power spectrum, and so the real correlator and ⟨Q²⟩, and no instantons."""
    shape = fields.shape[1:]
    amplitude = np.sqrt(sum(np.abs(scipy.fft.rfftn(field)) ** 2 for field in fields) / fields.size)
    noises = (scipy.fft.rfftn(rng.standard_normal(shape, "f4")) for _ in fields)
    return np.stack([scipy.fft.irfftn(noise * amplitude, shape) for noise in noises])


def correlator_gap(found: FieldQuality, real: FieldQuality) -> float:
    """The largest difference in C(r)/C(0), over all distances."""
    return max(abs(found.correlator[r].value - expected.value) for r, expected in real.correlator.items())


def field_faults(found: FieldQuality, real: FieldQuality, control: FieldQuality) -> tuple[Notice, ...]:
    """The checks against `real` that `found` fails. Other real fields, `control`, show what chance allows."""
    ours, theirs = found.results, real.results

    def combined_error(name: str, other: Results) -> float:
        return math.hypot(theirs[name].error, other[name].error)

    def pull(name: str) -> float:
        return (ours[name].value - theirs[name].value) / combined_error(name, ours)

    def misshapen(name: str) -> bool:
        allowed = max(_SHAPE_LIMIT * theirs[name].value, 3 * combined_error(name, control.results))
        return not abs(ours[name].value - theirs[name].value) <= allowed

    def miscorrelated(distance: float) -> bool:
        expected, chance = real.correlator[distance], control.correlator[distance].error
        allowed = max(CORRELATOR_LIMIT, 3 * math.hypot(expected.error, chance))
        return not abs(found.correlator[distance].value - expected.value) <= allowed

    near, real_near = ours["near_integer"], theirs["near_integer"]
    checks = {
        "correlator": (
            any(map(miscorrelated, real.correlator)),
            f"Its C(r)/C(0) differs from the real one by up to {correlator_gap(found, real):.2f}.",
        ),
        "shape": (
            any(map(misshapen, _SHAPE_NAMES)),
            f"Its q is not distributed as the real one, in: {', '.join(filter(misshapen, _SHAPE_NAMES))}.",
        ),
        "bias": (
            not abs(pull("q2")) <= 3,
            f"Its ⟨Q²⟩ is {ours['q2'].digits}, and the real one {theirs['q2'].digits}.",
        ),
        "peaks": (
            near.value < _PEAKS_LIMIT * real_near.value - 2 * combined_error("near_integer", control.results),
            f"{near.value:.0%} of its charges are near an integer, against a real {real_near.value:.0%}.",
        ),
        "seam": (
            abs(ours["seam"].value - 1) > 3 * ours["seam"].error,
            f"Its steps across the boundary are {ours['seam']} times those elsewhere.",
        ),
        "repeats": (
            "diversity" in ours.estimates and pull("diversity") < -3,
            "Its fields lie nearer to each other than real ones do.",
        ),
        "copies": (
            "nearest_training" in ours.estimates and pull("nearest_training") < -3,
            "Its fields lie nearer to the training set than held-out ones do.",
        ),
    }
    return tuple(Notice(code, message) for code, (failed, message) in checks.items() if failed)

"""Errors of functions of means, by the jackknife.

A `function` here maps means of shape [k, ...] to results of shape [k] or [k, m]: it gets all k resamples at
once. `samples` has shape [n, ...], one row for each measurement.
"""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
import scipy

from lqcd_gan.stats.autocorrelation import TOO_SHORT, average
from lqcd_gan.stats.estimate import Estimate
from lqcd_gan.stats.timeline import Timeline

MeansFn = Callable[[np.ndarray], np.ndarray]


def resampled_means(samples: np.ndarray) -> np.ndarray:
    """Returns [1 + n, ...]: the mean of all rows, then the means that leave out one row each."""
    samples = np.asarray(samples, float)
    mean = samples.mean(axis=0, keepdims=True)
    means = np.concatenate([mean, samples])
    means -= mean  # in place, since the series may be very long
    means /= -max(1, len(samples) - 1)
    means += mean
    return means


def jackknife(function: MeansFn, samples: np.ndarray) -> Estimate:
    """The plain jackknife. It is right for independent samples only; `derived` allows for autocorrelation."""
    results = function(resampled_means(samples))
    if len(samples) < 2:
        return Estimate(float(results[0]), math.nan, TOO_SHORT)
    return Estimate(float(results[0]), float(np.std(results[1:]) * math.sqrt(len(samples) - 1)))


def from_resamples(results: np.ndarray, timeline: Timeline) -> Estimate:
    """Turns a quantity evaluated on `resampled_means`, float[1 + n], into an estimate.

    Leaving out one measurement shows how much it moves the result. These shifts form a series in Monte Carlo
    time, and the Γ-method sums their autocorrelation, so there is no block size to choose.
    """
    if not np.isfinite(results).all():
        return Estimate(float(results[0]), math.nan, "undefined on some resamples")
    shifts = (len(results) - 2) * (results[0] - results[1:])
    return dataclasses.replace(average(shifts, timeline).mean, value=float(results[0]))


def derived(function: MeansFn, samples: np.ndarray, timeline: Timeline) -> Estimate:
    """Estimates a function of means, with an error that includes autocorrelation."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return from_resamples(function(resampled_means(samples)), timeline)


def probability_of_zero(results: np.ndarray, timeline: Timeline) -> float:
    """The p-value of "these m correlated quantities all vanish", given their resamples float[1 + n, m].

    This is Hotelling's test, the χ² test for an estimated covariance, at the effective sample size. It
    returns 1 where there are too few samples to tell.
    """
    n, m = len(results) - 1, results.shape[1]
    errors = np.array([from_resamples(column, timeline).error for column in results.T])
    effective = n * float(np.mean((n - 1) * np.var(results[1:], axis=0) / errors**2))
    if not effective > m + 1:
        return 1.0
    pulls = results[0] / errors
    chi2 = pulls @ np.linalg.lstsq(np.atleast_2d(np.corrcoef(results[1:].T)), pulls)[0]
    return float(scipy.special.fdtrc(m, effective - m, chi2 * (effective - m) / (m * (effective - 1))))

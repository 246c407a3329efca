"""Arithmetic on estimates, against pyerrors and against exact results."""

import math

import numpy as np
import pyerrors
import pytest

from lqcd_gan import stats
from lqcd_gan.errors import InputError
from tests.stats.synthetic import autoregressive


def formula(x, y, z):
    return (2 - x * y**1.5) / (z + x) + 3 / y - z


def test_correlated_and_independent_means_agree_with_pyerrors():
    rng = np.random.default_rng(0)
    common = autoregressive(rng, 2, 8000)
    series = (
        5 + common,
        7 + 0.8 * common + 0.3 * autoregressive(rng, 2, 8000),
        3 + autoregressive(rng, 1, 5000),
    )
    ours = formula(
        *(stats.gamma_method(values, name).mean for values, name in zip(series, "aab", strict=True))
    )
    theirs = formula(*(pyerrors.Obs([values], [name]) for values, name in zip(series, "aab", strict=True)))
    theirs.gamma_method(S=1.5)
    assert (ours.value, ours.error) == pytest.approx((theirs.value, theirs.dvalue), rel=1e-6)
    uncorrelated = formula(
        *(stats.gamma_method(each, name).mean for each, name in zip(series, "abc", strict=True))
    )
    assert uncorrelated.error != pytest.approx(ours.error, rel=0.05)


def test_shared_errors_cancel_and_others_add():
    lone, mean = (
        stats.Estimate(2.0, 0.3),
        stats.gamma_method(3 + np.random.default_rng(1).normal(size=500)).mean,
    )
    for each in (lone, mean):
        assert ((each - each).error, (each**2 / each / each).error) == pytest.approx((0, 0), abs=1e-12)
        assert (each + each).error == pytest.approx(2 * each.error)
    assert (lone + stats.Estimate(2.0, 0.4)).error == pytest.approx(0.5)
    assert (lone - mean).error == pytest.approx(math.hypot(0.3, mean.error))


def test_a_fit_carries_errors_and_doubts():
    points = [stats.Estimate(1.0, 0.1), stats.Estimate(2.0, 0.1, "frozen"), stats.Estimate(3.0, 0.1)]
    slope = stats.propagated(1.0, zip(points, np.polyfit([0, 1, 2], np.eye(3), 1)[0], strict=True))
    assert (slope.error, slope.doubt) == (pytest.approx(0.1 / math.sqrt(2)), "frozen")
    assert math.isnan((points[0] * stats.Estimate(1.0, math.nan)).error)


def test_overlapping_measurements_are_not_taken_for_independent():
    values = np.random.default_rng(2).normal(size=500)
    with pytest.raises(InputError, match="may be correlated"):
        stats.gamma_method(values).mean - stats.gamma_method(values[:400]).mean
    with pytest.raises(InputError, match="name the ensemble of each"):
        stats.gamma_method(values).mean + stats.gamma_method(values, "a").mean

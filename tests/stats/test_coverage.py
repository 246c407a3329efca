"""A quick part of benchmarks/coverage.py, on a seed that had no say in the settings."""

import math

import pytest

from benchmarks import coverage
from lqcd_gan import stats
from lqcd_gan.stats import autocorrelation
from lqcd_gan.stats.topology import judgement

SERIES, SEED = 100, 3
QUICK = {f"{kind.name}, {kind.shape}": kind for kind in coverage.KINDS if math.prod(kind.shape) <= 2000}


def misses(kind):
    return coverage.misses(
        kind, coverage.score(kind, SERIES, SEED), lambda share: 3 * math.sqrt(share * (1 - share) / SERIES)
    )


@pytest.mark.parametrize("name", QUICK)
def test_errors_cover_the_truth_or_are_flagged(name):
    assert not misses(QUICK[name])


def test_the_benchmark_fails_an_analysis_that_is_blind_to_slow_modes(monkeypatch):
    monkeypatch.setattr(judgement, "slowest_mode", lambda *_: stats.slow_modes.SlowMode())
    assert misses(QUICK["30% at τ = 100, (1, 1600)"]) == ["wrong"]


def test_the_benchmark_fails_inflated_errors(monkeypatch):
    monkeypatch.setattr(autocorrelation, "_allowance_for_skew", lambda _: 2)
    assert misses(QUICK["independent, (1, 300)"]) == ["covered"]

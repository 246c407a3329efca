"""Copied stretches and placeholders are found in every kind of series, and never where there are none."""

import numpy as np
import pytest

from lqcd_gan.stats.repeats import original_rows
from lqcd_gan.stats.topology.placeholders import placeholder_rows
from tests.stats import synthetic


def with_rejections(rng, n):
    return synthetic.charges(rng, n)[np.maximum.accumulate(np.arange(n) * (rng.random(n) < 0.6))]


KINDS = {
    "near integers": lambda rng, n: synthetic.charges(rng, n, tau_int=3),
    "two decimals": lambda rng, n: synthetic.charges(rng, n, tau_int=3).round(2),
    "integers": lambda rng, n: synthetic.charges(rng, n, blur=0),
    "slow integers": lambda rng, n: synthetic.charges(rng, n, tau_int=20, blur=0),
    "rare sectors": lambda rng, n: rng.choice([-1.0, 1.0], n) * (rng.random(n) < 0.1),
    "rejected updates": with_rejections,
    "a large box": lambda rng, n: synthetic.charges(rng, n, q2=1600, blur=0.1).round(4),
}


@pytest.mark.parametrize("kind", KINDS)
def test_sound_series_are_not_accused(kind):
    for seed, n in enumerate([3, 12, 40, 400, 5000] * 10 + [200_000]):
        series = KINDS[kind](np.random.default_rng(seed), n)
        assert original_rows(series) is None and not placeholder_rows(series).size


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("streams", ["aa", "abab", "abca", "aaab"])
def test_copies_are_found_wherever_they_lie(kind, streams):
    rng = np.random.default_rng(0)
    made = {name: KINDS[kind](rng, 1000) for name in "abc"}
    series = np.concatenate([made[name] for name in streams])
    kept = series[original_rows(series) == np.arange(len(series))]
    # A series that rests on one value can agree by chance for some rows beyond the ends of a copy.
    assert abs(len(kept) - 1000 * len(set(streams))) <= (0 if kind == "near integers" else 30)


def test_a_short_overlap_after_a_restart_is_found():
    series = KINDS["near integers"](np.random.default_rng(0), 1000)
    joined = np.concatenate([series[:600], series[580:]])
    np.testing.assert_array_equal(joined[original_rows(joined) == np.arange(1020)], series)


def test_a_rhythm_is_no_copy():
    assert original_rows(np.tile([0.0, 1, 0, -1], 500)) is None


@pytest.mark.parametrize("value", [-99, 999.9, -9999, 1e30])
@pytest.mark.parametrize("rows", [[5], [5, 6, 7], range(0, 1600, 20), range(600, 1600)])
def test_far_placeholders_are_found_at_any_share(value, rows):
    series = KINDS["near integers"](np.random.default_rng(0), 1600)
    series[list(rows)] = value
    assert placeholder_rows(series).tolist() == list(rows)


@pytest.mark.parametrize(("kind", "value"), [("near integers", -9), ("integers", 25), ("a large box", -99)])
def test_near_placeholders_are_found(kind, value):
    series = KINDS[kind](np.random.default_rng(0), 1600)
    series[::300] = value
    assert placeholder_rows(series).tolist() == list(range(0, 1600, 300))


def test_a_chain_that_is_frozen_in_a_far_sector_holds_no_placeholders():
    assert not placeholder_rows(np.repeat([0.0] * 15 + [9.0], 50)).size

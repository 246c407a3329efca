"""How often the error of ⟨Q²⟩ covers the truth, on kinds of synthetic chains whose answer is known exactly.

For each kind it prints the share of series that are flagged, that lie within one error of the truth, and
that are unflagged yet more than three errors off. It fails if a kind misses a target.

    python -m benchmarks.coverage --series=1000 --seed=4
"""

import math
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy
from absl import app, flags
from tabulate import tabulate

from lqcd_gan import stats

MOST_WRONG, MOST_FLAGGED, COVERAGE = 0.02, 0.05, (0.63, 0.76)
_BLUR = 0.05  # of a flowed charge about its integer


class Draw(NamedTuple):
    """Charges [chains, length], their exact ⟨Q²⟩ in equilibrium, and any other observables."""

    charge: np.ndarray
    q2: float
    evidence: dict[str, np.ndarray] | None = None


class Kind(NamedTuple):
    """`enough` says that the chains are in equilibrium, and long enough to give an answer."""

    name: str
    enough: bool
    shape: tuple[int, int]
    draw_fn: Callable[[np.random.Generator, tuple[int, int]], Draw]


class Score(NamedTuple):
    """Shares of the series."""

    flagged: float
    covered: float
    wrong: float


def mode(rng: np.random.Generator, shape: tuple[int, int], tau_int: float, start: float = 1) -> np.ndarray:
    """Autoregressive chains of unit variance, whose first values have the width `start`."""
    memory = (2 * tau_int - 1) / (2 * tau_int + 1)
    noise = rng.normal(size=shape)
    noise[:, 0] *= start
    noise[:, 1:] *= math.sqrt(1 - memory**2)
    return scipy.signal.lfilter([1], [1, -memory], noise)


def gaussian(rng: np.random.Generator, shape: tuple[int, int], shares: dict[float, float]) -> Draw:
    """A continuous charge; `shares` maps each mode's τ_int to its share of the variance."""
    return Draw(1.6 * sum(math.sqrt(share) * mode(rng, shape, tau) for tau, share in shares.items()), 2.56)


def rounded(rng: np.random.Generator, shape: tuple[int, int], tau_int: float, start: float = 1) -> Draw:
    """One mode, rounded to integers; Sheppard's correction gives ⟨Q²⟩."""
    sectors = np.rint(1.4 * mode(rng, shape, tau_int, start))
    return Draw(sectors + _BLUR * rng.normal(size=shape), 1.4**2 + 1 / 12 + _BLUR**2)


def instantons(
    rng: np.random.Generator, shape: tuple[int, int], density: float, life: float, spacing: float = 1
) -> Draw:
    """A dilute gas: charges ±1 are born at random and decay, so Q jumps and ⟨Q²⟩ is their mean number."""
    (chains, length), lead = shape, 20 * life
    count = rng.poisson(chains * density * (lead + length) / life)
    births = rng.uniform(-lead, length, count)
    chain, sign = rng.integers(chains, size=count), rng.choice([-1, 1], count)
    jumps = np.zeros((chains, length + 1))
    for times, change in ((births, sign), (births + rng.exponential(life, count), -sign)):
        np.add.at(jumps, (chain, np.clip(np.ceil(times), 0, length).astype(int)), change)
    sectors = np.cumsum(jumps, axis=1)[:, :-1]
    blur = _BLUR / 5  # or its square would rival a rare ⟨Q²⟩
    return Draw(spacing * (sectors + blur * rng.normal(size=shape)), spacing**2 * (density + blur**2))


def two_phases(rng: np.random.Generator, shape: tuple[int, int], life: float, watched: bool) -> Draw:
    """A fast charge whose width follows a slow phase, as at T_c. The Polyakov loop shows the phase."""
    flips = rng.random(shape) < 0.5 / life
    hot = (rng.integers(2, size=(shape[0], 1)) + np.cumsum(flips, axis=1)) % 2
    evidence = {"the Polyakov loop": hot + 0.3 * rng.normal(size=shape)} if watched else None
    return Draw(np.sqrt(np.where(hot, 1.0, 3.0)) * rng.normal(size=shape), 2.0, evidence)


def bystander(rng: np.random.Generator, shape: tuple[int, int], tau_int: float) -> Draw:
    """Another observable has a slow mode that the charge does not feel, so its error must not grow."""
    return rounded(rng, shape, 1)._replace(evidence={"E": mode(rng, shape, tau_int)})


def _kind(name: str, enough: bool, chains: int, length: int, draw_fn: Callable[..., Draw], *settings) -> Kind:
    return Kind(name, enough, (chains, length), lambda rng, shape: draw_fn(rng, shape, *settings))


KINDS = (
    _kind("independent", True, 1, 300, gaussian, {0.5: 1}),
    _kind("independent", False, 1, 60, gaussian, {0.5: 1}),
    _kind("one mode, τ = 2", True, 1, 500, gaussian, {2: 1}),
    _kind("one mode, τ = 10", True, 1, 5000, gaussian, {10: 1}),
    _kind("one mode, τ = 10", False, 1, 1000, gaussian, {10: 1}),
    _kind("one mode, τ = 10", False, 1, 600, gaussian, {10: 1}),
    _kind("one mode, τ = 10", False, 1, 300, gaussian, {10: 1}),
    _kind("30% at τ = 100", True, 1, 30000, gaussian, {0.5: 0.7, 100: 0.3}),
    _kind("30% at τ = 100", False, 1, 8000, gaussian, {0.5: 0.7, 100: 0.3}),
    _kind("30% at τ = 100", False, 1, 1600, gaussian, {0.5: 0.7, 100: 0.3}),
    _kind("30% at τ = 100", False, 32, 50, gaussian, {0.5: 0.7, 100: 0.3}),
    _kind("10% at τ = 30", True, 4, 3000, gaussian, {1: 0.9, 30: 0.1}),
    _kind("50% at τ = 20, the rest at 3", True, 2, 5000, gaussian, {3: 0.5, 20: 0.5}),
    _kind("50% at τ = 20, the rest at 3", False, 1, 1000, gaussian, {3: 0.5, 20: 0.5}),
    _kind("three modes, τ = 0.5, 5, 40", True, 1, 20000, gaussian, {0.5: 0.4, 5: 0.3, 40: 0.3}),
    _kind("integers, τ = 1", True, 8, 40, rounded, 1),
    _kind("integers, τ = 3", True, 4, 400, rounded, 3),
    _kind("integers, τ = 1", True, 160, 10, rounded, 1),
    _kind("integers, τ = 10", True, 32, 50, rounded, 10),
    _kind("integers, τ = 50", False, 32, 50, rounded, 50),
    _kind("jumps, life 5", True, 1, 3000, instantons, 2, 5),
    _kind("jumps, life 5, peaks 0.6 apart", True, 2, 2000, instantons, 0.3, 5, 0.6),
    _kind("jumps, life 30", False, 1, 1000, instantons, 2, 30),
    _kind("rare, 100 visits", True, 1, 10000, instantons, 0.02, 2),
    _kind("rare, 100 visits", True, 32, 300, instantons, 0.02, 2),
    _kind("rare, 40 visits", False, 1, 4000, instantons, 0.03, 3),
    _kind("rare, 5 visits", False, 1, 2000, instantons, 0.005, 2),
    _kind("two phases, life 30, with the loop", True, 1, 8000, two_phases, 30, True),
    _kind("two phases, life 30, with the loop", False, 1, 1000, two_phases, 30, True),
    _kind("two phases, life 30, Q alone", False, 1, 1000, two_phases, 30, False),
    _kind("a slow bystander, τ = 20", True, 1, 4000, bystander, 20),
    _kind("cold start, τ = 10", False, 32, 50, rounded, 10, 0),
    _kind("cold start, τ = 50", False, 32, 50, rounded, 50, 0),
    _kind("cold start, τ = 10", False, 8, 200, rounded, 10, 0),
    _kind("start half as wide, τ = 10", False, 32, 50, rounded, 10, 0.5),
    _kind("hot start, twice as wide, τ = 10", False, 32, 50, rounded, 10, 2),
    _kind("hot start, 4 times as wide, τ = 10", False, 32, 50, rounded, 10, 4),
    _kind("hot start, 1.3 times as wide, τ = 3", False, 160, 10, rounded, 3, 1.3),
    _kind("hot start, 4 times as wide, τ = 5", False, 1, 1000, rounded, 5, 4),
)


def score(kind: Kind, series: int, seed: int) -> Score:
    """Analyses so many independent draws as `lqcd-gan analyze` would."""
    rng = np.random.default_rng([seed, zlib.crc32(kind.name.encode()), *kind.shape])
    timeline, outcomes = stats.Timeline.regular([kind.shape[1]] * kind.shape[0]), []
    for _ in range(series):
        draw = kind.draw_fn(rng, kind.shape)
        charge, evidence = draw.charge.ravel(), {k: v.ravel() for k, v in (draw.evidence or {}).items()}
        q2 = stats.charge_results(charge, stats.judge(charge, timeline, evidence))["q2"]
        pull, flagged = abs(q2.value - draw.q2) / q2.error, q2.doubt is not None
        outcomes.append((flagged, pull < 1, not flagged and not pull <= 3))
    return Score(*np.mean(outcomes, axis=0))


def misses(kind: Kind, result: Score, slack_fn: Callable[[float], float] = lambda share: 0) -> list[str]:
    """The targets that a kind misses by more than `slack_fn` of the target."""
    low, high = COVERAGE
    missed = {"wrong": result.wrong >= MOST_WRONG + slack_fn(MOST_WRONG)}
    if kind.enough:
        missed["flagged"] = result.flagged >= MOST_FLAGGED + slack_fn(MOST_FLAGGED)
        missed["covered"] = not low - slack_fn(low) <= result.covered <= high + slack_fn(high)
    return [name for name, failed in missed.items() if failed]


def main(_: Sequence[str]) -> bool:
    options, rows = flags.FLAGS, []
    for kind in (kind for kind in KINDS if options.only in kind.name):
        result = score(kind, options.series, options.seed)
        shape, enough = "{} × {}".format(*kind.shape), "yes" if kind.enough else "no"
        rows.append([kind.name, shape, enough, *result, ", ".join(misses(kind, result))])
    heads = ["Kind", "Chains", "Enough", "Flagged", "Within 1σ", "Unflagged beyond 3σ", "Missed"]
    print(tabulate(rows, heads, "github", floatfmt=".1%"))
    return any(row[-1] for row in rows)


if __name__ == "__main__":
    flags.DEFINE_integer("series", 1000, "Series of each kind.")
    flags.DEFINE_integer("seed", 4, "Of all random numbers.")
    flags.DEFINE_string("only", "", "Run only the kinds whose name holds this text.")
    app.run(main)

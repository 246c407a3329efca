"""Whether generated charges are distributed as real ones are, and are independent and new."""

import math

import numpy as np
import scipy

from lqcd_gan.stats.autocorrelation import average
from lqcd_gan.stats.estimate import Estimate, Notice
from lqcd_gan.stats.judged_timeline import JudgedTimeline
from lqcd_gan.stats.resampling import derived
from lqcd_gan.stats.results import Results
from lqcd_gan.stats.timeline import Timeline
from lqcd_gan.stats.topology.moments import b2_from_moments
from lqcd_gan.stats.topology.sectors import near_integer

SET_SIZE = 1600  # the paper's number of generated charges
_ROWS_COMPARED = 1000
_LEAST_IN_SECTOR = 5
_COPYING = 0.9  # a correlation that chance does not give between rows of 20 or more charges


def distribution(charge: np.ndarray, distance: float, timeline: Timeline | None = None) -> Results:
    """The moments of charges, their share near an integer, and the excess of positive sectors.

    Args:
        charge: float[n] along `timeline`, or float[n, length] in independent rows.
        distance: Z, the distance between the peaks of real charges.
        timeline: None for independent samples.
    """
    rows, timeline = charge.reshape(len(charge), -1), timeline or Timeline.regular([len(charge)])
    squares = rows**2
    terms = {
        "q": rows,
        "q2": squares,
        "near_integer": near_integer(rows, distance),
        "asymmetry": np.sign(np.rint(rows / distance)),
    }
    estimates = {name: average(values.mean(1), timeline).mean for name, values in terms.items()}
    if math.isnan(estimates["near_integer"].error):  # no scatter to give an error; one miss is the limit
        doubt = JudgedTimeline.of(timeline).doubt
        estimates["near_integer"] = Estimate(estimates["near_integer"].value, 1 / charge.size, doubt)
    b2 = derived(b2_from_moments, np.column_stack([squares.mean(1), (squares**2).mean(1)]), timeline)
    return Results({**estimates, "b2": b2}, facts={"n": charge.size})


def sector_probability(
    generated: np.ndarray, held_out: np.ndarray, distance: float, training_size: float, held_out_size: float
) -> float | None:
    """The p-value of a χ² test that both sets fill the sectors of |Q| alike; None if there is only one.

    A generator knows the populations no better than its training set does, so this is the test for two
    samples of these effective sizes. The rarest sectors are pooled.
    """
    sectors = [np.rint(np.abs(np.ravel(each)) / distance).astype(int) for each in (generated, held_out)]
    shares = np.array(
        [np.bincount(each, minlength=max(map(np.max, sectors)) + 1) / len(each) for each in sectors]
    )
    sizes = np.array([training_size, held_out_size])
    expected = sizes.min() * sizes @ shares / sizes.sum()
    starts, gathered = [0], 0.0
    for sector, (count, rest) in enumerate(zip(expected, expected.sum() - np.cumsum(expected), strict=True)):
        gathered += count
        if min(gathered, rest) >= _LEAST_IN_SECTOR:
            starts, gathered = [*starts, sector + 1], 0.0
    if len(starts) < 2:
        return None
    shares = np.add.reduceat(shares, starts, axis=1)
    chi2 = np.sum((shares[0] - shares[1]) ** 2 / (sizes @ shares / sizes.sum())) / np.sum(1 / sizes)
    return float(scipy.special.chdtrc(len(starts) - 1, chi2))


def _correlations(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`[m, n]`: Pearson's coefficient of each of `rows[m, length]` with each of `others[n, length]`."""

    def standardized(x: np.ndarray) -> np.ndarray:
        deviations = x - x.mean(axis=1, keepdims=True)
        return deviations / np.maximum(np.linalg.norm(deviations, axis=1, keepdims=True), 1e-300)

    return standardized(rows) @ standardized(others).T


def _excess_correlation(rows: np.ndarray) -> float:
    """The root mean square of the correlations between rows, less what chance gives at their length."""
    pairs = _correlations(rows, rows)[np.triu_indices(len(rows), 1)]
    return math.sqrt(max(0.0, np.mean(pairs**2) - 1 / (rows.shape[1] - 1)))


def independence(generated: np.ndarray, training_rows: np.ndarray) -> Results:
    """How far float[n] generated charges, in rows as long as `training_rows`, are independent and new."""
    sets = generated[: len(generated) // SET_SIZE * SET_SIZE].reshape(-1, SET_SIZE) ** 2
    scatter = float(sets.mean(1).std(ddof=1) / max(sets.std() / math.sqrt(SET_SIZE), 1e-300))
    length = training_rows.shape[1]
    rows = generated[: min(_ROWS_COMPARED, len(generated) // length) * length].reshape(-1, length)
    facts = {
        "within_rows": _excess_correlation(rows.T),
        "between_rows": _excess_correlation(rows),
        "copy_correlation": float(np.median(_correlations(rows, training_rows).max(1))),
        "copies": float(np.isin(rows.astype("f4"), training_rows.astype("f4")).mean()),
    }
    return Results({"scatter": Estimate(scatter, scatter / math.sqrt(2 * (len(sets) - 1)))}, facts=facts)


def charge_faults(generated: Results, training: Results) -> tuple[Notice, ...]:
    """The checks that a generator fails, from its `distribution` and `independence`, and any `sector_p`."""
    q2, real_q2, facts = generated["q2"], training["q2"], generated.facts
    near, real_near, scatter = generated["near_integer"], training["near_integer"], generated["scatter"]
    probability = facts.get("sector_p")
    checks = {
        "bias": (
            not abs(q2.value - real_q2.value) <= real_q2.error / 2 + 2 * q2.error,
            f"Its ⟨Q²⟩ is {q2.digits}, and the training set's {real_q2.digits}.",
        ),
        "peaks": (
            near.value < 0.95 * real_near.value - real_near.error,
            f"{near.value:.0%} of its charges are near an integer, against a real {real_near.value:.0%}.",
        ),
        "sectors": (
            probability is not None and probability < 0.01,
            "It fills the sectors otherwise than the held-out charges do (p < 0.01).",
        ),
        "scatter": (
            scatter.value > 1.3,
            f"⟨Q²⟩ of {SET_SIZE} charges scatters {scatter.value:.1f} times as much as if independent.",
        ),
        "copies": (
            facts["copy_correlation"] > _COPYING or facts["copies"] > 0.1,
            f"It copies its training set: a typical row has correlation {facts['copy_correlation']:.2f} with "
            f"a training row, and {facts['copies']:.0%} of the charges are repeats.",
        ),
    }
    return tuple(Notice(code, message) for code, (failed, message) in checks.items() if failed)

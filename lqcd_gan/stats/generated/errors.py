"""Errors of generated charges. They are not new measurements: they inherit the training set's error."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from lqcd_gan.stats.autocorrelation import gamma_method
from lqcd_gan.stats.estimate import Estimate, Notice, first_doubt, from_parts
from lqcd_gan.stats.resampling import jackknife
from lqcd_gan.stats.results import Results

UNRELIABLE_TRAINING = "training set is unreliable"


def generator_notices(
    training_q2: Estimate, generator_q2: Estimate, training_warnings: Sequence[str], failures: Sequence[str]
) -> tuple[Notice, ...]:
    """The reasons to distrust a generator's samples. The arguments are those of `generated_results`."""
    notices = []
    if failures:
        message = " ".join(["The generator failed its checks against its training set.", *failures])
        notices.append(Notice("generator_failed", message, "generator failed its checks"))
    if abs(generator_q2.value - training_q2.value) > training_q2.error:
        message = (
            f"The generator is biased: its ⟨Q²⟩ is {generator_q2.digits}, its training set's "
            f"{training_q2.digits}. The error of χ includes the difference, but the training set itself "
            "gives the better result."
        )
        notices.append(Notice("generator_biased", message, "generator is biased"))
    if training_warnings:
        message = " ".join(["In the training set:", *training_warnings])
        notices.append(Notice("training_set", message, UNRELIABLE_TRAINING))
    return tuple(notices)


def generator_doubt(notices: Sequence[Notice]) -> str | None:
    """The doubt that `generator_notices` cast on the samples. The last lies deepest."""
    return first_doubt(reversed(notices))


def generated_results(
    charge: np.ndarray,
    *,
    training_q2: Estimate,
    generator_q2: Estimate,
    scatter: float,
    training_warnings: Sequence[str] = (),
    failures: Sequence[str] = (),
) -> Results:
    """Estimates `q2` from generated charges, with the parts `training`, `bias` and `sampling` in its error.

    Beside it stand the plain jackknife, `q2_without_training_error`, and the series' own `tau_int`.

    Args:
        charge: float[n].
        training_q2: ⟨Q²⟩ of the training set.
        generator_q2: ⟨Q²⟩ of the generator, from a large sample.
        scatter: The error of ⟨Q²⟩ over n generated charges, times √n.
        training_warnings: Reasons to distrust the training set.
        failures: The checks that the generator failed.
    """
    bias = generator_q2.value - training_q2.value
    notices = generator_notices(training_q2, generator_q2, training_warnings, failures)
    doubt = generator_doubt(notices)
    naive = jackknife(lambda q2: q2, charge**2)
    q2 = from_parts(
        naive.value,
        doubt,
        training=training_q2.error,
        bias=math.hypot(bias, generator_q2.error),
        sampling=scatter / math.sqrt(len(charge)),
    )
    estimates = {
        "q2": q2,
        "q2_without_training_error": naive.doubted(doubt),
        "training_q2": training_q2.doubted(UNRELIABLE_TRAINING if training_warnings else None),
        "tau_int": gamma_method(charge).tau_int.doubted(doubt),
    }
    return Results(estimates, notices)


def mean_over_rows(values: np.ndarray, row_length: int) -> Estimate:
    """Averages float[n] values that were generated in rows: rows are independent, values in a row are not."""
    rows = len(values) // row_length
    if rows < 2:
        return Estimate(float(np.mean(values)), math.nan)
    row_means = np.reshape(values[: rows * row_length], (rows, row_length)).mean(axis=1)
    return dataclasses.replace(jackknife(lambda mean: mean, row_means), value=float(np.mean(values)))

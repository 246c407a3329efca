"""The checks that a generator passes or fails against its own training set."""

import math

import jax
import numpy as np

from lqcd_gan import gan, io, stats
from lqcd_gan.workflows.generators.trained_generator import TrainedGenerator, take, total_charge
from lqcd_gan.workflows.generators.training_set import Examples

CHARGES_DRAWN = 400 * stats.SET_SIZE
_FIELDS_DRAWN = 512
_SATURATED = 0.9  # in the networks' units, where the bulk of the training set stays far below


def is_stuck(key: jax.Array, trained: TrainedGenerator) -> bool:
    """Whether the generator's output is not finite, or mostly at the ends of its range."""
    outputs = trained.transform.forward(next(trained.raw_blocks(key)))
    return not np.median(np.abs(outputs)) < _SATURATED


def measure_charges(
    generated: np.ndarray, row_length: int, training_rows: np.ndarray, distance: float
) -> stats.Results:
    """The distribution and the independence of float[n] charges that were drawn in rows of this length."""
    rows = generated[: len(generated) // row_length * row_length].reshape(-1, row_length)
    return stats.distribution(rows, distance) | stats.independence(generated, training_rows)


def check_generator(key: jax.Array, trained: TrainedGenerator, examples: Examples) -> io.GeneratorCheck:
    """Measures a large sample of the generator's, and judges it."""
    distance, charges = trained.info.training.sector_spacing, examples.charges
    correction = copy_correlation = None
    if trained.makes_fields:
        fields = take(trained.raw_blocks(key), _FIELDS_DRAWN)
        if trained.imposes_charge:
            fields, corrections = gan.impose_sectors(fields, distance)
            correction = float(np.median(corrections))
        real = stats.field_quality(examples.samples, distance, charges.timeline)
        faults = stats.field_faults(stats.field_quality(fields, distance), real, real)
        generated = total_charge(fields)
    else:
        generated = take(trained.blocks(key), CHARGES_DRAWN).astype(float)
        results = measure_charges(generated, trained.row_length, examples.rows, distance)
        faults = stats.charge_faults(results, stats.distribution(charges.charge, distance, charges.timeline))
        copy_correlation = results.facts["copy_correlation"]
    q2 = stats.mean_over_rows(generated**2, trained.row_length)
    return io.GeneratorCheck(
        q2=q2.value,
        q2_error=q2.error,
        row_length=trained.row_length,
        row_scatter=q2.error * math.sqrt(len(generated) // trained.row_length),
        copy_correlation=copy_correlation,
        correction=correction,
        failures=tuple(fault.message for fault in faults),
    )

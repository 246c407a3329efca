"""Judges whether charges can be trained on, and records what a model must remember of them."""

import dataclasses
import hashlib
import math
from typing import NamedTuple

import jax
import numpy as np

from lqcd_gan import gan, io, stats
from lqcd_gan.errors import InputError
from lqcd_gan.workflows.analysis.charges import Charges
from lqcd_gan.workflows.analysis.ensemble_checks import judged, short_flow_notice
from lqcd_gan.workflows.generators.training_config import TrainConfig

_PEAKED = 0.75  # the share near an integer; a smooth distribution has 0.4


class Examples(NamedTuple):
    """What a network learns from.

    Attributes:
        charges: The measurements.
        rows: Their charges, dealt into the paper's rows.
        samples: `[n, *shape]`: those rows, single charges or fields, as the recipe needs.
    """

    charges: Charges
    rows: np.ndarray
    samples: np.ndarray


def gather_examples(key: jax.Array, charges: Charges, config: TrainConfig) -> Examples:
    """Reads and arranges the samples for this target and recipe."""
    rows = gan.into_rows(key, charges.charge)
    if config.target == "density":
        return Examples(charges, rows, charges.densities())
    single = sample_shape(config, len(charges.charge), ()) == (1,)
    return Examples(charges, rows, charges.charge[:, None] if single else rows)


def sample_shape(config: TrainConfig, size: int, lattice: tuple[int, ...]) -> tuple[int, ...]:
    """Of one sample for the networks, if there are `size` measurements: a field, a row or a single charge."""
    if config.target == "density":
        return lattice
    return (gan.row_layout(size)[1],) if config.recipe == "paper" else (1,)


def describe_training_set(charges: Charges) -> io.TrainingSet:
    """The size, moments and true error of the charges.

    Raises:
        InputError: If they are too few, or if nothing generated from them could be given a true error.
    """
    path, charge, timeline = charges.path, charges.charge, charges.timeline
    if charges.provenance is not None:
        raise InputError(
            f"{path} holds generated charges, which are not measurements; train on Monte Carlo data"
        )
    if len(charge) < gan.MIN_CHARGES:
        raise InputError(
            f"{path} holds {len(charge)} charges, and training needs at least {gan.MIN_CHARGES}; measure more"
        )
    results = stats.charge_results(charge, judged(charges).timeline)
    q2, tau_int_q2 = results.estimates["q2"], results.estimates["tau_int_q2"]
    warnings = [notice.message for notice in results.notices]
    if q2 is None or tau_int_q2 is None or not math.isfinite(q2.error):
        reason = warnings[0] if warnings else "Q² never changes; check the data."
        raise InputError(f"{path} cannot be trained on, as its ⟨Q²⟩ has no error. {reason}")
    if short_flow := short_flow_notice(charges):
        warnings.append(short_flow.message)
    distance = stats.peak_distance(charge)
    given_scale = None if charges.spacing_fm is None else charges.scale
    identity = np.stack([charge, timeline.chain, timeline.slot]).astype("<f8")
    described = io.TrainingSet(
        size=len(charge),
        digest=hashlib.sha256(identity.tobytes()).hexdigest(),
        q2=q2.value,
        q2_error=q2.error,
        tau_int_q2=tau_int_q2.value,
        lattice=charges.lattice,
        beta=charges.beta,
        spacing_fm=charges.spacing_fm,
        spacing_error_fm=(given_scale.spacing_fm.error or None) if given_scale else None,
        flow_time=charges.flow_time,
        sector_spacing=distance,
        has_peaks=bool(stats.near_integer(charge, distance).mean() > _PEAKED),
        warnings=tuple(warnings),
    )
    if charges.definition is None:
        return described
    colors, flow, charge_definition = charges.definition
    return dataclasses.replace(described, colors=colors, flow=flow, charge_definition=charge_definition)

"""Draws charges or fields from a saved model into a file."""

from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
from tqdm import tqdm

from lqcd_gan import __version__, io
from lqcd_gan.errors import InputError
from lqcd_gan.io.models import read_finished_model
from lqcd_gan.io.samples import check_samples_name, write_samples
from lqcd_gan.io.storage import refuse_existing
from lqcd_gan.workflows.generators.trained_generator import TrainedGenerator, first
from lqcd_gan.workflows.runtime.progress import progress_bar


def sample(
    model: Path, out: Path, count: int, seed: int, sector: int | None = None, overwrite: bool = False
) -> io.Provenance:
    """Writes `count` generated samples to `out`, a block at a time, and returns their provenance.

    Args:
        model: A model folder, or its model.h5.
        out: A file name that ends in .h5 or, for charges, in .txt.
        count: Charges or fields to write.
        seed: Of the generator's noise.
        sector: The topological charge of every field; None for any.
        overwrite: Whether an existing `out` may be replaced.
    """
    if count < 1:
        raise InputError(f"--count must be at least 1, not {count}")
    if not overwrite:
        refuse_existing(out)
    trained = TrainedGenerator(read_finished_model(model))
    info = trained.info
    check_samples_name(out, trained.makes_fields)
    if sector is not None and not trained.makes_fields:
        raise InputError(f"{model} generates charges, and --charge selects among fields; leave it out")
    assert info.generator is not None
    provenance = io.Provenance(
        training=info.training,
        generator=info.generator,
        recipe=info.flags["recipe"],
        steps=info.steps,
        model_seed=info.flags["seed"],
        seed=seed,
        count=count,
        version=__version__,
        target=info.flags["target"],
        sector=sector,
    )

    def blocks(bar: tqdm) -> Iterator[np.ndarray]:
        for block in first(trained.blocks(jax.random.key(seed), sector), count):
            yield block
            bar.update(len(block))

    with progress_bar("sampling", count, unit=provenance.target) as bar:
        write_samples(out, blocks(bar), provenance)
    return provenance

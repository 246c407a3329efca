"""A saved model, ready to draw from."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator

import jax
import numpy as np

from lqcd_gan import gan, io
from lqcd_gan.errors import InputError
from lqcd_gan.io.models import snapshots

# Blocks have a fixed size, so that a larger count only appends to a smaller one.
_CHARGES_IN_BLOCK, _SITES_IN_BLOCK = 25_600, 2**18
_MOST_TRIES = 5000


class TrainedGenerator:
    """Draws float32 samples in physical units: charges `[n]` or fields `[n, *lattice]`."""

    def __init__(self, model: io.Model):
        self.info, self._arrays = model.info, model.arrays
        self.recipe = gan.Recipe.from_json(model.info.recipe)
        self.transform = gan.Transform(**model.info.transform)
        self.makes_fields = model.info.flags["target"] == "density"
        self._charges_in_sample = 1 if self.makes_fields else self.recipe.architecture.shape[0]
        self.snapshots = snapshots(model)
        self._shapes = gan.variable_shapes(self.recipe.architecture)

    @property
    def imposes_charge(self) -> bool:
        """Whether `blocks` moves each field's charge onto a peak of the training set's."""
        return self.makes_fields and self.recipe.imposes_charge and self.info.training.has_peaks

    @property
    def row_length(self) -> int:
        """How many successive charges or fields depend on each other."""
        return self.recipe.group * self._charges_in_sample

    @property
    def steps_per_epoch(self) -> float:
        """The steps in which training sees as many real samples as there are."""
        return max(1.0, self.info.training.size / self._charges_in_sample / self.recipe.batch)

    def raw_blocks(self, key: jax.Array, symmetric: bool = True) -> Iterator[np.ndarray]:
        """What the generator itself makes, without end. `symmetric=False` leaves out any random symmetry."""
        recipe = self.recipe if symmetric else dataclasses.replace(self.recipe, symmetric=False)
        variables = gan.from_named_arrays(self._arrays, {"generator": self._shapes[0]})["generator"]
        size, group = math.prod(self.recipe.architecture.shape), self.recipe.group
        count = group * max(
            1, (_SITES_IN_BLOCK if self.makes_fields else _CHARGES_IN_BLOCK) // (group * size)
        )
        for block in itertools.count():
            outputs = gan.generate(jax.random.fold_in(key, block), variables, recipe, count)
            samples = self.transform.inverse(np.asarray(outputs))
            yield samples if self.makes_fields else samples.ravel()

    def blocks(self, key: jax.Array, sector: int | None = None) -> Iterator[np.ndarray]:
        """The model's samples, without end. With a `sector`, fields of any other charge are passed over."""
        distance, misses = self.info.training.sector_spacing, 0
        for block in self.raw_blocks(key):
            samples = gan.impose_sectors(block, distance)[0] if self.imposes_charge else block
            if sector is not None:
                samples = samples[np.rint(total_charge(samples) / distance) == sector]
                misses = 0 if len(samples) else misses + len(block)
            if misses >= _MOST_TRIES:
                raise InputError(
                    f"none of {misses} generated fields had --charge={sector}; ask for a smaller one"
                )
            yield samples

    def surprise(self, fields: np.ndarray) -> np.ndarray:
        """`[n]`: the discriminator's `gan.surprise` at each field."""
        variables = gan.from_named_arrays(self._arrays, {"discriminator": self._shapes[1]})["discriminator"]
        sizes = self.recipe.architecture
        return np.concatenate(
            [gan.surprise(variables, self.transform.forward(f[None]), sizes) for f in fields]
        )


def first(blocks: Iterable[np.ndarray], count: int) -> Iterator[np.ndarray]:
    """The blocks that hold the first `count` samples, and no more."""
    for block in blocks:
        yield block[:count]
        count -= len(block)
        if count <= 0:
            return


def take(blocks: Iterable[np.ndarray], count: int) -> np.ndarray:
    """The first `count` samples in one array."""
    return np.concatenate([*first(blocks, count)])


def total_charge(samples: np.ndarray) -> np.ndarray:
    """float64 `[n]`, of fields or of charges."""
    return samples.sum(tuple(range(1, samples.ndim)), dtype=float)

"""Named choices of network and optimiser."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Self

import msgspec

from lqcd_gan.gan.architecture import Architecture, Layer


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Everything that defines a training run but its data and seed.

    Attributes:
        architecture: Sizes of the networks.
        steps: The usual length of training. Both rates fall along a cosine to `final_rate` of themselves
            over these steps, and then stay.
        batch: Generated samples in a step, and real ones.
        generator_rate: Adam's first learning rate for the generator.
        discriminator_rate: The same for the discriminator.
        final_rate: See `steps`.
        momentum: Adam's first decay rate.
        symmetric: Whether samples pass through `random_symmetry`: real ones in training, then generated ones.
        matching: The weight of `matching.mismatch` in the generator's loss.
        blur: The width, in units of Q, of the noise on all charges that the discriminator sees.
        imposes_charge: Whether sampled fields pass through `impose_sectors`.
    """

    architecture: Architecture
    steps: int
    batch: int
    generator_rate: float
    discriminator_rate: float
    final_rate: float = 0.01
    momentum: float = 0.5
    symmetric: bool = False
    matching: float = 0.0
    blur: float = 0.0
    imposes_charge: bool = False

    @property
    def group(self) -> int:
        """How many samples are drawn together. Batch norm needs the batch size that it learned with."""
        return 1 if self.architecture.local else self.batch

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        """Rebuilds a recipe from `dataclasses.asdict` of it, after a trip through JSON."""
        return msgspec.convert(fields, cls)


def paper_architecture(shape: tuple[int, ...], channels: int = 64, dropout: float = 0.3) -> Architecture:
    """Tables 2 and 3, with this many channels at half resolution. The paper has 64 in one dimension."""
    return Architecture(
        shape,
        latent=100,
        dense=(10000, 100, 4, 100, 4, 100, 4 * channels),
        up=(Layer(2 * channels, 3), Layer(channels, 4, 2), Layer(1, 4, 2)),
        down=(Layer(channels, 4, 2), Layer(2 * channels, 4, 2)),
        dropout=dropout,
    )


def paper_recipe(shape: tuple[int, ...]) -> Recipe:
    """The paper's networks and losses for rows of charges or for fields. What it leaves open is ours."""
    if len(shape) == 1:
        return Recipe(
            paper_architecture(shape, dropout=0.1), 4000, 3, generator_rate=1e-4, discriminator_rate=5e-4
        )
    return Recipe(paper_architecture(shape, 8), 15000, 8, 2e-4, 1e-3, final_rate=1.0)


def default_recipe(shape: tuple[int, ...]) -> Recipe:
    """Our networks and losses for single charges, of shape (1,), or for fields."""
    if len(shape) == 1:
        hidden = (Layer(32), Layer(32))
        architecture = Architecture(shape, 1, (*hidden, Layer(1)), hidden, gain=4.0, waves=12)
        return Recipe(
            architecture, 3000, 1024, 1e-3, 1e-3, momentum=0.9, symmetric=True, matching=15.0, blur=0.025
        )
    up = (Layer(64, 3), Layer(64), Layer(24, 4, 2), Layer(24), Layer(1, 4, 2))
    down = (Layer(16, 4, 2), Layer(32, 4, 2), Layer(32))
    architecture = Architecture(shape, 8, up, down, gain=6.0, smoothing=2)
    return Recipe(architecture, 4000, 8, 5e-4, 1e-4, symmetric=True, matching=10.0, imposes_charge=True)


RECIPES: dict[str, Callable[[tuple[int, ...]], Recipe]] = {"default": default_recipe, "paper": paper_recipe}

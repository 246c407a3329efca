"""The settings of a training run. This module loads no JAX, so that --help can show them at once."""

import dataclasses

from lqcd_gan.definitions import check_choice
from lqcd_gan.errors import InputError

TARGETS = ("charge", "density")
RECIPES = ("default", "paper")


@dataclasses.dataclass(frozen=True)
class TrainConfig:
    """What to train, and for how long.

    Attributes:
        seed: Of the initial weights and of every random number in training.
        steps: Updates of both networks, by default the recipe's. A resumed run may change it.
        recipe: The name of a choice of networks and optimiser.
        target: What the model generates.
    """

    seed: int
    steps: int | None = None
    recipe: str = "default"
    target: str = "charge"

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 1:
            raise InputError(f"--steps must be at least 1, not {self.steps}")
        check_choice("--recipe", self.recipe, RECIPES)
        check_choice("--target", self.target, TARGETS)

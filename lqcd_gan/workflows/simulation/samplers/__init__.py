"""The algorithms that `--algorithm` can name: one row and one file for each. This module loads no JAX."""

import importlib
from typing import Any, Protocol, cast

from lqcd_gan.settings import Settings

SAMPLERS = {
    "heatbath": "Cabibbo-Marinari heatbath, each sweep followed by --overrelax of overrelaxation",
}


class Sampler(Protocol):
    """What a sampler's file defines."""

    def step(self, key: Any, state: Any, sweeps: Any, settings: Settings) -> tuple[Any, dict[str, Any]]:
        """The links after so many sweeps, and numbers to show beside the progress, such as an acceptance.

        It is pure, and runs under `vmap`. `sweeps` is traced, and may be zero.
        """

    def cost(self, settings: Settings) -> float:
        """That of one sweep, in plain heatbath sweeps."""


def sampler_of(settings: Settings) -> Sampler:
    return cast(Sampler, importlib.import_module(f"{__name__}.{settings.algorithm}"))

"""The heatbath with overrelaxation, as a `Sampler`."""

import jax

from lqcd_gan import gauge
from lqcd_gan.settings import Settings

_OVERRELAX_COST, _FURTHER_HIT_COST = 0.56, 0.45  # from the benchmarks on a CPU


def step(key: jax.Array, links: jax.Array, sweeps: jax.Array, settings: Settings) -> tuple[jax.Array, dict]:
    """Every draw is accepted, so there is nothing to tell."""
    return gauge.heatbath(key, links, settings.beta, sweeps, settings.overrelax, settings.hits), {}


def cost(settings: Settings) -> float:
    return 1 + (settings.hits - 1) * _FURTHER_HIT_COST + settings.overrelax * _OVERRELAX_COST

"""A program that uses all that the CUDA back end does, for its self-check."""

from typing import Any

import jax
import numpy as np
from jax import lax

from lqcd_gan.stencil.dispatch import program
from lqcd_gan.stencil.lattice import Lattice
from lqcd_gan.stencil.operands import Neighbours, PerComponent, Tap

_TAPS = (
    (Tap(0), Tap(0, (1, 0, 0, 0)), Tap(1, (0, -1, 1, 0))),
    (Tap(1), Tap(1, (0, 0, 0, -1)), Tap(0, (-1, 1, 0, 0))),
)


def _mixed(values: Any, weight: jax.Array) -> jax.Array:
    """The loop has its own length at each site, and ends on garbage too."""
    start = values[0] + weight * values[1] * values[2]
    return lax.while_loop(lambda z: (abs(z.real) > 0.3) & (abs(z.real) < 1e3), lambda z: 0.5 * z, start)


@program
def _mix(lattice: Lattice, array: jax.Array) -> jax.Array:
    weights = PerComponent(np.array([0.5, -0.25], "complex64"))
    field = lattice.map(_mixed, Neighbours(lattice.pack(array), _TAPS), weights)
    return lattice.unpack(lattice.sweep(_mixed, Neighbours(field, _TAPS), weights))


def mix_a_batch() -> jax.Array:
    """A map and a sweep, on two lattices that take several blocks of threads each."""
    return jax.vmap(_mix)(np.exp(1j * np.arange(2 * 2 * 384)).astype("complex64").reshape(2, 2, 4, 6, 4, 4))

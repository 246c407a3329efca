"""Random numbers inside site functions.

A number is a pure function of (key, sweep, direction, site, place in the link's sequence), so it does
not depend on the back end, the layout or the number of threads.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from lqcd_gan import stencil

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_KEY_PARITY = np.uint32(0x1BD11BDA)


@jax.jit
def threefry(seed: jax.Array, first: jax.Array, second: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Threefry-2×32 with 20 rounds (Salmon et al., SC11), as in `jax.random`, in plain operations."""
    schedule = (seed[0], seed[1], seed[0] ^ seed[1] ^ _KEY_PARITY)
    first, second = first + schedule[0], second + schedule[1]
    for injection in range(1, 6):
        for turn in range(4 * injection - 4, 4 * injection):
            first, rotation = first + second, _ROTATIONS[turn % 8]
            second = (second << rotation | second >> 32 - rotation) ^ first
        first, second = first + schedule[injection % 3], second + (schedule[(injection + 1) % 3] + injection)
    return first, second


def seeds(key: jax.Array) -> stencil.PerComponent:
    """An operand with one seed for each direction."""
    return stencil.PerComponent(jax.random.bits(key, (4, 2), "uint32"))


def site_numbers(lattice: stencil.Lattice) -> stencil.Neighbours:
    """An operand that tells each of a site's four links the site's number."""
    numbers = jnp.zeros((1,) * 5, "uint32")
    # By coordinates, so that each device of a split lattice counts only its own sites.
    for extent, coordinate in zip(
        lattice.shape, jnp.indices(lattice.shape, "uint32", sparse=True), strict=True
    ):
        numbers = numbers * extent + coordinate[None]
    return stencil.Neighbours(lattice.pack(numbers), (stencil.Tap(0),) * 4)


def uniform(seed: jax.Array, site: jax.Array, start: Any, count: int, dtype: Any) -> jax.Array:
    """An even `count` of numbers, uniform on (0, 1), that use up the places `start` to `start + count`."""
    single = np.dtype(dtype) == np.float32
    places = start + np.arange(count // 2 if single else count, dtype="uint32")
    high, low = threefry(seed, jnp.broadcast_to(site, places.shape), places)

    def leading(word: jax.Array, bits: int) -> jax.Array:
        return lax.bitcast_convert_type(word >> 32 - bits, "int32").astype(dtype)

    if single:
        return (leading(jnp.concatenate([high, low]), 23) + 0.5) * 2.0**-23
    return (leading(high, 26) * 2.0**26 + leading(low, 26) + 0.5) * 2.0**-52

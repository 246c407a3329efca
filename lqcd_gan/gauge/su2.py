"""SU(2) as unit quaternions: the moves from which the SU(N) updates are made.

The quaternion (a, b), two complex numbers, stands for the matrix [[a, b], [−b*, a*]].
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from lqcd_gan.gauge import group, random_numbers

Quaternion = tuple[jax.Array, jax.Array]

_EQUAL_ACCEPTANCE = 0.86  # the strength at which both proposals are accepted 46% of the time


def as_matrix(quaternion: Quaternion) -> jax.Array:
    a, b = quaternion
    return jnp.stack([a, b, -b.conj(), a.conj()]).reshape(2, 2)


@jax.jit
def nearest(block: jax.Array) -> tuple[jax.Array, jax.Array]:
    """(V, k) such that Re tr(g·block) = k Re tr(g V†) for all g in SU(2), with V in SU(2) and k ≥ 0."""
    a, b = block[0, 0].conj() + block[1, 1], block[1, 0].conj() - block[0, 1]
    a = a + jnp.finfo(a.dtype).tiny ** 0.25  # any V will do for a zero block, but 0/0 will not
    length = jnp.sqrt(group.norm_squared(a) + group.norm_squared(b))
    scale = (1 / length).astype(a.dtype)
    return as_matrix((a * scale, b * scale)), 0.5 * length


def _draw_deficit(
    strength: jax.Array, seed: jax.Array, site: jax.Array, place: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """δ = 1 − x, for x with the density √(1 − x²) exp(strength·x), and the next place in the sequence.

    A large strength takes the proposal of Kennedy and Pendleton (Phys. Lett. B 156, 393), and a small one,
    where that stalls, the Haar measure. The loop has no cap, so the draw is exact.
    """

    def attempt(state: Any) -> Any:
        u = random_numbers.uniform(seed, site, state[1], 4, strength.dtype)
        exponential, cosine = -jnp.log(u[:2]), jnp.cos(math.tau * u[2])
        peaked = (exponential[0] + exponential[1] * cosine**2) / jnp.maximum(strength, _EQUAL_ACCEPTANCE)
        flat = 1 - jnp.sqrt(u[3]) * cosine
        weak = strength < _EQUAL_ACCEPTANCE
        # A NaN fails both comparisons, so it ends the loop.
        rejected = jnp.where(weak, exponential[0] < strength * flat, u[3] ** 2 > 1 - 0.5 * peaked)
        return jnp.where(weak, flat, peaked), state[1] + 4, rejected

    return lax.while_loop(lambda state: state[2], attempt, (jnp.zeros_like(strength), place, True))[:2]


@jax.jit
def draw(
    strength: jax.Array, seed: jax.Array, site: jax.Array, place: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """An SU(2) matrix g with the weight exp(strength·Re tr g / 2), and the next place in the sequence."""
    deficit, place = _draw_deficit(strength, seed, site, place)
    u = random_numbers.uniform(seed, site, place, 2, strength.dtype)
    radius_squared = jnp.maximum(deficit * (2 - deficit), 0)  # a rounded cosine can exceed 1
    height, angle = 2 * u[0] - 1, math.tau * u[1]
    across = jnp.sqrt(radius_squared * (1 - height**2))
    a = lax.complex(1 - deficit, jnp.sqrt(radius_squared) * height)
    return as_matrix((a, lax.complex(across * jnp.cos(angle), across * jnp.sin(angle)))), place + 2

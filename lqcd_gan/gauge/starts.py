"""Gauge fields to start from, and putting a field back into the group."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from lqcd_gan import stencil
from lqcd_gan.gauge import checks, group, random_numbers


def _filled(value: np.ndarray, shape: tuple[int, ...], sharding: Any) -> jax.Array:
    """Each device makes only its own part."""
    return jax.jit(jnp.broadcast_to, static_argnums=1, out_shardings=sharding)(value, shape)


def cold_start(
    shape: Sequence[int], dtype: Any = jnp.complex64, colors: int = 3, sharding: Any = None
) -> jax.Array:
    """The field whose links are all the identity.

    Args:
        shape: the extents `(t, x, y, z)`.
        dtype: `complex64`, or `complex128` in JAX's x64 mode.
        colors: the N of SU(N).
        sharding: to split the field along time as it is made, `NamedSharding(mesh, P(None, axis))`.

    Returns:
        `links[mu, t, x, y, z, a, b]`.
    """
    checks.check_shape(shape, colors)
    checks.check_dtype(dtype)
    return _filled(np.eye(colors, dtype=dtype), (4, *shape, colors, colors), sharding)


@functools.cache
def _haar_link_fn(dtype: np.dtype, colors: int) -> Any:
    def haar_link(site: jax.Array, seed: jax.Array) -> jax.Array:
        shape = (2, colors, colors)
        radial, angular = random_numbers.uniform(
            seed, site, 0, math.prod(shape), jnp.finfo(dtype).dtype
        ).reshape(shape)
        radius, angle = jnp.sqrt(-jnp.log(radial)), math.tau * angular
        gaussian = lax.complex(radius * jnp.cos(angle), radius * jnp.sin(angle))
        # Nearly parallel rows leave one pass of Gram–Schmidt short of full precision.
        return group.orthonormalize(group.orthonormalize(gaussian))

    return haar_link


@stencil.program
def _hot_start(lattice: stencil.Lattice, _like: jax.Array, key: jax.Array, *, colors: int) -> jax.Array:
    site_fn = _haar_link_fn(_like.dtype, colors)
    return lattice.unpack(
        lattice.map(site_fn, random_numbers.site_numbers(lattice), random_numbers.seeds(key))
    )


def hot_start(
    key: jax.Array, shape: Sequence[int], dtype: Any = jnp.complex64, colors: int = 3, sharding: Any = None
) -> jax.Array:
    """A field of independent links, each drawn from the Haar measure. See `cold_start` for the rest."""
    checks.check_shape(shape, colors)
    checks.check_dtype(dtype)
    return _hot_start(_filled(np.zeros((), dtype), (1, *shape), sharding), key, colors=colors)


@stencil.program
def _reunitarize(lattice: stencil.Lattice, links: jax.Array) -> jax.Array:
    return lattice.unpack(lattice.map(group.orthonormalize, stencil.own(lattice.pack(links), 4), reuse=0))


def reunitarize(links: jax.Array) -> jax.Array:
    """Removes rounding errors from `links` by Gram–Schmidt on the rows of each link, as MILC does."""
    return _reunitarize(checks.as_links(links))

"""Lattice programs on gauge links, which give no numbers for links outside SU(N)."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from lqcd_gan import stencil
from lqcd_gan.errors import InputError
from lqcd_gan.gauge import group

_TOLERANCE_PER_COLOR = 1e-4  # a long flow in single precision stays a hundred times nearer to the group


def _in_group(link: jax.Array) -> jax.Array:
    return group.defect_squared(link) < (_TOLERANCE_PER_COLOR * len(link)) ** 2


def _spoiled_outside_group(link: jax.Array) -> jax.Array:
    """A factor, unlike a choice, spoils the derivatives too."""
    return link * jnp.where(_in_group(link), 1.0, jnp.nan).astype(link.dtype)


def pack_links(lattice: stencil.Lattice, links: jax.Array) -> stencil.Field:
    """Links as a field, with NaN for each that is outside SU(N). The kernels' short cuts need the group."""
    return lattice.pack(links, _spoiled_outside_group)


@jax.jit
def _any_nan(result: Any) -> jax.Array:
    # A spoiled link is NaN throughout, so one entry tells.
    leaves = (x[..., 0, 0] if x.ndim == 7 else x for x in jax.tree.leaves(result))
    return jnp.stack([jnp.isnan(x.real).any() for x in leaves]).any()


@stencil.program
def _count_outside_group(lattice: stencil.Lattice, links: jax.Array) -> jax.Array:
    return jnp.isnan(lattice.unpack(pack_links(lattice, links))[..., 0, 0]).sum()


def link_program(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `stencil.program` that uses `pack_links`. Unless it is traced, links outside SU(N) are an error."""
    program = stencil.program(function)

    @functools.wraps(function)
    def call(links: jax.Array, *values: Any, **static: Any) -> Any:
        result = program(links, *values, **static)
        traced = any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(result))
        if not traced and _any_nan(result) and (count := int(_count_outside_group(links))):
            raise InputError(
                f"{count} of the links are not in SU({links.shape[-1]}); check their layout, scale and "
                "boundary signs, or call gauge.reunitarize if they are only rounded."
            )
        return result

    return call

"""Smoothing in finite steps: stout smearing, APE smearing and cooling."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from lqcd_gan import stencil
from lqcd_gan.gauge import checks, group, staples
from lqcd_gan.gauge.action import WILSON
from lqcd_gan.gauge.curvature import CurvedLinks, with_curvature
from lqcd_gan.gauge.geometry import DIRECTIONS, T, others
from lqcd_gan.gauge.programs import link_program, pack_links
from lqcd_gan.gauge.smoothing import forces
from lqcd_gan.gauge.smoothing.flow import move

_MAX_STOUT_WEIGHT = 0.3  # the exponential is exact up to here
_PROJECTION_ROUNDINGS = 64  # a pass that moves a link less than this has found the maximum
_MAX_PROJECTION_PASSES = 1000


def _planes(spatial: bool) -> np.ndarray:
    """`[mu, k]`, which of each direction's three planes take part."""
    return np.array([[not (spatial and T in (mu, nu)) for nu in others(mu)] for mu in DIRECTIONS])


def stout_step(lattice: stencil.Lattice, state: CurvedLinks, weight: Any, spatial: bool) -> CurvedLinks:
    """An Euler step of the Wilson flow."""
    site_fn, operands = forces.wilson(lattice, state, weight, _planes(spatial))
    return move(lattice, state.links, lattice.map(site_fn, *operands), "wilson")


def _climb(link: jax.Array, target: jax.Array) -> jax.Array:
    """Maximises Re tr(U·target) in each SU(2) subgroup in turn."""
    for pair in staples.subgroups(link):
        link = staples.rotate(link, staples.best_rotation(link, target, pair)[0], pair)
    return link


def _cooled_link(around: Any) -> jax.Array:
    return group.orthonormalize(_climb(*WILSON.link_and_staples(around)))


def cooling_sweep(lattice: stencil.Lattice, links: stencil.Field) -> stencil.Field:
    return lattice.sweep(_cooled_link, WILSON.around(links))


def _ape_link(around: Any, kept: jax.Array, weights: jax.Array) -> jax.Array:
    link, planes = around
    pairs = (weights[k] * staples.staple_pair(plane) for k, plane in enumerate(planes))
    target = kept * group.dagger(link) + group.add_up(pairs)
    settled = float(_PROJECTION_ROUNDINGS * jnp.finfo(link.dtype).eps) ** 2

    def climb(state: Any) -> Any:
        higher = _climb(state[0], target)
        return higher, group.norm_squared(higher - state[0]), state[2] + 1

    def moving(state: Any) -> jax.Array:
        return (state[1] > settled) & (state[2] < _MAX_PROJECTION_PASSES)

    return group.orthonormalize(lax.while_loop(moving, climb, (link, jnp.ones_like(kept), jnp.int32(0)))[0])


def ape_step(lattice: stencil.Lattice, links: stencil.Field, weight: Any, spatial: bool) -> stencil.Field:
    real, planes = jnp.finfo(links.dtype).dtype, _planes(spatial)
    weights = jnp.asarray(weight, real) * (planes / (4 if spatial else 6)).astype(real)
    kept = stencil.PerComponent(1 - 2 * weights.sum(1))
    return lattice.map(_ape_link, staples.around(links), kept, stencil.PerComponent(weights))


@link_program
def _stout(
    lattice: stencil.Lattice, links: jax.Array, weight: Any, *, steps: int, spatial: bool
) -> jax.Array:
    start = with_curvature(lattice, pack_links(lattice, links))
    end = stencil.repeat(lattice, lambda state: stout_step(lattice, state, weight, spatial), start, steps)
    return lattice.unpack(end.links)


@link_program
def _ape(lattice: stencil.Lattice, links: jax.Array, weight: Any, steps: Any, *, spatial: bool) -> jax.Array:
    def step(_: Any, field: stencil.Field) -> stencil.Field:
        return ape_step(lattice, field, weight, spatial)

    return lattice.unpack(lax.fori_loop(0, steps, step, pack_links(lattice, links)))


@link_program
def _cool(lattice: stencil.Lattice, links: jax.Array, *, sweeps: int) -> jax.Array:
    cooled = stencil.repeat(
        lattice, lambda field: cooling_sweep(lattice, field), pack_links(lattice, links), sweeps
    )
    return lattice.unpack(cooled)


def stout_smear(links: jax.Array, weight: Any = 0.1, steps: int = 1, spatial: bool = False) -> jax.Array:
    """Replaces each link by exp(−ρ P(U·Σ staples)) U (Morningstar and Peardon, hep-lat/0311018).

    Args:
        links: `[mu, t, x, y, z, a, b]`, in SU(N).
        weight: ρ, at most 0.3. A step matches the flow time ρ. Above 1/8, or 1/6 in space, repeated steps
            amplify the shortest waves.
        steps: how often; static.
        spatial: whether to use spatial staples only, and leave the links in time as they are.
    """
    weight = checks.in_range("weight", weight, 0, _MAX_STOUT_WEIGHT)
    return _stout(
        checks.as_links(links), weight, steps=checks.static_count("steps", steps), spatial=bool(spatial)
    )


def ape_smear(links: jax.Array, weight: Any = 0.6, steps: int = 1, spatial: bool = False) -> jax.Array:
    """Replaces each link by the V in SU(N) that maximises Re tr(V W†), for W = (1 − α) U + α (mean staple).

    The search for V is a loop, so this has forward derivatives only.

    Args:
        links: `[mu, t, x, y, z, a, b]`, in SU(N).
        weight: α, at most 1. A step matches the flow time α/6. Above 3/4, or 2/3 in space, repeated steps
            amplify the shortest waves.
        steps: how often.
        spatial: as in `stout_smear`.
    """
    weight = checks.in_range("weight", weight, 0, 1)
    checks.check_count("steps", steps)
    smeared = _ape(checks.as_links(links), weight, steps, spatial=bool(spatial))
    return checks.unless_too_small(smeared, jnp.nan, (steps, 0))


def cool(links: jax.Array, sweeps: int = 1) -> jax.Array:
    """Minimises the Wilson action in each SU(2) subgroup of each link, in the order of `heatbath`.

    A sweep roughly matches the flow time 1/3 (Bonati and D'Elia, arXiv:1401.2441). It needs even extents.
    """
    return _cool(checks.as_checkered_links(links), sweeps=checks.static_count("sweeps", sweeps))

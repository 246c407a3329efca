"""Z in dU/dt = Z U for each gradient flow, times a step, as a site function with its operands."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from lqcd_gan import stencil
from lqcd_gan.gauge.curvature import CurvedLinks, Lines, longer, loop_curvature
from lqcd_gan.gauge.geometry import DIRECTIONS, ORDERED_PLANES, UNIT, at, others, plane
from lqcd_gan.gauge.group import add_up, dagger, transport

_PLAQUETTE_WEIGHT, _RECTANGLE_WEIGHT = 5 / 3, -1 / 12  # Lüscher and Weisz, at tree level


class Force(NamedTuple):
    site_fn: Callable[..., jax.Array]
    operands: tuple[Any, ...]


def _for_each_plane(taps_fn: Callable[[int, int], Any]) -> tuple[Any, ...]:
    """For each link's direction μ, the taps of its three planes (μ, ν)."""
    return tuple(tuple(taps_fn(mu, nu) for nu in others(mu)) for mu in DIRECTIONS)


def _rectangle(long: int, short: int, offset: Any = (0, 0, 0, 0)) -> stencil.Tap:
    return at(ORDERED_PLANES.index((long, short)), offset)


_SIDES = _for_each_plane(lambda mu, nu: (at(plane(mu, nu)), at(plane(mu, nu), -UNIT[nu])))
_RUNGS = _for_each_plane(lambda mu, nu: at(nu, -UNIT[nu]))
_ORIENTATIONS = np.array(_for_each_plane(lambda mu, nu: 1 if mu < nu else -1))
# Above and below a link: the rectangles that it begins a long side of, ends one of, and is a short side of.
_RECTANGLES = _for_each_plane(
    lambda mu, nu: (
        (_rectangle(mu, nu), _rectangle(mu, nu, -UNIT[nu])),
        (_rectangle(mu, nu, -UNIT[mu]), _rectangle(mu, nu, -UNIT[mu] - UNIT[nu])),
        (_rectangle(nu, mu), _rectangle(nu, mu, -2 * UNIT[nu])),
    )
)
_FAR_RUNGS = _for_each_plane(lambda mu, nu: (at(nu, -UNIT[mu] - UNIT[nu]), at(nu, -2 * UNIT[nu])))
_BEHIND = tuple(at(mu, -UNIT[mu]) for mu in DIRECTIONS)
_IN_LINE = tuple((at(mu, -UNIT[mu]), at(mu), at(mu, UNIT[mu])) for mu in DIRECTIONS)


def _difference(rung: jax.Array, above: jax.Array, below: jax.Array) -> jax.Array:
    """−∇*_ν of a field in the algebra."""
    return transport(rung, below) - above


def _wilson(sides: Any, rungs: Any, weights: jax.Array) -> jax.Array:
    """Z_μ(n) = −P(U·staples) = −Σ_ν ∇*_ν G_μν(n), each plane with its weight."""
    return add_up(weights[k] * _difference(rungs[k], *side) for k, side in enumerate(sides))


def _symanzik(
    sides: Any,
    rungs: Any,
    weights: jax.Array,
    rectangles: Any,
    far_rungs: Any,
    behind: Any,
    weight: jax.Array,
) -> jax.Array:
    """Loops that reach the link by the same rung are added up before they are carried."""
    near, far = [], []
    for k, (begun, ended, tall) in enumerate(rectangles):
        above = weights[k] * sides[k][0] + weight * (begun[0] - tall[0])
        below = weights[k] * sides[k][1] + weight * (begun[1] - transport(far_rungs[k][1], tall[1]))
        near.append(_difference(rungs[k], above, below))
        far.append(_difference(far_rungs[k][0], *ended))
    return add_up(near) + weight * transport(behind, add_up(far))


def _zeuthen(forces: Any, links: Any) -> jax.Array:
    """(1 + ∇*_μ∇_μ/12) of Symanzik's force (Ramos and Sint, arXiv:1508.05552)."""
    behind, here, ahead = forces
    return (5 / 6) * here + (1 / 12) * (transport(links[0], behind) + transport(dagger(links[1]), ahead))


def wilson(_lattice: stencil.Lattice, state: CurvedLinks, step_size: Any, planes: Any = 1) -> Force:
    """`planes[mu, k]` weighs the three planes of each direction."""
    dtype = state.curvature.dtype
    weights = jnp.asarray(step_size, dtype) * (planes * _ORIENTATIONS).astype(dtype)
    sides, rungs = stencil.Neighbours(state.curvature, _SIDES), stencil.Neighbours(state.links, _RUNGS)
    return Force(_wilson, (sides, rungs, stencil.PerComponent(weights)))


def symanzik(lattice: stencil.Lattice, state: CurvedLinks, step_size: Any) -> Force:
    single = Lines(state.links)
    rectangles = loop_curvature(lattice, longer(lattice, state.links, single), single)
    operands = (
        *wilson(lattice, state, _PLAQUETTE_WEIGHT * step_size).operands,
        stencil.Neighbours(rectangles, _RECTANGLES),
        stencil.Neighbours(state.links, _FAR_RUNGS),
        stencil.Neighbours(state.links, _BEHIND),
        jnp.asarray(_RECTANGLE_WEIGHT * step_size, rectangles.dtype),
    )
    return Force(_symanzik, operands)


def zeuthen(lattice: stencil.Lattice, state: CurvedLinks, step_size: Any) -> Force:
    site_fn, operands = symanzik(lattice, state, step_size)
    forces = stencil.Neighbours(lattice.map(site_fn, *operands), _IN_LINE)
    return Force(_zeuthen, (forces, stencil.Neighbours(state.links, tuple(taps[:2] for taps in _IN_LINE))))

"""E and the charge density from clovers of plaquettes and of larger loops."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from lqcd_gan import stencil
from lqcd_gan.gauge.curvature import CurvedLinks, Lines, longer, loop_curvature, loop_planes
from lqcd_gan.gauge.geometry import UNIT, T, X, Y, Z, at
from lqcd_gan.gauge.group import inner, transport

_C5 = 1 / 20
# Q = Σ weight·Q(m × n). The 5Li weights are de Forcrand, García Pérez and Stamatescu's (hep-lat/9701012).
LOOP_WEIGHTS: dict[str, dict[tuple[int, int], float]] = {
    "clover": {(1, 1): 1},
    "rectangle": {(1, 1): 5 / 3, (2, 1): -2 / 3},
    "5li": {
        (1, 1): (19 - 55 * _C5) / 9,
        (2, 2): (1 - 64 * _C5) / 9,
        (2, 1): (640 * _C5 - 64) / 45,
        (3, 1): 1 / 5 - 2 * _C5,
        (3, 3): _C5,
    },
}

# q = −tr[F_xy F_zt − F_xz F_yt + F_xt F_yz] / 4π², with each plane named in the order of `PLANES`.
_DUAL_PLANES = (((X, Y), (T, Z)), ((X, Z), (T, Y)), ((Y, Z), (T, X)))
_DUAL_SIGNS = np.array([-1, 1, -1])


def _four_leaves(leaves: Any, first_stems: Any, second_stem: jax.Array) -> jax.Array:
    """The curvature of the four loops that meet at n, carried there."""
    here, behind_first, behind_second, behind_both = leaves
    near_stem, far_stem = first_stems
    far_pair = behind_second + transport(far_stem, behind_both)
    return here + transport(near_stem, behind_first) + transport(second_stem, far_pair)


def _both_ways(*operands: Any) -> jax.Array:
    """F_μν(n) times the area of all leaves. An oblong's second way round lies in the plane (ν, μ)."""
    clovers = list(map(_four_leaves, *operands))
    return clovers[0] - clovers[1] if len(clovers) > 1 else clovers[0]


def _dual_pair(leaves: Any, first_stems: Any, second_stems: Any, sign: jax.Array) -> jax.Array:
    """What two dual planes add to E(n) and to q(n), for four leaves of unit area."""
    magnetic, electric = map(_both_ways, leaves, first_stems, second_stems)
    energy = inner(magnetic, magnetic) + inner(electric, electric)
    return jnp.stack([energy, sign * inner(magnetic, electric) * (1 / (4 * math.pi**2))]) * (1 / 16)


def _densities(lattice: stencil.Lattice, curvature: stencil.Field, first: Lines, second: Lines) -> jax.Array:
    """`[2, t, x, y, z]`: E(n) and q(n), from the `loop_curvature` of these lines."""
    planes = loop_planes(first, second)
    ways = len(planes) // 6

    def taps_of(mu: int, nu: int) -> tuple[Any, ...]:
        along, across = -first.length * UNIT[mu], -second.length * UNIT[nu]
        leaves = tuple(
            at(planes.index((mu, nu)), step) for step in (0 * along, along, across, along + across)
        )
        return leaves, (at(mu, along), at(mu, along + across)), at(nu, across)

    def operand(kind: int, field: stencil.Field) -> stencil.Neighbours:
        def of_plane(plane: tuple[int, int]) -> tuple[Any, ...]:
            return tuple(taps_of(*way)[kind] for way in (plane, plane[::-1])[:ways])

        return stencil.Neighbours(field, tuple(tuple(map(of_plane, pair)) for pair in _DUAL_PLANES))

    operands = (operand(*entry) for entry in enumerate((curvature, first.field, second.field)))
    pairs = lattice.unpack(
        lattice.map(_dual_pair, *operands, stencil.PerComponent(_DUAL_SIGNS.astype(curvature.dtype)))
    )
    return jnp.moveaxis(pairs[0] + pairs[1] + pairs[2], -1, 0) / (ways * first.length * second.length) ** 2


def clover_densities(
    lattice: stencil.Lattice, state: CurvedLinks, definition: str
) -> tuple[jax.Array, jax.Array]:
    """E(n) of the plain clover, and q(n) of one of `LOOP_WEIGHTS`."""
    weights, lines = dict(LOOP_WEIGHTS[definition]), {1: Lines(state.links)}
    energy, plain = _densities(lattice, state.curvature, lines[1], lines[1])
    density = weights.pop((1, 1)) * plain
    for (long, short), weight in weights.items():
        if long not in lines:
            lines[long] = longer(lattice, state.links, lines[long - 1])
        sides = lines[long], lines[short]
        density += weight * _densities(lattice, loop_curvature(lattice, *sides), *sides)[1]
    return energy, density

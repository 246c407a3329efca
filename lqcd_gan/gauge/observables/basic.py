"""The plaquette, the energy density, the topological charge and the Polyakov loop."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from lqcd_gan import definitions, stencil
from lqcd_gan.errors import InputError
from lqcd_gan.gauge import checks, group
from lqcd_gan.gauge.curvature import CurvedLinks, Lines, loop, loop_sides, with_curvature
from lqcd_gan.gauge.geometry import DIRECTIONS, UNIT, at
from lqcd_gan.gauge.observables.clovers import clover_densities
from lqcd_gan.gauge.programs import link_program, pack_links

_LINKS_PER_PASS = 3


class Observables(NamedTuple):
    """E, Q and q(n) of one field."""

    energy: jax.Array
    charge: jax.Array
    density: jax.Array


def _loop_trace(along: Any, across: Any) -> jax.Array:
    return group.trace(loop(along, across)).real


def _loop_action(along: Any, across: Any) -> jax.Array:
    """2 Re tr(1 − U), as a norm: on a smooth field the trace would lose most of its digits."""
    matrix = loop(along, across)
    return group.norm_squared(matrix - np.eye(len(matrix), dtype=matrix.dtype))


def _plaquette_mean(
    lattice: stencil.Lattice, site_fn: Callable[..., jax.Array], links: stencil.Field
) -> jax.Array:
    return lattice.unpack(lattice.map(site_fn, *loop_sides(Lines(links), Lines(links)))).mean()


def _energy_of_plaquettes(lattice: stencil.Lattice, links: stencil.Field) -> jax.Array:
    return 6 * _plaquette_mean(lattice, _loop_action, links)


def observe(lattice: stencil.Lattice, state: CurvedLinks, charge: str, energy: str) -> Observables:
    """Measures packed links with these definitions."""
    clover_energy, density = clover_densities(lattice, state, charge)
    mean_energy = clover_energy.mean() if energy == "clover" else _energy_of_plaquettes(lattice, state.links)
    return Observables(mean_energy, density.sum(), density)


@link_program
def _observe(lattice: stencil.Lattice, links: jax.Array, *, charge: str) -> Observables:
    return observe(lattice, with_curvature(lattice, pack_links(lattice, links)), charge, "clover")


def _observables(links: jax.Array, charge: str) -> Observables:
    definitions.check_choice("definition", charge, definitions.CHARGES)
    return _observe(checks.as_links(links), charge=charge)


@link_program
def _plaquette_energy(lattice: stencil.Lattice, links: jax.Array) -> jax.Array:
    return _energy_of_plaquettes(lattice, pack_links(lattice, links))


@link_program
def _plaquette(lattice: stencil.Lattice, links: jax.Array) -> jax.Array:
    return _plaquette_mean(lattice, _loop_trace, pack_links(lattice, links)) / links.shape[-1]


@link_program
def _polyakov_loop(lattice: stencil.Lattice, links: jax.Array, *, axis: int) -> jax.Array:
    # Every slice builds its own loop from near neighbours, so a lattice that is split along time stays split.
    along = pack_links(lattice, links[axis : axis + 1])
    passes, rest = divmod(lattice.shape[axis] - 1, _LINKS_PER_PASS)

    def prepend(count: int, lines: stencil.Field) -> stencil.Field:
        fields = enumerate([*[along] * count, lines])
        return lattice.map(
            group.product, *(stencil.Neighbours(field, (at(0, k * UNIT[axis]),)) for k, field in fields)
        )

    loops = stencil.repeat(lattice, functools.partial(prepend, _LINKS_PER_PASS), prepend(rest, along), passes)
    return lattice.unpack(lattice.map(group.trace, stencil.own(loops, 1))).mean() / links.shape[-1]


def plaquette(links: jax.Array) -> jax.Array:
    """The mean of Re tr U_μν / N over all plaquettes of `links[mu, t, x, y, z, a, b]`."""
    return _plaquette(checks.as_links(links))


def polyakov_loop(links: jax.Array, axis: int | None = None) -> jax.Array:
    """The mean of tr/N of the product of links round the lattice, a complex number.

    Args:
        links: `[mu, t, x, y, z, a, b]`, in SU(N).
        axis: 0 to 3 for t, x, y, z; static. The default is the shortest, which sets the temperature. Of
            equally short ones it is the first.
    """
    links = checks.as_links(links)
    axis = int(np.argmin(links.shape[1:5])) if axis is None else checks.static_count("axis", axis)
    if axis not in DIRECTIONS:
        raise InputError(f"axis must be 0, 1, 2 or 3, for t, x, y or z, not {axis}.")
    return _polyakov_loop(links, axis=axis)


def energy_density(links: jax.Array, definition: str = "clover") -> jax.Array:
    """E in lattice units.

    Args:
        links: `[mu, t, x, y, z, a, b]`, in SU(N).
        definition: "clover" for −(1/V) Σ_n Σ_{μ<ν} tr F_μν² with the traceless clover F, or "plaquette" for
            (2/V) Σ_n Σ_{μ<ν} Re tr(1 − U_μν).
    """
    definitions.check_choice("definition", definition, definitions.ENERGIES)
    if definition == "plaquette":
        return _plaquette_energy(checks.as_links(links))
    return _observables(links, "clover").energy


def topological_charge_density(links: jax.Array, definition: str = "clover") -> jax.Array:
    """q[t, x, y, z] = −tr[F_xy F_zt − F_xz F_yt + F_xt F_yz] / 4π², with a traceless clover F.

    This is the sign of MILC, Grid and Chroma, and the opposite of openQCD's.

    Args:
        links: `[mu, t, x, y, z, a, b]`, in SU(N).
        definition: "clover" takes plaquettes for leaves. "rectangle" is 5/3 of that less 2/3 of the density
            from 1×2 leaves, and has no O(a²) error. "5li" adds 2×2, 1×3 and 3×3, and has no O(a⁴) error.
    """
    return _observables(links, definition).density


def topological_charge(links: jax.Array, definition: str = "clover") -> jax.Array:
    """Q, the sum of `topological_charge_density`. It is near an integer only on a smoothed field."""
    return _observables(links, definition).charge

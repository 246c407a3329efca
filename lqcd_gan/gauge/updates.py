"""Markov updates: Cabibbo–Marinari heatbath and overrelaxation."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from lqcd_gan import stencil
from lqcd_gan.gauge import checks, group, random_numbers, su2
from lqcd_gan.gauge.action import WILSON, Action, site_fn_of
from lqcd_gan.gauge.group import product
from lqcd_gan.gauge.programs import link_program, pack_links
from lqcd_gan.gauge.staples import best_rotation, rotate, subgroups
from lqcd_gan.gauge.starts import cold_start


def _heatbath_link(
    action: Action, nearby: Any, site: jax.Array, seed: jax.Array, beta: jax.Array, hits: jax.Array
) -> jax.Array:
    link, staples = action.link_and_staples(nearby)

    def hit(_: Any, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        link, place = state
        for pair in subgroups(link):
            best, size = best_rotation(link, staples, pair)
            noise, place = su2.draw(2 / len(link) * beta * size, seed, site, place)
            link = rotate(link, product(noise, best), pair)
        return link, place

    return group.orthonormalize(lax.fori_loop(0, hits, hit, (link, jnp.uint32(0)))[0])


def _overrelax_link(action: Action, nearby: Any) -> jax.Array:
    link, staples = action.link_and_staples(nearby)
    for pair in subgroups(link):
        best, _ = best_rotation(link, staples, pair)
        link = rotate(link, product(best, best), pair)
    return group.orthonormalize(link)


def _overrelax_field(
    lattice: stencil.Lattice, field: stencil.Field, sweeps: jax.Array, action: Action
) -> stencil.Field:
    def sweep(_: Any, field: stencil.Field) -> stencil.Field:
        return lattice.sweep(site_fn_of(_overrelax_link, action), action.around(field))

    return lax.fori_loop(0, sweeps, sweep, field)


@link_program
def _heatbath(
    lattice: stencil.Lattice,
    links: jax.Array,
    key: jax.Array,
    beta: Any,
    sweeps: Any,
    overrelax: Any,
    hits: Any,
    action: Action,
) -> jax.Array:
    sites, beta = random_numbers.site_numbers(lattice), jnp.asarray(beta, links.real.dtype)

    def update(sweep: jax.Array, field: stencil.Field) -> stencil.Field:
        seeds = random_numbers.seeds(jax.random.fold_in(key, sweep))
        field = lattice.sweep(
            site_fn_of(_heatbath_link, action), action.around(field), sites, seeds, beta, jnp.int32(hits)
        )
        return _overrelax_field(lattice, field, overrelax, action)

    return lattice.unpack(lax.fori_loop(0, sweeps, update, pack_links(lattice, links)))


@link_program
def _overrelax(lattice: stencil.Lattice, links: jax.Array, sweeps: Any, action: Action) -> jax.Array:
    return lattice.unpack(_overrelax_field(lattice, pack_links(lattice, links), sweeps, action))


def heatbath(
    key: jax.Array,
    links: jax.Array,
    beta: Any,
    sweeps: Any = 1,
    overrelax: int = 0,
    hits: int = 1,
    action: Action = WILSON,
) -> jax.Array:
    """Samples exp(−S), exactly at every β.

    A sweep visits the directions in turn, even sites before odd ones, and redraws each SU(2) subgroup of
    each link (Cabibbo and Marinari, Phys. Lett. B 119, 387). Each link is then reunitarised.

    Args:
        key: a JAX random key. Use a new one for each call.
        links: `[mu, t, x, y, z, a, b]`, with even extents.
        beta: the inverse coupling, not negative.
        sweeps: the number of heatbath sweeps. It may be traced, and so differ within a batch.
        overrelax: overrelaxation sweeps after each heatbath sweep.
        hits: how often a visited link is redrawn before moving on.
        action: the action to sample.

    Returns:
        The updated links, with the shape and dtype of `links`.
    """
    beta = checks.in_range("beta", beta)
    checks.check_count("sweeps", sweeps)
    checks.check_count("overrelax", overrelax)
    checks.check_count("hits", hits, least=1)
    # Bad traced counts become one hit at β = NaN. Spoiling the result would cost every chain a pass.
    counts = (sweeps, 0), (overrelax, 0), (hits, 1)
    beta, sweeps, hits = (
        checks.unless_too_small(*x, *counts) for x in ((beta, jnp.nan), (sweeps, 1), (hits, 1))
    )
    return _heatbath(checks.as_checkered_links(links), key, beta, sweeps, overrelax, hits, action)


def overrelax(links: jax.Array, sweeps: int = 1, action: Action = WILSON) -> jax.Array:
    """Reflects each SU(2) subgroup of each link about its best value: a long move at constant action."""
    checks.check_count("sweeps", sweeps)
    reflected = _overrelax(checks.as_checkered_links(links), sweeps, action)
    return checks.unless_too_small(reflected, jnp.nan, (sweeps, 0))


@stencil.probe
def _small_heatbath() -> jax.Array:
    """SU(2) has the same rejection loop and random numbers as any group, and compiles soonest."""
    key = jax.random.key(0, impl="threefry2x32")
    return heatbath(key, cold_start((2, 2, 2, 4), colors=2), beta=2.0, sweeps=2)

"""Gradient flows dU/dt = Z U, by Lüscher's third-order scheme (arXiv:1006.4518, appendix C)."""

import functools
from collections.abc import Callable
from typing import Any

import jax

from lqcd_gan import stencil
from lqcd_gan.gauge import checks, group
from lqcd_gan.gauge.action import WILSON
from lqcd_gan.gauge.curvature import CurvedLinks, with_curvature
from lqcd_gan.gauge.programs import link_program, pack_links
from lqcd_gan.gauge.smoothing import forces

MAX_STEP_SIZES = {"wilson": 0.15, "symanzik": 0.09, "zeuthen": 0.13}
"""The scheme is stable up to 2.51/λ. The linearised flows' largest eigenvalues λ are 16, 26.7 and 17.8."""

_FORCES: dict[str, Callable[..., forces.Force]] = {
    "wilson": WILSON.force,
    "symanzik": forces.symanzik,
    "zeuthen": forces.zeuthen,
}
# A stage moves U to exp(X) U, with X = keep·(the last stage's X) + add·step·Z(U).
_STAGES = ((0, 1 / 4), (-17 / 9, 8 / 9), (-1, 3 / 4))
# In SU(3) no eigenvalue of Z exceeds 8, or 15.3 with rectangles; a stage's weights of Z sum to 2.1 at most.
_MAX_EXPONENTS = {"wilson": 2.5, "symanzik": 2.9, "zeuthen": 4.2}


@functools.cache
def _next_exponent_fn(force_fn: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    return lambda last, keep, *operands: keep * last + force_fn(*operands)


@functools.cache
def _moved_link_fn(max_exponent: float) -> Callable[..., jax.Array]:
    def moved_link(link: jax.Array, exponent: jax.Array) -> jax.Array:
        # Rounding exp X itself, so close to 1, would err the same way at each step and leave the group.
        change = group.expm1(exponent, max_exponent * 1.5 * (len(link) - 1) / len(link))
        return group.complete(link[:-1] + group.multiply(change[:-1], link))

    return moved_link


def move(lattice: stencil.Lattice, links: stencil.Field, exponent: stencil.Field, flow: str) -> CurvedLinks:
    """exp(X) U, for an X no larger than a stable step of this flow can make it."""
    operands = stencil.own(links, 4), stencil.own(exponent, 4)
    return with_curvature(lattice, lattice.map(_moved_link_fn(_MAX_EXPONENTS[flow]), *operands, reuse=0))


def rk3_step(
    lattice: stencil.Lattice, state: CurvedLinks, step_size: Any, flow: str
) -> tuple[CurvedLinks, list[stencil.Field]]:
    """The state after one step, and the exponents of the three stages."""
    exponents: list[stencil.Field] = []
    for keep, add in _STAGES:
        site_fn, operands = _FORCES[flow](lattice, state, add * step_size)
        if exponents:
            last = stencil.own(exponents[-1], 4)
            site_fn, operands = _next_exponent_fn(site_fn), (last, last.field.dtype.type(keep), *operands)
        exponents.append(lattice.map(site_fn, *operands))
        state = move(lattice, state.links, exponents[-1], flow)
    return state, exponents


@link_program
def _gradient_flow(
    lattice: stencil.Lattice, links: jax.Array, step_size: Any, *, steps: int, flow: str
) -> Any:
    def step(state: CurvedLinks) -> CurvedLinks:
        return rk3_step(lattice, state, step_size, flow)[0]

    return lattice.unpack(
        stencil.repeat(lattice, step, with_curvature(lattice, pack_links(lattice, links)), steps).links
    )


def _flow(flow: str, links: jax.Array, step_size: Any, steps: int) -> jax.Array:
    step_size = checks.in_range("step_size", step_size, 0, MAX_STEP_SIZES[flow], " for the flow to be stable")
    return _gradient_flow(
        checks.as_links(links), step_size, steps=checks.static_count("steps", steps), flow=flow
    )


def wilson_flow(links: jax.Array, step_size: Any = 0.01, steps: int = 600) -> jax.Array:
    """Smooths a field to the flow time `steps * step_size`, with fixed steps.

    The flow is dU/dt = Z U with Z = −P(U·Σ staples), where P(M) is (M − M†)/2 less its trace part.
    The defaults are those of Gao, Ying and Zhang. For E and Q along the flow, `measure_flow` needs
    a tenth of the steps.

    Args:
        links: `[mu, t, x, y, z, a, b]`, in SU(N).
        step_size: in lattice units, at most 0.15. A traced step beyond that gives NaN.
        steps: the number of steps; static.

    Returns:
        The flowed links, with the shape and dtype of `links`.
    """
    return _flow("wilson", links, step_size, steps)


def symanzik_flow(links: jax.Array, step_size: Any = 0.01, steps: int = 600) -> jax.Array:
    """As `wilson_flow`, with 5/3 of the plaquettes less 1/12 of the rectangles as action; steps to 0.09."""
    return _flow("symanzik", links, step_size, steps)


def zeuthen_flow(links: jax.Array, step_size: Any = 0.01, steps: int = 600) -> jax.Array:
    """As `symanzik_flow`, with (1 + ∇*_μ∇_μ/12) Z for Z, which removes all O(a²) errors; steps up to 0.13."""
    return _flow("zeuthen", links, step_size, steps)

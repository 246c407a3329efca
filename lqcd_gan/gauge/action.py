"""Which loops count in the gauge action, and how much. Its staples, value and force all follow from that."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import jax

from lqcd_gan import stencil
from lqcd_gan.errors import InputError
from lqcd_gan.gauge import checks, group, staples
from lqcd_gan.gauge.curvature import CurvedLinks
from lqcd_gan.gauge.observables.basic import energy_density
from lqcd_gan.gauge.smoothing import forces


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Action:
    """A gauge action, less its coupling. So far there is Wilson's, S = (β/N) Σ Re tr(1 − U_μν), alone.

    Attributes:
        rectangle: The weight c₁ of the 1×2 loops; it must be zero.
        boundary: In time; it must be "periodic".
        theta: The imaginary θ; it must be zero.
    """

    rectangle: float = 0.0
    boundary: str = "periodic"
    theta: float = 0.0

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if (value := getattr(self, field.name)) != field.default:
                raise InputError(f"{field.name}={value!r} is not available; use {field.default!r}.")

    def around(self, links: stencil.Field) -> stencil.Neighbours:
        """The operand from which `link_and_staples` reads."""
        return staples.around(links)

    def link_and_staples(self, nearby: Any) -> tuple[jax.Array, jax.Array]:
        """(U, A) at one site, where that link's part of the action is −(β/N) Re tr(U A)."""
        link, planes = nearby
        return link, group.add_up(map(staples.staple_pair, planes))

    def loop_sum(self, links: jax.Array) -> jax.Array:
        """Σ Re tr(1 − U) over all loops, each with its weight."""
        return math.prod(links.shape[1:5]) / 2 * energy_density(links, "plaquette")

    def force(self, lattice: stencil.Lattice, state: CurvedLinks, step_size: Any) -> forces.Force:
        """−P(U A) for each link, times a step."""
        return forces.wilson(lattice, state, step_size)


WILSON = Action()


@functools.cache
def site_fn_of(function: Callable[..., jax.Array], action: Action) -> Callable[..., jax.Array]:
    """`function(action, *operands)` as a site function, which is the same each time and so compiles once."""
    return functools.partial(function, action)


def total_action(links: jax.Array, beta: Any, action: Action = WILSON) -> jax.Array:
    """S of `links[mu, t, x, y, z, a, b]`, which is zero on a cold start."""
    links, beta = checks.as_links(links), checks.in_range("beta", beta)
    return beta / links.shape[-1] * action.loop_sum(links)

"""Loops of a lattice program that a reverse derivative can pass through in bounded memory."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from lqcd_gan.stencil.lattice import Lattice
from lqcd_gan.stencil.placement import varying_alike

_WIDEST_LEVEL = 32


@jax.custom_batching.custom_vmap
def _anywhere(flag: jax.Array) -> jax.Array:
    """One answer for a whole batch. `cond` on a batch of flags would run every skipped step."""
    return flag


_anywhere.def_vmap(lambda _size, _batched, flags: (_anywhere(flags.any(0)), False))


def repeat_while[State](
    lattice: Lattice,
    go_on_fn: Callable[[State], Any],
    step_fn: Callable[[State], State],
    state: State,
    most: int,
) -> State:
    """As `lax.while_loop`, but under a derivative it ends after about `most` steps.

    A reverse derivative then keeps up to 32 states on each of log₃₂ `most` levels, and recomputes the others.
    """
    if not lattice.reversible:
        return lax.while_loop(go_on_fn, step_fn, state)
    levels = max(1, math.ceil(math.log(most, _WIDEST_LEVEL) - 1e-9))
    width = math.ceil(most ** (1 / levels) - 1e-9)

    def step(state: State) -> State:
        return jax.tree.map(functools.partial(jnp.where, go_on_fn(state)), step_fn(state), state)

    def level(inner_fn: Callable[[State], State], state: State) -> State:
        @functools.partial(jax.checkpoint, prevent_cse=False)
        def body(state: State, _: None) -> tuple[State, None]:
            return lax.cond(_anywhere(go_on_fn(state)), inner_fn, lambda same: same, state), None

        return lax.scan(body, state, length=width)[0]

    run_fn: Callable[[State], State] = step
    for _ in range(levels):
        run_fn = functools.partial(level, run_fn)
    return run_fn(varying_alike(state))


def repeat[State](lattice: Lattice, step_fn: Callable[[State], State], state: State, count: int) -> State:
    """Applies `step_fn` a static number of times; see `repeat_while` for derivatives."""

    def counted(now: tuple[Any, State]) -> tuple[Any, State]:
        return now[0] + 1, step_fn(now[1])

    return repeat_while(lattice, lambda now: now[0] < count, counted, (jnp.int32(0), state), max(count, 1))[1]

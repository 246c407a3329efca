"""The XLA back end: `vmap` over shifted fields. It serves derivatives, exports and any device."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from lqcd_gan.stencil.operands import (
    Neighbours,
    Packed,
    PerComponent,
    SiteFn,
    Tap,
    alike,
    flatten_taps,
    reach_neighbours,
    result_components,
    sweep_by_halves,
)


class XlaLattice:
    """A `LocalBackend` whose fields are `[component, ..., site]`: XLA vectorises the last axis."""

    site_axis = -1

    def __init__(self, shape: tuple[int, ...], reversible: bool) -> None:
        self.shape, self.reversible = shape, reversible

    def pack(self, array: jax.Array, site_fn: SiteFn | None) -> Packed:
        field = jnp.moveaxis(array.reshape(len(array), -1, *array.shape[5:]), 1, -1)
        return jax.vmap(jax.vmap(site_fn, -1, -1))(field) if site_fn else field

    def unpack(self, field: Packed) -> jax.Array:
        return jnp.moveaxis(field, -1, 1).reshape(len(field), *self.shape, *field.shape[1:-1])

    def map(self, site_fn: SiteFn, *operands: Any, reuse: int | None = None) -> Packed:
        del reuse  # XLA plans its own memory
        components = jnp.arange(result_components(operands))
        return lax.map(lambda component: self._evaluate(site_fn, operands, component), components)

    def sweep(self, site_fn: SiteFn, *operands: Any) -> Packed:
        return sweep_by_halves(functools.partial(self.half_sweep, site_fn), *operands)

    def half_sweep(self, site_fn: SiteFn, phase: jax.Array, *operands: Any) -> Packed:
        field, component = operands[0].field, phase // 2
        colours = sum(jnp.indices(self.shape, "int32", sparse=True)).ravel() % 2  # type: ignore[union-attr]
        values = self._evaluate(site_fn, operands, component)
        return field.at[component].set(jnp.where(colours == phase % 2, values, field[component]))

    def _evaluate(self, site_fn: SiteFn, operands: Any, component: jax.Array) -> jax.Array:
        """One component of the result. It is a traced number, so that `site_fn` compiles only once."""
        axes = tuple(-1 if isinstance(operand, Neighbours) else None for operand in operands)
        return jax.vmap(site_fn, axes, -1)(*(self._read(operand, component) for operand in operands))

    def _read(self, operand: Any, component: jax.Array) -> Any:
        if isinstance(operand, PerComponent):
            return operand.values[component]
        if isinstance(operand, Neighbours):
            nesting = flatten_taps(operand.taps[0])[1]
            return nesting.unflatten(
                [self._choose(operand.field, taps, component) for taps in alike(operand)]
            )
        return operand

    def _choose(self, field: Packed, taps: tuple[Tap, ...], component: jax.Array) -> jax.Array:
        if not reach_neighbours(taps):  # a slice fuses with its readers, and a branch's result is a copy
            return field[jnp.array([tap.component for tap in taps])[component]]
        return lax.switch(component, [functools.partial(self._shift, tap) for tap in taps], field)

    def _shift(self, tap: Tap, field: Packed) -> jax.Array:
        values = field[tap.component].reshape(*field.shape[1:-1], *self.shape)
        for axis, step in enumerate(tap.offset, -len(self.shape)):
            if step:
                values = jnp.roll(values, -step, axis)
        return values.reshape(field.shape[1:])

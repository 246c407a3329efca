"""One lattice on several devices, split along time.

A device holds its own time slices, then copies of those after them, then copies of those before. To its
back end that is a small periodic lattice, on whose own slices every neighbour is right. The copies are
renewed whenever a site function has looked along time.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import PartitionSpec

from lqcd_gan.stencil.operands import (
    LocalBackend,
    Neighbours,
    Packed,
    PerComponent,
    SiteFn,
    alike,
    sweep_by_halves,
)
from lqcd_gan.stencil.placement import Placement

type BackendFn = Callable[[tuple[int, ...], bool], LocalBackend]

_ARRAY_TIME_AXIS = 1


class _ThinHalo(Exception):
    """A site function looks `args[0]` slices along time, which is beyond the copies."""


def _time_reach(operands: tuple[Any, ...]) -> int:
    reads = (operand for operand in operands if isinstance(operand, Neighbours))
    return max(abs(tap.offset[0]) for operand in reads for taps in alike(operand) for tap in taps)


class SplitLattice:
    """A `Backend` whose fields are `[device, ...]`, each in the layout of that device's back end."""

    def __init__(self, backend_fn: BackendFn, place: Placement, depth: int) -> None:
        self.shape, self._place, self._depth = place.shape, place, depth
        self._extent = place.shape[0] // place.parts
        # With an odd local extent, a half sweep would write the last copy while slice 0 reads it.
        self._depth_after = depth + self._extent % 2
        self._local = backend_fn((self._extent + self._depth_after + depth, *place.shape[1:]), True)
        self.reversible = self._local.reversible
        self._field_spec, self._array_spec = (
            PartitionSpec(place.time_axes),
            PartitionSpec(None, place.time_axes),
        )

    def pack(self, array: jax.Array, site_fn: SiteFn | None) -> Packed:
        def local(part: jax.Array) -> Packed:
            halo = self._halo(part, _ARRAY_TIME_AXIS, 1)
            return self._local.pack(jnp.concatenate([part, halo], _ARRAY_TIME_AXIS), site_fn)[None]

        return self._place.per_device(local, self._array_spec, self._field_spec)(array)

    def unpack(self, field: Packed) -> jax.Array:
        def local(part: Packed) -> jax.Array:
            return self._local.unpack(part[0])[:, : self._extent]

        return self._place.per_device(local, self._field_spec, self._array_spec)(field)

    def map(self, site_fn: SiteFn, *operands: Any, reuse: int | None = None) -> Packed:
        def local(*operands: Any) -> Packed:
            result = self._local.map(site_fn, *operands, reuse=reuse)
            return self._renew(result) if _time_reach(operands) else result

        return self._on_each_device(local, operands)

    def sweep(self, site_fn: SiteFn, *operands: Any) -> Packed:
        def half_sweep(phase: jax.Array, *operands: Any) -> Packed:
            first_slice = lax.axis_index(self._place.time_axes) * self._extent
            return self._renew(self._local.half_sweep(site_fn, phase ^ first_slice % 2, *operands))

        return self._on_each_device(functools.partial(sweep_by_halves, half_sweep), operands)

    def _on_each_device(self, function: Callable[..., Packed], operands: tuple[Any, ...]) -> Packed:
        if (reach := _time_reach(operands)) > self._depth:
            raise _ThinHalo(reach)
        wrapped = [isinstance(operand, Neighbours | PerComponent) for operand in operands]
        arrays = [x[0] if inside else x for x, inside in zip(operands, wrapped, strict=True)]
        specs = tuple(self._field_spec if isinstance(x, Neighbours) else PartitionSpec() for x in operands)

        def rebuilt(operand: Any, array: jax.Array) -> Any:
            if isinstance(operand, Neighbours):
                return Neighbours(array[0], operand.taps)
            return PerComponent(array) if isinstance(operand, PerComponent) else array

        return self._place.per_device(
            lambda *parts: function(*map(rebuilt, operands, parts))[None], specs, self._field_spec
        )(*arrays)

    def _renew(self, field: Packed) -> Packed:
        axis = self._local.site_axis % field.ndim
        rows = field.shape[axis] // self._local.shape[0]
        return lax.dynamic_update_slice_in_dim(
            field, self._halo(field, axis, rows), self._extent * rows, axis
        )

    def _halo(self, values: jax.Array, axis: int, rows: int) -> jax.Array:
        """The other devices' slices after ours, then those before. A slice is `rows` entries of `axis`."""
        parts, end = self._place.parts, self._extent * rows

        def fetched(start: int, stop: int, hops: int) -> jax.Array:
            pairs = [((device + hops) % parts, device) for device in range(parts)]
            return lax.ppermute(
                lax.slice_in_dim(values, start, stop, axis=axis), self._place.time_axes, pairs
            )

        def pieces(depth: int) -> Iterator[tuple[int, int]]:
            return enumerate((min(self._extent, left) * rows for left in range(depth, 0, -self._extent)), 1)

        after = [fetched(0, size, hops) for hops, size in pieces(self._depth_after)]
        before = [fetched(end - size, end, -hops) for hops, size in pieces(self._depth)]
        return jnp.concatenate(after + before[::-1], axis)


def run_split(function: Callable[..., Any], backend_fn: BackendFn, place: Placement, *arrays: Any) -> Any:
    """Calls `function(lattice, *arrays)` with the thinnest halo that serves all its site functions."""
    depth = 1
    while True:
        try:
            return function(SplitLattice(backend_fn, place, depth), *arrays)
        except _ThinHalo as thin:
            (depth,) = thin.args

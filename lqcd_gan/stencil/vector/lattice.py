"""The vector back end's `Backend`: turns operands into a kernel and its tables."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax import lax

from lqcd_gan.stencil.compiler.graph import real_dtype, scalar_count
from lqcd_gan.stencil.compiler.site import SiteFunction, bind, of_one_value
from lqcd_gan.stencil.operands import Packed, SiteFn, alike, result_components
from lqcd_gan.stencil.vector import launch, passes
from lqcd_gan.stencil.vector.kernels import site_kernel
from lqcd_gan.stencil.vector.layout import layout_for
from lqcd_gan.stencil.vector.packing import layout_kernel

BOTH = 2  # for a colour: the even sites and then the odd ones


class VectorLattice:
    """A `LocalBackend` whose fields are `[vector, component, ..., lane]`.

    The memory of a complex field holds a vector of real parts, then one of imaginary parts.
    """

    site_axis, reversible = 0, False

    def __init__(
        self, shape: tuple[int, ...], dtype: Any, vector_bits: int, threads: int, sliced: bool
    ) -> None:
        self.shape, self._threads = shape, threads
        self._layout = layout_for(shape, vector_bits // (8 * real_dtype(dtype).itemsize), sliced)

    def pack(self, array: jax.Array, site_fn: SiteFn | None) -> Packed:
        site = of_one_value(site_fn, array.shape[5:], array.dtype) if site_fn else None
        return self._rearrange(array, len(array), array.shape[5:], packing=True, site=site)

    def unpack(self, field: Packed) -> jax.Array:
        return self._rearrange(field, field.shape[1], field.shape[2:-1], packing=False, site=None)

    def map(self, site_fn: SiteFn, *operands: Any, reuse: int | None = None) -> Packed:
        return self._run(site_fn, operands, [(slice(None), None)], reuse)

    def sweep(self, site_fn: SiteFn, *operands: Any) -> Packed:
        return self._run(
            site_fn, operands, [(slice(k, k + 1), BOTH) for k in range(result_components(operands))], 0
        )

    def half_sweep(self, site_fn: SiteFn, phase: jax.Array, *operands: Any) -> Packed:
        halves = [(slice(k, k + 1), colour) for k, colour in np.ndindex(result_components(operands), 2)]
        return lax.switch(
            phase, [functools.partial(self._run, site_fn, operands, [half], 0) for half in halves]
        )

    def _field_type(self, components: int, value: tuple[int, ...], dtype: Any) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((len(self._layout.sites), components, *value, self._layout.lanes), dtype)

    def _rearrange(
        self,
        given: jax.Array,
        components: int,
        value: tuple[int, ...],
        packing: bool,
        site: SiteFunction | None,
    ) -> jax.Array:
        layout, dtype = self._layout, given.dtype
        kernel = layout_kernel(real_dtype(dtype), scalar_count(value, dtype), layout.lanes, packing, site)
        plain = jax.ShapeDtypeStruct((components, *self.shape, *value), dtype)
        result = self._field_type(components, value, dtype) if packing else plain
        sites, bounds = passes.in_even_parts(layout.sites, self._threads)
        tables = (np.array([math.prod(self.shape), components], "int32"), sites)
        return launch.call(kernel, [launch.Pass(bounds, tables)], self._threads, [given], result, None)

    def _run(
        self,
        site_fn: SiteFn,
        operands: tuple[Any, ...],
        phases: Sequence[tuple[slice, int | None]],
        reuse: int | None,
    ) -> Packed:
        """Runs each phase in turn: some components of the result, on all sites or by colour."""
        site, taps, inputs = bind(site_fn, operands, component_axis=1)
        components, columns = len(taps[0]), {(0,) * len(self.shape): 0}
        entries = [[(columns.setdefault(offset, len(columns)), k) for k, offset in same] for same in taps]
        kernel, value = site_kernel(site, components, self._layout.permutations)
        plan = []
        for chosen, colour in phases:
            table = np.array(entries, "int32").swapaxes(0, 1)[chosen].copy()
            sizes = np.array([len(columns), len(table)], "int32")
            if colour == BOTH:
                own = (same[chosen.start] for same in alike(operands[0]))
                awaited = tuple(tap.offset for tap in own if tap.component == chosen.start)
                runs = passes.both_colours(self._layout, tuple(columns), awaited, self._threads)
            else:
                runs = [passes.every_vector(self._layout, tuple(columns), self._threads, colour)]
            plan += [launch.Pass(rows.bounds, (sizes, rows.table, table)) for rows in runs]
        result = self._field_type(components, value.shape, value.dtype)
        return launch.call(kernel, plan, self._threads, inputs, result, reuse)

"""The CUDA back end's `Backend`."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from lqcd_gan.stencil.compiler.site import bind
from lqcd_gan.stencil.cuda import launch
from lqcd_gan.stencil.cuda.kernels import colours, site_kernel
from lqcd_gan.stencil.operands import Packed, SiteFn, own, sweep_by_halves


class CudaLattice:
    """A `LocalBackend` whose fields are `[component, ..., site]`.

    Each time slice holds the sites of one spatial colour and then the others, so that the threads of a
    half sweep read and write side by side.
    """

    site_axis, reversible = -1, False

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._order = np.argsort(np.indices(shape[1:]).sum(0).ravel() % colours(shape), kind="stable")

    def pack(self, array: jax.Array, site_fn: SiteFn | None) -> Packed:
        components, value = len(array), array.shape[5:]
        sites_last = jnp.moveaxis(array.reshape(components, math.prod(self.shape), *value), 1, -1)
        field = self._reordered(sites_last, self._order)
        return self.map(site_fn, own(field, components), reuse=0) if site_fn else field

    def unpack(self, field: Packed) -> jax.Array:
        sites_first = jnp.moveaxis(self._reordered(field, np.argsort(self._order)), -1, 1)
        return sites_first.reshape(len(field), *self.shape, *field.shape[1:-1])

    def map(self, site_fn: SiteFn, *operands: Any, reuse: int | None = None) -> Packed:
        return self._run(site_fn, operands, None, reuse)

    def sweep(self, site_fn: SiteFn, *operands: Any) -> Packed:
        return sweep_by_halves(functools.partial(self.half_sweep, site_fn), *operands)

    def half_sweep(self, site_fn: SiteFn, phase: jax.Array, *operands: Any) -> Packed:
        return self._run(site_fn, operands, phase, reuse=0)

    def _reordered(self, field: Packed, order: np.ndarray) -> Packed:
        slices = field.reshape(*field.shape[:-1], self.shape[0], len(order))
        return jnp.take(slices, order.astype("int32"), -1, mode="clip").reshape(field.shape)

    def _run(self, site_fn: SiteFn, operands: Any, phase: jax.Array | None, reuse: int | None) -> Packed:
        site, taps, buffers = bind(site_fn, operands, component_axis=0)
        kernel = site_kernel(site, taps, self.shape, phase is not None)
        return launch.call(kernel, buffers if phase is None else [*buffers, phase], reuse)

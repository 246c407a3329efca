"""Checks of the arguments that users pass to the kernels. A bad traced value leads to NaN."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from lqcd_gan.errors import InputError

_ROUNDING = 1e-7  # float32(0.15) > 0.15


def check_dtype(dtype: Any) -> None:
    if np.dtype(dtype) not in (np.complex64, np.complex128):
        raise InputError(f"links must be complex64 or complex128, not {np.dtype(dtype)}.")
    if jax.dtypes.canonicalize_dtype(dtype) != np.dtype(dtype):
        raise InputError(
            "complex128 needs JAX's x64 mode: call jax.config.update('jax_enable_x64', True), "
            "or use complex64, as in links.astype('complex64')."
        )


def check_shape(shape: Sequence[int], colors: int) -> None:
    if len(shape) != 4 or min(map(operator.index, shape)) < 1:
        raise InputError(f"a lattice needs four positive extents (t, x, y, z), not {tuple(shape)}.")
    if colors < 2:
        raise InputError(f"SU(N) needs at least 2 colors, not {colors}.")


def as_links(links: Any) -> jax.Array:
    """`links` as a JAX array of the same precision, if it has the form of a gauge field."""
    shape = np.shape(links)
    if len(shape) != 7 or shape[0] != 4 or shape[5] != shape[6]:
        raise InputError(
            f"links must have the shape [4, t, x, y, z, N, N], not {list(shape)}; batch with vmap."
        )
    check_shape(shape[1:5], shape[5])
    check_dtype(links.dtype)
    return jnp.asarray(links)


def as_checkered_links(links: Any) -> jax.Array:
    """As `as_links`, for a kernel that sweeps."""
    links = as_links(links)
    if any(extent % 2 for extent in links.shape[1:5]):
        raise InputError(f"sweeps go by checkerboard and need even extents, not {links.shape[1:5]}.")
    return links


def check_count(name: str, value: Any, least: int = 0) -> None:
    """Of a traced count, checks the type alone; see `unless_too_small`."""
    traced = isinstance(value, jax.core.Tracer)
    count = value if traced else np.asarray(value)
    if count.dtype.kind not in "iu" or (not traced and count < least):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value}.")


def static_count(name: str, value: Any, least: int = 0) -> int:
    """A count that fixes the program's shape."""
    if isinstance(value, jax.core.Tracer):
        raise InputError(f"{name} must be static, not traced; under jit, name it in static_argnames.")
    check_count(name, value, least)
    return int(value)


def unless_too_small(value: Any, otherwise: Any, *counts: tuple[Any, int]) -> Any:
    """`value`, but `otherwise` if the count of a (count, least) is traced and too small."""
    traced = [count >= least for count, least in counts if isinstance(count, jax.core.Tracer)]
    return jnp.where(jnp.stack(traced).all(), value, otherwise) if traced else value


def in_range(name: str, value: Any, least: float = 0, largest: float = math.inf, why: str = "") -> Any:
    """`value`, if it is finite and within the bounds. Else an error, or NaN if it is traced."""
    traced = isinstance(value, jax.core.Tracer)
    number = value if traced else float(value)  # comparing a JAX array under jit would trace it
    allowed = (
        (number >= least * (1 - _ROUNDING)) & (number <= largest * (1 + _ROUNDING)) & (number < math.inf)
    )
    if traced:
        return value * jnp.where(allowed, 1.0, math.nan)  # a factor spoils the derivatives too
    if not allowed:
        bounds = f"finite and at least {least}" if largest == math.inf else f"between {least} and {largest}"
        raise InputError(f"{name} must be {bounds}{why}, not {value}.")
    return value

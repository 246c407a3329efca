"""Runs one call of a lattice program on a given back end, over its batches and devices."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import lax

from lqcd_gan.errors import InputError
from lqcd_gan.stencil import placement
from lqcd_gan.stencil.compiler.rules import NoRuleError
from lqcd_gan.stencil.cuda.lattice import CudaLattice
from lqcd_gan.stencil.lattice import Lattice
from lqcd_gan.stencil.operands import Field, LocalBackend
from lqcd_gan.stencil.options import Settings
from lqcd_gan.stencil.split import run_split
from lqcd_gan.stencil.vector.lattice import VectorLattice
from lqcd_gan.stencil.xla import XlaLattice


class Call(NamedTuple):
    """All of a call but its arrays.

    Attributes:
        function: the program.
        static: its keyword arguments.
        settings: those in force.
        nesting: makes its positional arguments of the arrays.
        batches: for each enclosing `vmap`, outermost first, which arrays have a leading axis for it.
    """

    function: Callable[..., Any]
    static: tuple[tuple[str, Any], ...]
    settings: Settings
    nesting: Any
    batches: tuple[tuple[bool, ...], ...] = ()


def _lattice(
    backend: str, chosen: Settings, dtype: Any, shape: tuple[int, ...], sliced: bool
) -> LocalBackend:
    if backend == "vector":
        return VectorLattice(shape, dtype, chosen.vector_bits, chosen.threads, sliced)
    return CudaLattice(shape) if backend == "cuda" else XlaLattice(shape, backend == "derivative")


def _in_turn(function: Callable[..., Any], mapped: tuple[bool, ...]) -> Callable[..., Any]:
    """A CPU takes the members of a batch one by one, each while it is in the cache."""

    def one_by_one(*arrays: jax.Array) -> Any:
        members = {k: array for k, array in enumerate(arrays) if mapped[k]}
        return lax.map(lambda one: function(*(one.get(k, x) for k, x in enumerate(arrays))), members)

    return one_by_one


def _at_once(
    function: Callable[..., Any], mapped: tuple[bool, ...], mesh_axes: Any = None
) -> Callable[..., Any]:
    return jax.vmap(function, tuple(0 if each else None for each in mapped), spmd_axis_name=mesh_axes)


def _evaluate(call: Call, backend: str, *arrays: jax.Array) -> Any:
    place = placement.find(list(map(jax.typeof, arrays)), call.batches)
    lattice_fn = functools.partial(_lattice, backend, call.settings, arrays[0].dtype)

    def on(backend: Any, *arrays: jax.Array) -> Any:
        result = call.function(Lattice(backend), *call.nesting.unflatten(arrays), **dict(call.static))
        if any(isinstance(x, Field) for x in jax.tree.leaves(result, lambda x: isinstance(x, Field))):
            raise InputError(f"{call.function.__name__} returns a field; return lattice.unpack of it.")
        return result

    function: Callable[..., Any]
    if place.parts > 1:
        function = functools.partial(run_split, on, lattice_fn, place)
    else:
        function = functools.partial(on, lattice_fn(place.shape, False))
        function = place.copied(function) if backend in ("vector", "cuda") else function
    for level, mapped in reversed(list(enumerate(call.batches))):
        if place.parts > 1 and place.count(sum(place.batch_axes, ())) > 1:
            # All devices take part in each exchange of halos. `vmap` keeps their loops in step.
            function = _at_once(function, mapped, place.batch_axes[level] or None)
        else:
            batched = _in_turn(function, mapped) if backend == "vector" else _at_once(function, mapped)
            function = place.dealt(batched, level, mapped)
    return place.run(function, arrays)


@functools.partial(jax.jit, static_argnums=(0, 1))
def evaluate(call: Call, backend: str, *arrays: jax.Array) -> Any:
    """`backend` is "vector", "cuda", "xla", or "derivative": XLA with loops that can be reversed."""
    try:
        return _evaluate(call, backend, *arrays)
    except NoRuleError as error:
        name = call.function.__name__
        warnings.warn(
            f"{name} cannot run on the {backend} back end ({error}); using slower XLA.", stacklevel=1
        )
    return _evaluate(call, "xla", *arrays)

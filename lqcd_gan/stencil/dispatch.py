"""A lattice program as one JAX primitive, which gets its back end only when the device is known."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from lqcd_gan import BACKEND_VARIABLE
from lqcd_gan.errors import InputError
from lqcd_gan.stencil import placement
from lqcd_gan.stencil.cuda import self_check
from lqcd_gan.stencil.evaluation import Call, evaluate
from lqcd_gan.stencil.options import OWN_BACKENDS, settings

_MOST_SITES = 2**31 - 1  # they are numbered in 32 bits

_program_p = Primitive("lattice_program")
_program_p.multiple_results = True


def _unvarying(avals: Sequence[Any]) -> list[Any]:
    """Back ends know nothing of the caller's `shard_map`, and would fail its checks."""
    return [aval.update(manual_axis_type=jax.sharding.ManualAxisType()) for aval in avals]


def _likely_backend(call: Call) -> str:
    """Any back end tells the results' shapes. The one that is going to run need not be traced again."""
    return call.settings.backend or {"cpu": "vector", "gpu": "cuda"}.get(jax.default_backend(), "xla")


def _trace_alone(call: Call, avals: Sequence[Any]) -> Any:
    """The program for one member of its batches, on one device."""
    levels = [sum(mapped[k] for mapped in call.batches) for k in range(len(avals))]
    members = [
        jax.ShapeDtypeStruct(aval.shape[level:], aval.dtype, weak_type=aval.weak_type)
        for aval, level in zip(avals, levels, strict=True)
    ]
    with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
        return evaluate.trace(call._replace(batches=()), _likely_backend(call), *members)


@_program_p.def_abstract_eval
def _result_types(*avals: Any, call: Call) -> list[Any]:
    place = placement.find(avals, call.batches)
    return [
        result.update(
            shape=(*place.batch_sizes, *result.shape),
            sharding=place.result_sharding(result.shape),
            manual_axis_type=avals[0].manual_axis_type,
        )
        for result in _trace_alone(call, avals).jaxpr.out_avals
    ]


def _run(call: Call, backend: str, *arrays: jax.Array) -> list[jax.Array]:
    return jax.tree.leaves(evaluate(call, backend, *arrays))


@_program_p.def_impl
def _run_at_once(*arrays: jax.Array, call: Call) -> list[jax.Array]:
    with jax.disable_jit(False):
        return _bind(call, *arrays)


def _trusted_backend(platform: str, call: Call, avals: Sequence[Any]) -> str:
    """The back end that was asked for, or else the device's own if that works."""
    backend = call.settings.backend_on(platform)
    if backend != "cuda" or call.settings.backend or self_check.passes(platform):
        return backend
    place = placement.find(avals, call.batches)
    if place.parts > 1 and place.mesh.size > jax.local_device_count():
        raise InputError(  # back ends lay out their halos differently
            "the CUDA kernels do not work here, and all processes of a split lattice need one back end; "
            f"give each --backend=xla, or set {BACKEND_VARIABLE}=xla."
        )
    return "xla"


def _lower(platform: str, context: Any, *operands: Any, call: Call) -> Any:
    # An exported program must run anywhere, without this package.
    portable = context.module_context.lowering_parameters.for_export
    backend = "xla" if portable else _trusted_backend(platform, call, context.avals_in)
    run_fn = functools.partial(_run, call, backend)
    context = context.replace(avals_in=_unvarying(context.avals_in), avals_out=_unvarying(context.avals_out))
    return mlir.lower_fun(run_fn, multiple_results=True)(context, *operands)


def _differentiate(primals: Sequence[Any], tangents: Sequence[Any], *, call: Call) -> Any:
    moving = {k: tangent for k, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero)}

    def of_moving(arrays: dict[int, jax.Array]) -> list[jax.Array]:
        return _run(call, "derivative", *(arrays.get(k, primal) for k, primal in enumerate(primals)))

    return jax.jvp(of_moving, ({k: primals[k] for k in moving},), (moving,))


def _batch(arrays: Sequence[Any], axes: Sequence[int | None], *, call: Call) -> Any:
    leading = [x if k is None else jax.numpy.moveaxis(x, k, 0) for x, k in zip(arrays, axes, strict=True)]
    batches = (tuple(axis is not None for axis in axes), *call.batches)
    results = _program_p.bind(*leading, call=call._replace(batches=batches))
    return results, [0] * len(results)


mlir.register_lowering(_program_p, functools.partial(_lower, "this device"))
for _platform in OWN_BACKENDS:
    mlir.register_lowering(_program_p, functools.partial(_lower, _platform), _platform)
ad.primitive_jvps[_program_p] = _differentiate
batching.primitive_batchers[_program_p] = _batch


@functools.partial(jax.jit, static_argnums=0)
def _bind(call: Call, *arrays: jax.Array) -> Any:
    results = _program_p.bind(*placement.varying_alike(arrays), call=call)
    return _trace_alone(call, list(map(jax.typeof, arrays))).out_tree.unflatten(results)


def program(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turns `function(lattice, array, *values, **static)` into a jitted function of the other arguments.

    `array[component, t, x, y, z, ...]` gives the lattice its shape and, if it is sharded along t, its
    devices. Positional arguments are traced and keyword arguments are static. Derivatives are taken on the
    XLA back end.
    """

    @functools.wraps(function)
    def call(*arguments: Any, **static: Any) -> Any:
        arrays, nesting = jax.tree.flatten(arguments)
        shape = np.shape(arrays[0]) if arrays else ()
        if len(shape) < 5 or not 0 < math.prod(shape[1:5]) <= _MOST_SITES:
            raise InputError(
                f"a program's first array must be [component, t, x, y, z, ...], with 1 to {_MOST_SITES} "
                f"sites, not {list(shape)}."
            )
        with jax.disable_jit(False):
            return _bind(Call(function, tuple(static.items()), settings(), nesting), *arrays)

    return call

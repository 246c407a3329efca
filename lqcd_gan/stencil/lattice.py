"""The lattice that a program is handed. It checks each call once for all back ends, which trust it."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from lqcd_gan.errors import InputError
from lqcd_gan.stencil.operands import Backend, Field, Neighbours, PerComponent, SiteFn, Tap, flatten_taps


class Lattice:
    """A periodic lattice that runs site functions.

    An operand is a `Neighbours`, a `PerComponent`, or an array that all sites share.

    Attributes:
        shape: the extents of the whole lattice.
        reversible: whether a derivative is being taken, so that loops must be fit to run backwards.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend, self.shape, self.reversible = backend, backend.shape, backend.reversible

    def pack(self, array: jax.Array, site_fn: SiteFn | None = None) -> Field:
        """Turns `array[component, t, x, y, z, ...]` into a field.

        `site_fn` changes each value on the way, to one of the same type. That saves a pass over the memory.
        """
        array = _strongly_typed(_as_array(array))
        if array.shape[1:5] != self.shape or not array.size:
            raise InputError(
                f"pack needs an array [component, {', '.join(map(str, self.shape))}, ...] that is not "
                f"empty, not {list(array.shape)}."
            )
        value = jax.ShapeDtypeStruct(array.shape[5:], array.dtype)
        if site_fn:
            _require_same_type("pack", _result_type(site_fn, [value]), value)
        return Field(self._backend.pack(array, site_fn), len(array), value.shape)

    def unpack(self, field: Field) -> jax.Array:
        """The inverse of `pack`."""
        return self._backend.unpack(_require_field(field).packed)

    def map(self, site_fn: SiteFn, *operands: Any, reuse: int | None = None) -> Field:
        """Evaluates `site_fn(*operands)` for every site and every component of the result.

        `reuse` is the position of an operand whose memory the result may take. It does so if that operand
        is read with `own` and has the result's type.
        """
        operands, components = _checked(operands)
        result = _result_type(site_fn, [_received(operand) for operand in operands])
        if reuse is not None:
            if reuse not in range(len(operands)) or not isinstance(operands[reuse], Neighbours):
                raise InputError(f"reuse must be the position of an operand that reads a field, not {reuse}.")
            field, taps = operands[reuse]
            in_place = all(set(flatten_taps(entry)[0]) == {Tap(k)} for k, entry in enumerate(taps))
            reuse = reuse if in_place and (field.components, field.value) == (components, result) else None
        packed = self._backend.map(site_fn, *map(_unwrapped, operands), reuse=reuse)
        return Field(_strongly_typed(packed), components, result.shape)

    def sweep(self, site_fn: SiteFn, *operands: Any) -> Field:
        """Updates the first operand's field: component by component, even sites and then odd ones.

        Only the first operand sees the updates. It must not read the component that is being updated at
        another site of the same colour.
        """
        operands, components = _checked(operands)
        if any(extent % 2 for extent in self.shape):
            raise InputError(f"sweeps go by checkerboard and need even extents, not {self.shape}.")
        if not isinstance(operands[0], Neighbours) or operands[0].field.components != components:
            raise InputError("the first operand of a sweep must read a field, with taps for each component.")
        field, taps = operands[0]
        for component, entry in enumerate(taps):
            for tap in flatten_taps(entry)[0]:
                elsewhere = np.mod(tap.offset, self.shape).any()
                if tap.component == component and elsewhere and sum(tap.offset) % 2 == 0:
                    raise InputError(
                        f"a sweep cannot read {tap}, which has the colour and component that it is updating; "
                        "pass that tap in another operand to read the old values, or use map."
                    )
        _require_same_type("a sweep", _result_type(site_fn, [_received(x) for x in operands]), field.value)
        return Field(self._backend.sweep(site_fn, *map(_unwrapped, operands)), components, field.value_shape)


def _strongly_typed(array: jax.Array) -> jax.Array:
    """Else a field of Python numbers would be promoted differently on each back end."""
    return lax.convert_element_type(array, array.dtype)


def _as_array(values: Any) -> jax.Array:
    if isinstance(values, Field):
        raise InputError("a field was given where an array belongs; read it with stencil.own or Neighbours.")
    return jnp.asarray(values)


def _require_field(field: Any) -> Field:
    if not isinstance(field, Field):
        raise InputError(f"a field is needed, not a {type(field).__name__}; make one with lattice.pack.")
    return field


def _require_same_type(user: str, result: jax.ShapeDtypeStruct, value: jax.ShapeDtypeStruct) -> None:
    if result != value:
        raise InputError(
            f"the site function of {user} must keep the field's type, {value.dtype}{list(value.shape)}, "
            f"not return {result.dtype}{list(result.shape)}."
        )


def _checked_tap(components: int, tap: Any) -> Tap:
    try:
        whole = Tap(operator.index(tap.component), tuple(map(operator.index, tap.offset)))
    except (AttributeError, TypeError):
        raise InputError(f"each tap must be a stencil.Tap of static whole numbers, not {tap!r}.") from None
    if whole.component not in range(components) or len(whole.offset) != 4:
        raise InputError(f"a tap needs a component from 0 to {components - 1} and four steps, not {whole}.")
    return whole


def _checked_operand(operand: Any) -> Any:
    if isinstance(operand, PerComponent):
        return PerComponent(_as_array(operand.values))
    if not isinstance(operand, Neighbours):
        return _as_array(operand)
    field, entries = _require_field(operand.field), list(map(flatten_taps, operand.taps))
    if len({nesting for _, nesting in entries}) != 1 or not entries[0][0]:
        raise InputError("taps need an entry for each component of the result, all nested alike, none empty.")
    checked = (
        nesting.unflatten(_checked_tap(field.components, x) for x in taps) for taps, nesting in entries
    )
    return Neighbours(field, tuple(checked))


def _checked(operands: Sequence[Any]) -> tuple[tuple[Any, ...], int]:
    """The operands with arrays for numbers and plain integers in taps, and the result's components."""
    operands = tuple(map(_checked_operand, operands))
    counts = [(len(x.taps),) for x in operands if isinstance(x, Neighbours)]
    if not counts:
        raise InputError("a site function must read a field; give it a stencil.own or Neighbours.")
    counts += [x.values.shape[:1] for x in operands if isinstance(x, PerComponent)]
    if len(set(counts)) > 1:
        raise InputError(
            "all taps and PerComponent values need one entry for each component of the result, "
            f"but they have {[count[0] if count else 0 for count in counts]}."
        )
    return operands, counts[0][0]


def _received(operand: Any) -> Any:
    """The types of what a site function gets for an operand."""
    if isinstance(operand, Neighbours):
        taps, nesting = flatten_taps(operand.taps[0])
        return nesting.unflatten([operand.field.value] * len(taps))
    varies = isinstance(operand, PerComponent)
    array = jax.typeof(operand.values if varies else operand)
    return jax.ShapeDtypeStruct(array.shape[varies:], array.dtype, weak_type=array.weak_type)


def _result_type(site_fn: Callable[..., Any], arguments: Sequence[Any]) -> jax.ShapeDtypeStruct:
    result = jax.make_jaxpr(site_fn, return_shape=True)(*arguments)[1]
    if not isinstance(result, jax.ShapeDtypeStruct) or not result.size:
        raise InputError("a site function must return one array that is not empty; stack several results.")
    return jax.ShapeDtypeStruct(result.shape, result.dtype)


def _unwrapped(operand: Any) -> Any:
    return Neighbours(operand.field.packed, operand.taps) if isinstance(operand, Neighbours) else operand

"""What a site function is handed, and the contract that all back ends keep."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import lax

type SiteFn = Callable[..., jax.Array]
type Packed = jax.Array
"""Components over a lattice, in a back end's own layout. Only that back end may look inside."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Field:
    """Components over a lattice. It is no array, as its layout is the back end's: compute with `map`."""

    packed: Packed
    components: int = dataclasses.field(metadata={"static": True})
    value_shape: tuple[int, ...] = dataclasses.field(metadata={"static": True})

    @property
    def dtype(self) -> Any:
        return self.packed.dtype

    @property
    def value(self) -> jax.ShapeDtypeStruct:
        """The type of one component at one site."""
        return jax.ShapeDtypeStruct(self.value_shape, self.dtype)


class Tap(NamedTuple):
    """One component of a field, `offset` away from the site being computed."""

    component: int
    offset: tuple[int, ...] = (0, 0, 0, 0)


class Neighbours(NamedTuple):
    """An operand that is read from a field.

    Attributes:
        field: the `Field` to read.
        taps: one entry for each component of the result: a `Tap`, or nested tuples of them, all
            nested alike. The site function receives the same nesting, with arrays for taps.
    """

    field: Any
    taps: tuple[Any, ...]


class PerComponent(NamedTuple):
    """An operand whose leading axis runs over the components of the result."""

    values: Any


class Backend(Protocol):
    """Does the work of a `Lattice`, whose names it shares. Its fields, in `Neighbours` too, are `Packed`."""

    shape: tuple[int, ...]
    reversible: bool

    def pack(self, array: jax.Array, site_fn: SiteFn | None) -> Packed: ...

    def unpack(self, field: Packed) -> jax.Array: ...

    def map(self, site_fn: SiteFn, *operands: Any, reuse: int | None = None) -> Packed: ...

    def sweep(self, site_fn: SiteFn, *operands: Any) -> Packed: ...


class LocalBackend(Backend, Protocol):
    """A `Backend` on one device, which can also serve as one part of a split lattice.

    Attributes:
        site_axis: the axis of a field that runs over sites; in such a part, slice after slice of time.
    """

    site_axis: int

    def half_sweep(self, site_fn: SiteFn, phase: jax.Array, *operands: Any) -> Packed:
        """Updates the first operand's component `phase // 2` on the sites of colour `phase % 2`."""


def sweep_by_halves(half_sweep_fn: Callable[..., Packed], updated: Neighbours, *others: Any) -> Packed:
    """A whole sweep, from `half_sweep_fn(phase, *operands)`."""

    def step(phase: jax.Array, field: Packed) -> Packed:
        return half_sweep_fn(jnp.int32(phase), Neighbours(field, updated.taps), *others)

    return lax.fori_loop(0, 2 * len(updated.taps), step, updated.field)


def own(field: Field | Packed, components: int) -> Neighbours:
    """Gives each component of the result the same component of `field`, at the same site."""
    return Neighbours(field, tuple(Tap(component) for component in range(components)))


def flatten_taps(taps: Any) -> tuple[list[Tap], Any]:
    """The taps of one component of the result in a row, and their nesting."""
    return jax.tree.flatten(taps, is_leaf=lambda entry: isinstance(entry, Tap))


def alike(operand: Neighbours) -> list[tuple[Tap, ...]]:
    """For each array that the site function receives, its tap in every component of the result."""
    return list(zip(*(flatten_taps(entry)[0] for entry in operand.taps), strict=True))


def reach_neighbours(taps: tuple[Tap, ...]) -> bool:
    """Whether any of the taps lies at another site."""
    return any(any(tap.offset) for tap in taps)


def result_components(operands: tuple[Any, ...]) -> int:
    """How many components the result has."""
    (count,) = {len(operand.taps) for operand in operands if isinstance(operand, Neighbours)}
    return count

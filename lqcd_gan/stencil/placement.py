"""Which axes of a device mesh share out a program's batches, and which the time slices of its lattice."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.sharding import AbstractMesh, AxisType, NamedSharding, PartitionSpec

from lqcd_gan.errors import InputError

type Axes = tuple[str, ...]


class Placement(NamedTuple):
    """Where a program runs.

    Attributes:
        mesh: that of its arrays; empty on one device.
        shape: the whole lattice.
        batch_sizes: for each enclosing `vmap`, the number of its members.
        batch_axes: for each, the mesh axes that share them.
        time_axes: those that share the time slices.
    """

    mesh: AbstractMesh
    shape: tuple[int, ...]
    batch_sizes: tuple[int, ...]
    batch_axes: tuple[Axes, ...]
    time_axes: Axes

    @property
    def parts(self) -> int:
        """Into how many parts the lattice is split."""
        return self.count(self.time_axes)

    def count(self, axes: Axes) -> int:
        """The devices along these axes."""
        return math.prod(self.mesh.shape[axis] for axis in axes)

    def per_device(self, function: Callable[..., Any], in_specs: Any, out_specs: Any) -> Callable[..., Any]:
        """`shard_map` over all the axes that are not yet manual where it is called."""

        def mapped(*arguments: Any) -> Any:
            free = set(self.mesh.axis_names) - set(jax.sharding.get_abstract_mesh().manual_axes)
            return _shard_map(function, free, in_specs, out_specs)(*arguments)

        return mapped

    def copied(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Each device that is left runs all of `function`; XLA cannot partition our kernels."""
        return self.per_device(function, PartitionSpec(), PartitionSpec())

    def dealt(self, function: Callable[..., Any], level: int, mapped: Sequence[bool]) -> Callable[..., Any]:
        """Each device runs `function` on its own members of a batch."""
        spec = PartitionSpec(self.batch_axes[level] or None)
        in_specs = tuple(spec if each else PartitionSpec() for each in mapped)
        return _shard_map(function, set(self.batch_axes[level]), in_specs, spec)

    def run(self, function: Callable[..., Any], arrays: Sequence[jax.Array]) -> Any:
        """Calls `function` with every axis automatic, so that programs need not name shardings."""
        if self.mesh.empty:
            return function(*arrays)
        explicit = self.mesh.explicit_axes
        with jax.sharding.use_abstract_mesh(
            self.mesh.update_axis_types(dict.fromkeys(explicit, AxisType.Auto))
        ):
            if not explicit:
                return function(*arrays)
            results = jax.eval_shape(function, *(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in arrays))
        with jax.sharding.use_abstract_mesh(self.mesh):
            shardings = jax.tree.map(lambda x: self.result_sharding(x.shape[len(self.batch_axes) :]), results)
            return jax.sharding.auto_axes(function, axes=explicit, out_sharding=shardings)(*arrays)

    def result_sharding(self, shape: tuple[int, ...]) -> NamedSharding:
        """That of a batched result. One of the lattice's shape, perhaps after components, stays split."""
        axes = list(self.batch_axes)
        if shape[1:5] == self.shape:
            axes += [(), self.time_axes]
        elif shape[:4] == self.shape:
            axes += [self.time_axes]
        named = (tuple(axis for axis in each if axis in self.mesh.explicit_axes) or None for each in axes)
        return NamedSharding(self.mesh, PartitionSpec(*named))


def _shard_map(
    function: Callable[..., Any], axes: set[str], in_specs: Any, out_specs: Any
) -> Callable[..., Any]:
    if not axes:
        return function
    return jax.shard_map(function, in_specs=in_specs, out_specs=out_specs, axis_names=axes, check_vma=False)


def varying_alike(tree: Any) -> Any:
    """Inside the caller's `shard_map`, marks each array as differing between devices wherever any does."""
    axes = jax.tree.map(lambda array: jax.typeof(array).manual_axis_type.varying, tree)
    union = frozenset().union(*jax.tree.leaves(axes))
    return jax.tree.map(lambda array, own: jax.lax.pcast(array, tuple(union - own), to="varying"), tree, axes)


def _named_axes(aval: Any, dimension: int) -> Axes:
    entry = aval.sharding.spec[dimension]
    return entry if isinstance(entry, tuple) else () if entry is None else (entry,)


def find(avals: Sequence[Any], batches: Sequence[Sequence[bool]]) -> Placement:
    """Reads the placement off the arrays' types; the first array is the field.

    Types name the explicit axes of a mesh. They hide how automatic ones are used, so there each `vmap` over
    fields takes the next axis, and time those that are left, wherever the sizes divide.
    """
    meshes = [aval.sharding.mesh for aval in avals]
    mesh = next((each for each in meshes if not each.empty), jax.sharding.get_abstract_mesh())
    automatic, batch_sizes, batch_axes = list(mesh.auto_axes), [], []
    for level, mapped in enumerate(batches):
        members = [
            (avals[k], sum(outer[k] for outer in batches[:level])) for k, each in enumerate(mapped) if each
        ]
        axes, size = max(_named_axes(*member) for member in members), members[0][0].shape[members[0][1]]
        over_fields = mapped[0] or meshes[0].empty
        if not axes and automatic and over_fields and size % mesh.shape[automatic[0]] == 0:
            axes = (automatic.pop(0),)
        batch_sizes.append(size)
        batch_axes.append(axes)
    field, time = avals[0], 1 + sum(mapped[0] for mapped in batches)
    if any(_named_axes(field, axis) for axis in range(time - 1, field.ndim) if axis != time):
        raise InputError(f"a field can be sharded only along t, its axis 1, not as {field}.")
    place = Placement(
        mesh, field.shape[time : time + 4], tuple(batch_sizes), tuple(batch_axes), _named_axes(field, time)
    )
    guess = place._replace(time_axes=tuple(automatic))
    return guess if not place.time_axes and place.shape[0] % guess.parts == 0 else place

"""How devices share the work: in teams, each a mesh of chains by parts of the lattice."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from lqcd_gan.errors import InputError

CHAIN_AXIS, TIME_AXIS = "chain", "time"


class Team(NamedTuple):
    """The devices that this process works with, in step. Teams work independently of each other.

    Attributes:
        devices: `[chain, part]`: this process's own or, where one lattice needs more, those of several.
        number: Which team this is.
        teams: How many the job has.
    """

    devices: np.ndarray
    number: int = 0
    teams: int = 1

    @property
    def mesh(self) -> Mesh:
        return Mesh(self.devices, (CHAIN_AXIS, TIME_AXIS))

    @property
    def writes(self) -> bool:
        """Whether this process is the one that stores the team's results."""
        return self.devices.flat[0].process_index == jax.process_index()

    @property
    def field_sharding(self) -> NamedSharding | None:
        """Of one field `[mu, t, ...]`, on the first chain's devices."""
        if self.devices.shape[1] == 1:
            return None
        return NamedSharding(Mesh(self.devices[0], TIME_AXIS), PartitionSpec(None, TIME_AXIS))

    def place(self, field: np.ndarray) -> jax.Array:
        """Puts one field from the host onto the first chain's devices."""
        if self.field_sharding is None:
            return jax.device_put(field)
        return jax.make_array_from_callback(field.shape, self.field_sharding, field.__getitem__)

    def batch_size(self, fields: int, most_on_each: int) -> int:
        """That of the fewest equal batches which hold `fields`, with `most_on_each` row of devices."""
        rows = len(self.devices)
        batches = math.ceil(fields / (rows * most_on_each))
        return rows * math.ceil(fields / (rows * batches))

    def stack(self, fields: Sequence[np.ndarray]) -> jax.Array:
        """Puts fields from the host onto the devices, as `[chain, mu, t, ...]`."""

        def part(index: Any) -> np.ndarray:
            return np.stack([field[index[1:]] for field in fields[index[0]]])

        return jax.make_array_from_callback(
            (len(fields), *fields[0].shape),
            NamedSharding(self.mesh, PartitionSpec(CHAIN_AXIS, None, TIME_AXIS)),
            part,
        )

    def agree(self, values: Sequence[int]) -> list[int]:
        """The largest of each value over the team's processes, so that they all decide alike."""
        sharding = NamedSharding(self.mesh, PartitionSpec((CHAIN_AXIS, TIME_AXIS)))
        if sharding.is_fully_addressable:
            return list(values)
        shape, row = (self.devices.size, len(values)), np.array([values], "int32")
        return np.asarray(jax.make_array_from_callback(shape, sharding, lambda _: row).max(0)).tolist()


def own_team(split: int, time_extent: int) -> Team:
    """This process's team, if each lattice is split over `split` devices."""
    local, everyone = jax.local_devices(), sorted(jax.devices(), key=lambda device: device.process_index)
    if time_extent % split:
        raise InputError(
            f"--split={split} does not divide the {time_extent} time slices; choose one that does"
        )
    if len(local) % split == 0:
        return Team(np.reshape(local, (-1, split)), jax.process_index(), jax.process_count())
    if split % len(local) or len(everyone) % split:
        raise InputError(
            f"--split={split} does not fit {len(everyone)} device(s), {len(local)} to a process; it must "
            "divide those of a process, or be a multiple of them that divides all"
        )
    number = everyone.index(local[0]) // split
    return Team(np.reshape(everyone, (-1, 1, split))[number], number, len(everyone) // split)


@functools.partial(jax.jit, static_argnums=(1, 2, 3))
def _rolled(array: jax.Array, shift: int, axis: int, sharding: Any) -> jax.Array:
    return jax.lax.with_sharding_constraint(jnp.roll(array, shift, axis), sharding)


def to_host(array: jax.Array) -> np.ndarray:
    """All of an array. Parts in other processes go round a ring, so that no device holds the whole."""
    if array.is_fully_addressable or array.is_fully_replicated:
        return np.asarray(array)
    whole, shard = np.empty(array.shape, array.dtype), array.addressable_shards[0]
    (axis,) = np.flatnonzero(np.not_equal(shard.data.shape, array.shape)).tolist()
    extent, start = shard.data.shape[axis], shard.index[axis].start
    for part in range(math.ceil(array.shape[axis] / extent)):
        first = (start + part * extent) % array.shape[axis]
        whole[(slice(None),) * axis + (slice(first, first + extent),)] = array.addressable_shards[0].data
        array = _rolled(array, -extent, axis, array.sharding)
    return whole

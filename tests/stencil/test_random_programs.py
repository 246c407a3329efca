"""Random chains of maps and sweeps give on every back end what NumPy gives, or the same refusal."""

import functools
from typing import NamedTuple

import numpy as np
import pytest

from lqcd_gan import stencil
from lqcd_gan.errors import InputError
from lqcd_gan.stencil import Neighbours, PerComponent, Tap
from tests.stencil.simulated_gpu import BACKENDS

AXES = (0, 1, 2, 3)
# On wrapping integers every back end must agree exactly.
OPERATIONS = (
    lambda a, b: a + b,
    lambda a, b: a - 3 * b,
    lambda a, b: a * b + a,
    lambda a, b: a ^ (b >> 1),
    lambda a, b: a + b * (a < b),
)


class Step(NamedTuple):
    sweep: bool
    reads: tuple  # (which earlier field, taps) for each operand
    operations: tuple
    weights: tuple
    reuse: int | None


def site_value(operations, *operands):
    *pairs, weight = operands
    first, *others = (value for pair in pairs for value in pair)
    for operation, value in zip(operations, [*others, weight], strict=True):
        first = OPERATIONS[operation](first, value)
    return first


def random_program(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([2, 4, 6] if seed % 4 else [1, 2, 3, 5, 8], 4)
    components, steps = [int(rng.integers(1, 4))], []

    def random_taps(field, count):
        def tap(own):
            if rng.random() < 0.4:
                return Tap(own % components[field])
            return Tap(int(rng.integers(components[field])), tuple(rng.integers(-3, 4, 4).tolist()))

        return field, tuple((tap(k), tap(k)) for k in range(count))

    for _ in range(4):
        sweep, fields = rng.random() < 0.3, [len(steps), *rng.integers(len(components), size=2).tolist()]
        count = components[-1] if rng.random() < 0.6 or sweep else int(rng.integers(1, 4))
        reads = tuple(random_taps(field, count) for field in fields[: rng.integers(1, 4)])
        operations = tuple(rng.integers(len(OPERATIONS), size=2 * len(reads)).tolist())
        reuse = int(rng.integers(len(reads))) if rng.random() < 0.7 else None
        steps.append(Step(sweep, reads, operations, tuple(rng.integers(-9, 9, count).tolist()), reuse))
        components.append(count)
    value = [(), (2,), (3, 2)][seed % 3]
    return rng.integers(-99, 99, (components[0], *shape, *value), "int32"), tuple(steps)


@stencil.program
def run(lattice, array, *, steps):
    fields = [lattice.pack(array)]
    for step in steps:
        site_fn = functools.partial(site_value, step.operations)
        operands = [Neighbours(fields[field], taps) for field, taps in step.reads]
        operands.append(PerComponent(np.int32(step.weights)))
        apply_fn = lattice.sweep if step.sweep else functools.partial(lattice.map, reuse=step.reuse)
        fields.append(apply_fn(site_fn, *operands))
    return lattice.unpack(fields[-1])


def in_numpy(array, steps):
    """None if a sweep has no checkerboard, or if its result would depend on the order of sites."""
    fields, shape = [array], array.shape[1:5]

    def component(step, k, first):
        sources = [first, *(fields[field] for field, _ in step.reads[1:])]
        pairs = [
            [np.roll(source[tap.component], np.negative(tap.offset), AXES) for tap in taps[k]]
            for source, (_, taps) in zip(sources, step.reads, strict=True)
        ]
        return site_value(step.operations, *pairs, np.int32(step.weights[k]))

    for step in steps:
        field, colours = fields[-1].copy(), np.indices(shape).sum(0) % 2
        if not step.sweep:
            fields.append(np.stack([component(step, k, field) for k in range(len(step.weights))]))
            continue
        if any(extent % 2 for extent in shape):
            return None
        for k, colour in np.ndindex(len(field), 2):
            offsets = [tap.offset for tap in step.reads[0][1][k] if tap.component == k]
            if any(sum(offset) % 2 == 0 and np.mod(offset, shape).any() for offset in offsets):
                return None
            field[k][colours == colour] = component(step, k, field)[colours == colour]
        fields.append(field)
    return fields[-1]


@pytest.mark.parametrize("on_backend", BACKENDS.values(), ids=BACKENDS)
@pytest.mark.parametrize("seed", range(24))
def test_back_ends_agree_with_numpy(on_backend, seed):
    array, steps = random_program(seed)
    expected, run_fn = in_numpy(array, steps), functools.partial(run, steps=steps)
    if expected is None:
        with pytest.raises(InputError, match="sweep"):
            on_backend(run_fn, array)
    else:
        np.testing.assert_array_equal(on_backend(run_fn, array), expected)

"""A program that breaks a rule gets one line that says so, and never garbage."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from lqcd_gan import stencil
from lqcd_gan.errors import InputError
from lqcd_gan.stencil import Neighbours, PerComponent, Tap, own
from tests.stencil.simulated_gpu import BACKENDS

ARRAY = np.random.default_rng(0).normal(size=(2, 4, 2, 4, 6)).astype("float32")
each_backend = pytest.mark.parametrize("on_backend", BACKENDS.values(), ids=BACKENDS)


@stencil.program
def run(lattice, array, *, body_fn):
    return lattice.unpack(body_fn(lattice, lattice.pack(array)))


def same(value):
    return value


def reading(*taps):
    return lambda lattice, field: lattice.map(same, Neighbours(field, taps))


def sweeping(*taps):
    return lambda lattice, field: lattice.sweep(same, Neighbours(field, taps))


MISUSES = {
    "negative component": (reading(Tap(-1)), "component from 0 to 1"),
    "component beyond the field": (reading(Tap(2)), "component from 0 to 1"),
    "short offset": (reading(Tap(0, (1, 0))), "four steps"),
    "fractional offset": (reading(Tap(0, (0.5, 0, 0, 0))), "whole numbers"),
    "number for a tap": (reading(0), "stencil.Tap"),
    "no taps": (reading(), "an entry for each component"),
    "uneven nesting": (reading(Tap(0), (Tap(0), Tap(1))), "nested alike"),
    "own colour": (sweeping(Tap(0, (1, 1, 0, 0)), Tap(1)), "colour and component"),
    "sweep of one component": (sweeping(Tap(0)), "taps for each component"),
    "sweep to another type": (
        lambda lattice, x: lattice.sweep(lambda v: v * 1j, own(x, 2)),
        "keep the field's",
    ),
    "sweep of no field": (lambda lattice, x: lattice.sweep(jnp.add, 1.0, own(x, 2)), "first operand"),
    "unequal operands": (lambda lattice, x: lattice.map(jnp.add, own(x, 2), own(x, 1)), r"\[2, 1\]"),
    "too few values": (lambda lattice, x: lattice.map(jnp.add, own(x, 2), PerComponent([1.0])), r"\[2, 1\]"),
    "no field": (lambda lattice, x: lattice.map(same, 1.0), "must read a field"),
    "bare field": (lambda lattice, x: lattice.map(jnp.add, own(x, 2), x), "stencil.own"),
    "array for a field": (lambda lattice, x: lattice.map(same, own(ARRAY, 2)), "lattice.pack"),
    "array of another lattice": (lambda lattice, x: lattice.pack(ARRAY[:, :2]), "4, 2, 4, 6"),
    "pack to another type": (lambda lattice, x: lattice.pack(ARRAY, jnp.int32), "keep the field's type"),
    "two results": (lambda lattice, x: lattice.map(lambda v: (v, v), own(x, 2)), "one array"),
    "reuse of a number": (lambda lattice, x: lattice.map(jnp.add, own(x, 2), 1.0, reuse=1), "reuse must"),
    "reuse of nothing": (lambda lattice, x: lattice.map(same, own(x, 2), reuse=-1), "reuse must"),
}


@each_backend
@pytest.mark.parametrize(("body_fn", "message"), MISUSES.values(), ids=MISUSES)
def test_misuse_is_named(on_backend, body_fn, message):
    with pytest.raises(InputError, match=message) as refusal:
        on_backend(lambda: run(ARRAY, body_fn=body_fn))
    assert "\n" not in str(refusal.value)


@each_backend
def test_a_sweep_needs_even_extents(on_backend):
    with pytest.raises(InputError, match="even extents"):
        on_backend(lambda: run(ARRAY[:, :3], body_fn=sweeping(Tap(0), Tap(1))))


def test_a_program_needs_a_lattice_and_keeps_its_fields_to_itself():
    with pytest.raises(InputError, match="first array"):
        run(ARRAY[0], body_fn=reading(Tap(0)))
    with pytest.raises(InputError, match="returns a field"):
        stencil.program(lambda lattice, array: lattice.pack(array))(ARRAY)
    with pytest.raises(TypeError, match="Field"):
        run(ARRAY, body_fn=lambda _, field: 1j * field)


@each_backend
@pytest.mark.parametrize("step", [1, -1])
def test_reuse_never_changes_the_result(on_backend, step):
    taps = Tap(1, (step, 0, 0, 0)), Tap(0, (0, 0, step, 0))
    moved = np.stack([np.roll(ARRAY[1], -step, 0), np.roll(ARRAY[0], -step, 2)])

    @stencil.program
    def reusing(lattice, array):
        def fresh(factor):
            return lattice.map(jnp.multiply, own(lattice.pack(array), 2), factor)

        twice = fresh(3.0)
        results = (
            lattice.map(same, Neighbours(fresh(1.0), taps), reuse=0),
            lattice.map(same, Neighbours(fresh(2.0), (Tap(1), Tap(0))), reuse=0),
            lattice.map(jnp.add, own(twice, 2), Neighbours(twice, taps), reuse=0),
            lattice.map(lambda value: value * 1j, own(fresh(4.0), 2), reuse=0),
        )
        return list(map(lattice.unpack, results))

    expected = moved, 2 * ARRAY[::-1], 3 * (ARRAY + moved), 4j * ARRAY
    np.testing.assert_allclose(on_backend(reusing, ARRAY), expected, atol=1e-5)


@each_backend
def test_a_sweeps_other_operands_keep_their_old_values(on_backend):
    taps = Tap(0, (1, 1, 0, 0)), Tap(0, (0, 0, -1, 0))

    def body_fn(lattice, field):
        return lattice.sweep(jnp.add, own(field, 2), Neighbours(field, taps))

    expected = ARRAY + np.stack([np.roll(ARRAY[0], (-1, -1), (0, 1)), np.roll(ARRAY[0], 1, 2)])
    np.testing.assert_array_equal(on_backend(lambda: run(ARRAY, body_fn=body_fn)), expected)


@each_backend
def test_a_python_number_keeps_the_fields_precision(on_backend):
    with jax.enable_x64():
        halved = on_backend(lambda: run(ARRAY, body_fn=lambda at, x: at.map(jnp.multiply, own(x, 2), 0.5)))
    np.testing.assert_array_equal(halved, ARRAY / 2, strict=True)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex64"])
@pytest.mark.parametrize("value", [(), (3,), (2, 5)])
def test_any_type_survives_packing(dtype, value):
    array = np.random.default_rng(1).integers(0, 2 if dtype == "bool" else 99, (2, 8, 4, 8, 4, *value))
    np.testing.assert_array_equal(run(array.astype(dtype), body_fn=lambda _, field: field), array)


def test_a_closure_over_a_traced_value_runs_on_xla():
    @stencil.program
    def scaled(lattice, array, factor):
        return lattice.unpack(lattice.map(lambda value: factor * value, own(lattice.pack(array), 2)))

    with pytest.warns(UserWarning, match="closes over a traced value"):
        np.testing.assert_array_equal(scaled(ARRAY, 2.0), 2 * ARRAY)

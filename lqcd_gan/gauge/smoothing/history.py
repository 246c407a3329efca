"""E and Q along a flow or a smearing, with steps that adapt to the field and land on the requested times."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from lqcd_gan import definitions, stencil
from lqcd_gan.errors import InputError
from lqcd_gan.gauge import checks, group
from lqcd_gan.gauge.curvature import CurvedLinks, with_curvature
from lqcd_gan.gauge.observables.basic import observe
from lqcd_gan.gauge.programs import link_program, pack_links
from lqcd_gan.gauge.smoothing import smearing
from lqcd_gan.gauge.smoothing.flow import MAX_STEP_SIZES, rk3_step

DEFAULT_TOLERANCE = 3e-3

_COOLING_STEP = 1 / 3
_SMEARING_STEP = 0.1
_MAX_SMEARING_STEP = 0.125  # an Euler step is stable up to 2/16
_MOST_DIFFERENTIATED_STEPS = 1024  # from one time to the next
_ROUGHEST_ERROR = 30.0  # error / step³ on fields of any β up to 20 is below this; it sizes the first step
_LEAST_STEP_SIZE = 1e-5


class FlowHistory(NamedTuple):
    """Observables along the flow, in lattice units.

    Attributes:
        energy: `[time]`, the energy density E.
        charge: `[time]`, the charge Q.
        density: `[t, x, y, z]`, the charge density at the last time.
        steps: how many steps the flow took.
    """

    energy: jax.Array
    charge: jax.Array
    density: jax.Array
    steps: jax.Array


class _Progress(NamedTuple):
    state: Any
    remaining: jax.Array
    step_size: jax.Array
    steps: jax.Array


def _squared_error(first: jax.Array, second: jax.Array, third: jax.Array) -> jax.Array:
    """The distance between a step's total exponent, Z₀/4 + 3Z₂/4, and the second-order one, 2Z₁ − Z₀."""
    difference = third - 1.25 * second + 0.75 * first
    return group.inner(difference, difference)


def _next_step_size(lattice: stencil.Lattice, exponents: Any, taken: jax.Array, tolerance: Any) -> jax.Array:
    """The step whose error would be `tolerance`. The error is a mean over links, so volume drops out."""
    errors = lattice.map(_squared_error, *(stencil.own(exponent, 4) for exponent in exponents))
    return taken * (tolerance**2 / lax.stop_gradient(lattice.unpack(errors).mean())) ** (1 / 6)


def _smooth(lattice: stencil.Lattice, state: Any, step_size: jax.Array, flow: str) -> tuple[Any, Any]:
    """One step, and a gradient flow's exponents. Cooling and APE smearing keep bare links as their state."""
    if flow == "cooling":
        return smearing.cooling_sweep(lattice, state), None
    if flow == "ape":
        return smearing.ape_step(lattice, state, 6 * step_size, spatial=False), None
    if flow == "stout":
        return smearing.stout_step(lattice, state, step_size, spatial=False), None
    return rk3_step(lattice, state, step_size, flow)


@link_program
def _measure_flow(
    lattice: stencil.Lattice,
    links: jax.Array,
    intervals: jax.Array,
    step_size: Any,
    tolerance: Any,
    *,
    flow: str,
    charge: str,
    energy: str,
) -> FlowHistory:
    def step(progress: _Progress) -> _Progress:
        state, remaining, step_size, steps = progress
        needed = jnp.maximum(jnp.ceil(remaining / step_size * 0.9999), 1)  # the slack absorbs rounding
        taken = remaining / needed
        state, exponents = _smooth(lattice, state, taken, flow)
        if tolerance is not None:
            # The flow only smooths, so the last step's error is a safe guide and no step is redone.
            proposed = _next_step_size(lattice, exponents, taken, tolerance)
            largest = jnp.minimum(2 * step_size, MAX_STEP_SIZES[flow])
            step_size = lax.stop_gradient(jnp.clip(proposed, _LEAST_STEP_SIZE, largest))
        return _Progress(state, remaining - taken, step_size, steps + 1)

    @jax.checkpoint
    def measure(carry: tuple[_Progress, jax.Array], interval: jax.Array) -> tuple[Any, Any]:
        start = carry[0]._replace(remaining=interval)
        end = stencil.repeat_while(
            lattice, lambda now: now.remaining > 0, step, start, _MOST_DIFFERENTIATED_STEPS
        )
        state = end.state if isinstance(end.state, CurvedLinks) else with_curvature(lattice, end.state)
        measured = observe(lattice, state, charge, energy)
        if lattice.reversible:  # a loop that was cut short must not pass for a result
            cut_short = jnp.where(end.remaining > 0, jnp.nan, 1).astype(interval.dtype)
            measured = jax.tree.map(lambda value: value * cut_short, measured)
            end = end._replace(state=jax.tree.map(lambda field: field * cut_short, end.state))
        return (end, measured.density), measured[:2]

    real, field = intervals.dtype, pack_links(lattice, links)
    state = field if flow in ("cooling", "ape") else with_curvature(lattice, field)
    start = _Progress(
        state, intervals[0], jnp.asarray(step_size, real), jnp.zeros_like(intervals[0], "int32")
    )
    (end, density), history = lax.scan(measure, (start, jnp.zeros_like(links[0, ..., 0, 0], real)), intervals)
    return FlowHistory(history[0], history[1], density, end.steps)


def fixed_step_size(flow: str, step_size: Any = None) -> Any:
    """The step of one of `definitions.FLOWS` in flow time, checked; None where the steps adapt."""
    definitions.check_choice("flow", flow, definitions.FLOWS)
    if flow == "cooling":
        if step_size is not None:
            raise InputError(
                f"step_size={step_size} cannot be used: a cooling sweep counts as 1/3; leave it out"
            )
        return _COOLING_STEP
    if step_size is None:
        return None if flow in MAX_STEP_SIZES else _SMEARING_STEP
    largest = MAX_STEP_SIZES.get(flow, _MAX_SMEARING_STEP)
    try:
        return checks.in_range("step_size", step_size, _LEAST_STEP_SIZE, largest)
    except InputError:
        fault = "too small" if step_size < _LEAST_STEP_SIZE else "unstable"
        raise InputError(
            f"step_size={step_size} is {fault}; use {_LEAST_STEP_SIZE} to {largest} for {flow}, "
            "or leave it out"
        ) from None


def measure_flow(
    links: jax.Array,
    times: Sequence[float] | np.ndarray,
    step_size: Any = None,
    tolerance: float = DEFAULT_TOLERANCE,
    flow: str = "wilson",
    charge: str = "clover",
    energy: str = "clover",
) -> FlowHistory:
    """Smooths a field and measures E and Q at each of `times`.

    Derivatives hold the steps fixed. They allow 1024 steps from one time to the next, and are NaN beyond.

    Args:
        links: `[mu, t, x, y, z, a, b]`, in SU(N).
        times: increasing flow times in lattice units, not traced. The first may be zero.
        step_size: if given, equal steps of at most this size lead from each time to the next. Otherwise the
            steps of a gradient flow adapt, up to `MAX_STEP_SIZES[flow]`, and smearing takes steps of 0.1.
        tolerance: the error that an adaptive step aims at: the root mean square, over links, of the
            Frobenius distance between the third-order step and a second-order one.
        flow: "wilson", "symanzik" or "zeuthen"; or "stout" with ρ = step, "ape" with α = 6 step, or
            "cooling", whose times must be whole numbers of sweeps of 1/3.
        charge: the definition of Q; see `topological_charge_density`.
        energy: the definition of E; see `energy_density`.

    Returns:
        The `FlowHistory`, in the precision of `links`.
    """
    definitions.check_choice("charge", charge, definitions.CHARGES)
    definitions.check_choice("energy", energy, definitions.ENERGIES)
    step_size, intervals = fixed_step_size(flow, step_size), np.diff(np.ravel(times), prepend=0.0)
    links = checks.as_checkered_links(links) if flow == "cooling" else checks.as_links(links)
    if not (
        intervals.size and np.isfinite(intervals).all() and intervals[0] >= 0 and (intervals[1:] > 0).all()
    ):
        raise InputError(
            f"times must be finite, increasing and not negative, not {np.ravel(times).tolist()}."
        )
    if flow == "cooling" and not np.allclose(sweeps := intervals / _COOLING_STEP, sweeps.round(), 1e-5, 0):
        raise InputError(f"cooling reaches only multiples of 1/3, not the times {np.ravel(times).tolist()}.")
    intervals = intervals.astype(jnp.finfo(links.dtype).dtype)
    if step_size is not None:
        return _measure_flow(links, intervals, step_size, None, flow=flow, charge=charge, energy=energy)
    checks.in_range("tolerance", tolerance, 1e-12, 1)
    wilson = MAX_STEP_SIZES["wilson"]
    first = min((tolerance / _ROUGHEST_ERROR) ** (1 / 3), wilson) * (MAX_STEP_SIZES[flow] / wilson)
    return _measure_flow(links, intervals, first, float(tolerance), flow=flow, charge=charge, energy=energy)

"""The default flow time where no formula gives the scale: a multiple of the ensemble's own t0.

t0 is here that of the Wilson flow and the clover, whatever the run measures, and good to a few per cent.
"""

import functools
import itertools
import logging
import math
import statistics
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import numpy as np

from lqcd_gan import definitions, gauge, stats
from lqcd_gan.stats.scale.spacing import NECCO_SOMMER_RANGE
from lqcd_gan.workflows.simulation import defaults

_FLOW_TIME_IN_T0 = 1.87  # as the formula has it: 6 at β = 6.0, where t0 = 3.2
_FEWEST_FIELDS, _MOST_FIELDS = 3, 16
_ENOUGH_VOLUME = 4e4  # in units of t0², over all fields; one field's t0 scatters by about 6 t0/√V
_INTERVALS = 20
_WARM_UP_STEPS, _WARM_UP_FACTOR = 3, 5

logger = logging.getLogger(__name__)


def of_fields(fields: Iterable[jax.Array], lattice: tuple[int, ...]) -> float | None:
    """The flow time for the ensemble of these fields, of which it takes a few; None if there are none."""

    def t0_values() -> Iterator[float]:
        t0 = 1.0
        for links in fields:
            t0 = _t0_of_field(links, t0)
            del links  # before the next is read
            yield t0

    return _flow_time(t0_values(), lattice)


@functools.cache
def of_coupling(lattice: tuple[int, ...], beta: float, colors: int, sharding: Any) -> float:
    """The flow time for an ensemble yet to be made. It ignores --seed, so that such runs can be compared."""
    with jax.enable_x64(False):
        flow_time = _flow_time(_t0_along_chain(lattice, beta, colors, sharding), lattice)
    assert flow_time is not None
    return bounded(flow_time, definitions.su3_beta(beta, colors))


def bounded(flow_time: float, su3_beta: float | None) -> float:
    """Makes a flow time from t0 join the formula's at the end of its range, if β is that of SU(3)."""
    if su3_beta is None:
        return flow_time
    # t0 grows with β, though a small or hot box can hide that.
    end = float(np.clip(su3_beta, *NECCO_SOMMER_RANGE))
    bound = stats.default_flow_time(end)
    assert bound is not None
    return min(flow_time, bound) if su3_beta < end else max(flow_time, bound)


def _flow_time(t0_values: Iterator[float], lattice: tuple[int, ...]) -> float | None:
    logger.info("No formula gives this ensemble's scale, so a few fields are flowed to find t0.")
    seen, t0 = [], 0.0
    for value in itertools.islice(t0_values, _MOST_FIELDS):
        seen.append(value)
        t0 = statistics.median(seen)  # which a field from before equilibrium cannot move
        is_known = len(seen) * math.prod(lattice) >= _ENOUGH_VOLUME * t0**2 or t0 == _longest_t0(lattice)
        if len(seen) >= _FEWEST_FIELDS and is_known:
            break
    return float(f"{_FLOW_TIME_IN_T0 * t0:.2g}") if seen else None


def _longest_t0(lattice: tuple[int, ...]) -> float:
    """At this time the flow has smoothed over √(8t), the whole box. A small box may have no t0."""
    return max(lattice) ** 2 / 8


def _t0_of_field(links: jax.Array, guess: float) -> float:
    longest, reference = _longest_t0(links.shape[1:5]), stats.flow_reference(links.shape[-1])
    while True:
        guess = min(1.5 * guess, longest)
        times = np.linspace(0, guess, _INTERVALS + 1)
        curve = times**2 * np.asarray(gauge.measure_flow(links, times).energy)
        if (after := int(np.argmax(curve >= reference))) > 0:
            return float(np.interp(reference, curve[after - 1 : after + 1], times[after - 1 : after + 1]))
        if guess == longest:
            return longest
        guess *= reference / max(curve[-1], reference / 4)  # t²E grows about as t does


def _t0_along_chain(lattice: tuple[int, ...], beta: float, colors: int, sharding: Any) -> Iterator[float]:
    """From a hot start. The sweeps between fields follow t0, as the autocorrelation of E does."""
    key, start_key = jax.random.split(jax.random.key(0))
    links, t0 = gauge.hot_start(start_key, lattice, "complex64", colors, sharding), 1.0
    overrelax = defaults.overrelax(definitions.su3_beta(beta, colors))
    for step in itertools.count():
        warming_up = step < _WARM_UP_STEPS
        sweeps = max(5, round(2 * t0)) * (_WARM_UP_FACTOR if warming_up else 1)
        links = gauge.heatbath(jax.random.fold_in(key, step), links, beta, sweeps, overrelax)
        t0 = _t0_of_field(links, t0)
        if not warming_up:
            yield t0

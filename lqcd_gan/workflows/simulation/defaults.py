"""The tuned defaults of a run.

Those of the updates follow the β of SU(3); None, for other groups, counts as β = 6.0. Those of the Wilson
loops follow the ensemble's `usual_time`, its default flow time, which can be found without a formula.

Lengths of time are in sweeps. One sweep is a heatbath sweep followed by `overrelax(beta)` overrelaxation
sweeps. A run stores the values that it began with, so changing them here does not disturb a resumed run.
"""

import math

from lqcd_gan import stats
from lqcd_gan.stats.scale.spacing import FLOW_TIME, NECCO_SOMMER_RANGE

# At β = 6.0.
_OVERRELAX = 5
_SWEEPS = 16
_THERMALIZATION = 120
_SMEARING_LEVELS = (4, 12, 24)
_LOOP_MAX_TIME = 10
_COOLING_SWEEPS = 18
_ROUGH_SWEEPS = 100

_MIN_THERMALIZATION = 100
_FEW_CHAINS, _LEAST_TO_SEE_FREEZING = 8, 10
_SHORTEST_CHAIN = 50  # measurements; in fewer, thermalising dominates and τ_int cannot be seen
_SETTLING_FACTOR = 32
_LEAST_CHECKED_THERMALIZATION = 4  # with less, the plaquette can never pass its check
THERMALIZATION_FACTORS = (1, 2, 4)  # a chain that fails its check goes on to the next multiple


def overrelax(beta: float | None) -> int:
    """Overrelaxation sweeps after each heatbath sweep; the best number follows the correlation length."""
    return round(_OVERRELAX * _fineness(beta))


def sweeps(beta: float | None) -> int:
    """Sweeps between measurements: the cheapest number, given what a flow costs and how τ_int grows."""
    return round(_SWEEPS * _fineness(beta) ** 3)


def thermalization(beta: float | None) -> int:
    """Sweeps before the first check of equilibrium. They grow as τ_int of Q does."""
    return max(_MIN_THERMALIZATION, round(_THERMALIZATION * _fineness(beta) ** 4))


def settling_limit(beta: float | None, least_sweeps: int) -> int:
    """The most sweeps to wait for the charge, given --thermalization; 0 in a run flagged anyway."""
    if least_sweeps < _LEAST_CHECKED_THERMALIZATION:
        return 0
    return _SETTLING_FACTOR * max(least_sweeps, thermalization(beta))


def earliest_verdict(beta: float | None, chains: int) -> int:
    """Before this sweep a hot start is still so rough that its charge flickers, and seems to decorrelate.

    One or two chains are long, so their start matters little and a shorter --thermalization is heeded.
    """
    return round(_ROUGH_SWEEPS * _fineness(beta) ** 2) if chains > 2 else 0


def cooling_sweeps(beta: float | None) -> int:
    """Those that smooth a field as far as the default flow does."""
    return round(_COOLING_SWEEPS * _fineness(beta) ** 2)


def chains(configs: int, places: int, most_in_each: int) -> int:
    """A chain for each place that can run one; more to fill an accelerator, if they stay long enough."""
    filling = places * min(most_in_each, max(1, configs // (places * _SHORTEST_CHAIN)))
    return min(configs, filling, max(_FEW_CHAINS, configs // _LEAST_TO_SEE_FREEZING))


def companion_sweeps(sweeps: int, start: str) -> int:
    """The length of a chain's companion, which only has to show the plaquette. From cold, that is soon."""
    return sweeps if start == "cold" else max(sweeps // 4, min(sweeps, 50))


def smearing_levels(usual_time: float) -> tuple[int, ...]:
    """Stout steps for the Wilson loops, at fixed physical smearing radii."""
    return tuple(sorted({round(level * _loop_fineness(usual_time) ** 2) for level in _SMEARING_LEVELS}))


def loop_max_time(usual_time: float, time_extent: int) -> int:
    """The longest time extent of the Wilson loops: about 2 r0, where the signal ends."""
    return max(1, min(time_extent // 2, round(_LOOP_MAX_TIME * _loop_fineness(usual_time))))


def _loop_fineness(usual_time: float) -> float:
    coarsest, finest = map(_fineness, NECCO_SOMMER_RANGE)
    return min(max(math.sqrt(usual_time / FLOW_TIME), coarsest), finest)


def _fineness(beta: float | None) -> float:
    """r0/a over its value at β = 6.0, held constant beyond the range where it is known."""
    if beta is None:
        return 1.0
    spacing = stats.necco_sommer_spacing(min(max(beta, NECCO_SOMMER_RANGE[0]), NECCO_SOMMER_RANGE[1]))
    reference = stats.necco_sommer_spacing(6.0)
    assert spacing is not None and reference is not None
    return reference.value / spacing.value

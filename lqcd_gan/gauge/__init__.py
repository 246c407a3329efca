"""SU(N) lattice gauge fields as pure JAX functions of `links[mu, t, x, y, z, a, b]`."""

from lqcd_gan.gauge.action import Action, total_action
from lqcd_gan.gauge.memory import memory_needed
from lqcd_gan.gauge.observables.basic import (
    energy_density,
    plaquette,
    polyakov_loop,
    topological_charge,
    topological_charge_density,
)
from lqcd_gan.gauge.observables.loops import STOUT_WEIGHT, loop_separations, wilson_loops
from lqcd_gan.gauge.smoothing.flow import MAX_STEP_SIZES, symanzik_flow, wilson_flow, zeuthen_flow
from lqcd_gan.gauge.smoothing.history import FlowHistory, fixed_step_size, measure_flow
from lqcd_gan.gauge.smoothing.smearing import ape_smear, cool, stout_smear
from lqcd_gan.gauge.starts import cold_start, hot_start, reunitarize
from lqcd_gan.gauge.updates import heatbath, overrelax

__all__ = [
    "MAX_STEP_SIZES",
    "STOUT_WEIGHT",
    "Action",
    "FlowHistory",
    "ape_smear",
    "cold_start",
    "cool",
    "energy_density",
    "fixed_step_size",
    "heatbath",
    "hot_start",
    "loop_separations",
    "measure_flow",
    "memory_needed",
    "overrelax",
    "plaquette",
    "polyakov_loop",
    "reunitarize",
    "stout_smear",
    "symanzik_flow",
    "topological_charge",
    "topological_charge_density",
    "total_action",
    "wilson_flow",
    "wilson_loops",
    "zeuthen_flow",
]

"""How long a study will take, from the speed of the heatbath on this machine."""

import functools
import math
import time

import jax

from lqcd_gan import gauge
from lqcd_gan.definitions import LINK_DTYPES
from lqcd_gan.observables import OBSERVABLES
from lqcd_gan.settings import Settings
from lqcd_gan.workflows.simulation import defaults, settling
from lqcd_gan.workflows.simulation.samplers import sampler_of

# The cost of each task for one site, in heatbath sweeps; from the benchmarks on a CPU.
_STEP = {"wilson": 1.1, "symanzik": 3.3, "zeuthen": 3.7, "cooling": 0.6, "stout": 0.4, "ape": 1.3}
_FIELD_TRAINING_STEP = {"default": 14, "paper": 10}
_CHARGE_TRAINING_STEP = {"default": 2e4, "paper": 8e4}  # for the whole step, not for a site
_SHORTER_FIRST_STEPS = 7
_COMPILING_SECONDS = 15
_SWEEPS_TIMED = 4


@functools.cache
def _seconds_per_site(precision: str, colors: int) -> float:
    shape = (12, 12, 12, 12) if jax.default_backend() == "cpu" else (32, 32, 16, 16)
    with jax.enable_x64(precision == "double"):
        links, seconds = gauge.cold_start(shape, LINK_DTYPES[precision], colors), []
        for _ in range(3):  # the first call compiles
            start = time.perf_counter()
            links = gauge.heatbath(
                jax.random.key(0), links, 2 * colors**2 / 3, _SWEEPS_TIMED
            ).block_until_ready()
            seconds.append(time.perf_counter() - start)
    return min(seconds) / (_SWEEPS_TIMED * math.prod(shape))


def ensemble_seconds(settings: Settings, split: int, done: int, configs: int) -> float:
    """For a generated run to grow from `done` measurements to `configs`."""
    if done >= configs:
        return 0.0
    flow_time, sweep = settings.flow_times[-1], sampler_of(settings).cost(settings)
    if step_size := gauge.fixed_step_size(settings.flow, settings.step_size):
        steps = flow_time / step_size
    else:
        steps = flow_time / gauge.MAX_STEP_SIZES[settings.flow] + _SHORTER_FIRST_STEPS
    steps, times = max(steps, len(settings.flow_times) - 1), len(settings.flow_times)
    each = (
        settings.sweeps * sweep
        + steps * _STEP[settings.flow]
        + times / 4
        + sum(OBSERVABLES[name].cost for name in settings.saved)
    )
    hot = min(
        settling.verdict_sweeps(settings, settings.chains), default=settings.least_thermalization
    )  # the charge may need more
    thermalization = hot + defaults.companion_sweeps(settings.least_thermalization, settings.start)
    work = (configs - done) * each + (done == 0) * settings.chains * thermalization * sweep
    speed = _seconds_per_site(settings.precision, settings.colors) / min(
        jax.device_count(), settings.chains * split
    )
    return _COMPILING_SECONDS / 2 + work * math.prod(settings.lattice) * speed


def training_seconds(target: str, recipe: str, lattice: tuple[int, ...], steps: int) -> float:
    """For so many more steps of training."""
    if steps <= 0:
        return 0.0
    each = (
        _FIELD_TRAINING_STEP[recipe] * math.prod(lattice)
        if target == "density"
        else _CHARGE_TRAINING_STEP[recipe]
    )
    return _COMPILING_SECONDS + steps * each * _seconds_per_site("single", 3)

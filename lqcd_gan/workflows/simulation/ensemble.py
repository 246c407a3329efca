"""Generates an ensemble of gauge fields and measures it into a run folder."""

import dataclasses
import logging
from pathlib import Path

import jax

from lqcd_gan import io, stats
from lqcd_gan.definitions import su3_beta
from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.io.runs import run_folder
from lqcd_gan.workflows.runtime import cluster, teams
from lqcd_gan.workflows.runtime.resuming import begin_or_resume, flag_text, stored_settings
from lqcd_gan.workflows.simulation import defaults, measurement, own_scale, resources
from lqcd_gan.workflows.simulation.campaign import Campaign
from lqcd_gan.workflows.simulation.measurement import MeasurementConfig

_MAX_BETA = 1e6
_MOST_COLORS = 8  # the kernels' code grows like N³, and beyond this like 2ᴺ

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class EnsembleConfig:
    """An ensemble of the SU(N) Wilson action. The attributes are named as the flags are.

    Where an attribute is None, a new run takes a default and a resumed run keeps its value.

    Attributes:
        lattice: Even extents (t, x, y, z).
        beta: The coupling.
        configs: Measurements in all; raise it to extend a run.
        seed: Of all random numbers.
        chains: Independent Markov chains, which share `configs` evenly.
        sweeps: Between measurements. A sweep is one of the heatbath and `overrelax` of overrelaxation.
        overrelax: Overrelaxation sweeps after each heatbath sweep.
        hits: Heatbath updates of each link in a sweep.
        thermalization: The least sweeps before the first measurement.
        measurement: How each field is measured.
        colors: The N of SU(N).
        split: Over how many devices each lattice is split, along time. A resumed run may change it.
        settling_limit: The most sweeps to thermalise for while the charge remembers its start; 0 for none.
    """

    lattice: tuple[int, ...]
    beta: float
    configs: int
    seed: int = 0
    chains: int | None = None
    sweeps: int | None = None
    overrelax: int | None = None
    hits: int = 1
    thermalization: int | None = None
    measurement: MeasurementConfig = dataclasses.field(default_factory=MeasurementConfig)
    colors: int = 3
    split: int = 1
    settling_limit: int | None = None

    def __post_init__(self) -> None:
        if any(extent % 2 for extent in self.lattice):
            lattice = flag_text("lattice", self.lattice)
            raise InputError(f"{lattice} has an odd extent; the heatbath's checkerboard needs even ones")
        if self.beta > _MAX_BETA:
            raise InputError(
                f"--beta={self.beta:g} leaves no fluctuation above rounding; use at most {_MAX_BETA:g}"
            )
        if not 2 <= self.colors <= _MOST_COLORS:
            raise InputError(f"--colors={self.colors} is out of range; use 2 to {_MOST_COLORS}")
        if self.chains and self.chains > self.configs:
            raise InputError(f"--chains={self.chains} exceeds --configs={self.configs}; use fewer chains")


def plan(config: EnsembleConfig, out: Path) -> io.RunSettings:
    """Checks `config` and fills in its defaults, without writing anything."""
    return _with_own_scale(_checked_settings(config, out), config, out)


def _checked_settings(config: EnsembleConfig, out: Path) -> io.RunSettings:
    """The part of `plan` that takes no time."""
    free = ("configs", "measurement", "split")
    flags = {name: value for name, value in vars(config).items() if name not in free}
    stored = stored_settings(out, "generate")
    beta = su3_beta(config.beta, config.colors)
    for default_fn in (defaults.sweeps, defaults.overrelax, defaults.thermalization):
        name = default_fn.__name__
        if flags[name] is None:
            flags[name] = stored.flags[name] if stored else default_fn(beta)
    if config.settling_limit is None:
        usual = defaults.settling_limit(beta, flags["thermalization"])
        flags["settling_limit"] = stored.flags.get("settling_limit") if stored else usual
    settings = measurement.run_settings("generate", config.measurement, flags, config.colors, stored)
    team = teams.own_team(config.split, config.lattice[0])
    places, each = jax.device_count() // config.split, resources.chains_per_device(settings, config.split)
    chains = config.chains or (
        stored.flags["chains"] if stored else defaults.chains(config.configs, places, each)
    )
    resources.require_memory(settings, team, chains)
    return dataclasses.replace(settings, flags={**settings.flags, "chains": chains})


def _with_own_scale(settings: io.RunSettings, config: EnsembleConfig, out: Path) -> io.RunSettings:
    is_new = not (out / run_folder.SETTINGS_FILE).exists()
    if not (is_new and config.measurement.needs_scale) or measurement.formula_time(settings):
        return settings
    sharding = teams.own_team(config.split, config.lattice[0]).field_sharding
    usual_time = own_scale.of_coupling(settings.lattice, config.beta, config.colors, sharding)
    return measurement.with_scale(settings, config.measurement, usual_time)


def generate(config: EnsembleConfig, out: Path) -> io.Run:
    """Begins, resumes or extends the run in `out` until it has `config.configs` measurements.

    In a job of several processes, all of them call it.
    """
    cluster.require_same_job(config)
    with cluster.together():
        settings = _checked_settings(config, out)
    with cluster.held_by_leader(storage.writer_lock(out, run_folder.SETTINGS_FILE)):
        with cluster.together():
            settings = _with_own_scale(settings, config, out)
        settings = begin_or_resume(out, settings)
        with cluster.together():
            team = teams.own_team(config.split, config.lattice[0])
            campaign = Campaign(out, settings, team, config.configs)
        cluster.require_same_job((campaign.done, campaign.first_sweeps))
        _announce(out, settings, campaign.quotas, campaign.done)
        with jax.enable_x64(settings.precision == "double"):
            campaign.run()
    return io.read_run(out)


def _announce(out: Path, settings: io.RunSettings, quotas: list[int], done: list[int]) -> None:
    missing = sum(quotas) - sum(done)
    if missing <= 0:
        logger.info("%s has %d measurements already.", out, sum(done))
        return
    names = ("lattice", "beta", "chains", "sweeps", "overrelax", "thermalization", "flow_time")
    flags = " ".join(flag_text(name, settings.flags[name]) for name in names)
    logger.info("%s: %s", f"Resuming after {sum(done)} measurements" if any(done) else "Generating", flags)
    resources.announce_disk(out, settings, missing, chains=done.count(0))
    if (
        settings.colors == 3
        and cluster.is_leader()
        and (scale := stats.choose_scale(settings.beta, settings.spacing_fm))
    ):
        for notice in stats.box_notices(settings.lattice, scale):
            logger.warning("%s", notice.message)

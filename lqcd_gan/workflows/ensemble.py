"""Generates an ensemble of gauge fields and measures it into a run folder."""

import contextlib
import dataclasses
import logging
import math
from pathlib import Path

import jax

from lqcd_gan import io, stats
from lqcd_gan.definitions import su3_beta
from lqcd_gan.errors import InputError
from lqcd_gan.io import run_folder, run_writer, storage
from lqcd_gan.workflows import cluster, defaults, measurement, resources, teams
from lqcd_gan.workflows.chain_batch import ChainBatch
from lqcd_gan.workflows.checkpoints import checkpoints
from lqcd_gan.workflows.markov_chain import MarkovChain, stream_of
from lqcd_gan.workflows.measurement import MeasurementConfig
from lqcd_gan.workflows.progress import progress_bar
from lqcd_gan.workflows.resuming import begin_or_resume, flag_text, stored_settings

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
    free = ("configs", "measurement", "split")
    flags = {name: value for name, value in vars(config).items() if name not in free}
    stored = stored_settings(out, "generate")
    for default_fn in (defaults.sweeps, defaults.overrelax, defaults.thermalization):
        name = default_fn.__name__
        if flags[name] is None:
            flags[name] = stored.flags[name] if stored else default_fn(su3_beta(config.beta, config.colors))
    settings = measurement.run_settings("generate", config.measurement, flags, config.colors)
    team = teams.own_team(config.split, config.lattice[0])
    places, each = jax.device_count() // config.split, resources.chains_per_device(settings, config.split)
    chains = config.chains or (
        stored.flags["chains"] if stored else defaults.chains(config.configs, places, each)
    )
    resources.require_memory(
        settings, config.split, min(math.ceil(chains / team.teams), each * len(team.devices))
    )
    return dataclasses.replace(settings, flags={**settings.flags, "chains": chains})


def generate(config: EnsembleConfig, out: Path) -> io.Run:
    """Begins, resumes or extends the run in `out` until it has `config.configs` measurements.

    In a job of several processes, all of them call it.
    """
    cluster.require_same_job(config)
    with cluster.together():
        settings = plan(config, out)
    lock = storage.writer_lock(out, run_folder.SETTINGS_FILE)
    with cluster.led(lock, lambda: begin_or_resume(out, settings)):
        with cluster.together():
            if not (out / run_folder.SETTINGS_FILE).exists():
                raise InputError(
                    f"{out} is not on a file system that all processes share; choose one that is"
                )
            stored = run_folder.read_settings(out)
            chains = range(stored.flags["chains"])
            quotas = [len(range(number, config.configs, len(chains))) for number in chains]
            done = [_measured(out, stored, number) for number in chains]
        cluster.require_same_job(done)
        _announce(out, stored, quotas, done)
        with jax.enable_x64(stored.precision == "double"):
            _run_own_chains(out, stored, teams.own_team(config.split, config.lattice[0]), quotas, done)
        for number in chains:
            _wait_for_chain(out, stored, number, quotas[number])
    return io.read_run(out)


def _measured(out: Path, settings: io.RunSettings, chain: int) -> int:
    return len(run_writer.StreamWriter(stream_of(out, chain), settings))


def _wait_for_chain(out: Path, settings: io.RunSettings, chain: int, quota: int) -> None:
    cluster.wait_for_files(lambda: _measured(out, settings, chain) >= quota)


def _run_own_chains(
    out: Path, settings: io.RunSettings, team: teams.Team, quotas: list[int], done: list[int]
) -> None:
    """Deals the unfinished chains to the teams, and runs this team's in batches of equal size."""
    own = [number for number, quota in enumerate(quotas) if done[number] < quota][team.number :: team.teams]
    if not own:
        return
    team = team._replace(devices=team.devices[: len(own)])
    rows, split = team.devices.shape
    batches = math.ceil(len(own) / (rows * resources.chains_per_device(settings, split)))
    slots = rows * math.ceil(len(own) / (rows * batches))
    total, measured = sum(quotas[number] for number in own), sum(done[number] for number in own)
    title = "Measuring" if team.teams == 1 else f"Measuring (one share of {team.teams})"
    for first in range(0, len(own), slots):
        numbers = own[first : first + slots]
        with contextlib.ExitStack() as held:
            for number in numbers if team.writes else ():  # a process can outlive the leader and its lock
                held.enter_context(storage.exclusive(stream_of(out, number)))
            chains = [MarkovChain(out, settings, number, quotas[number], team.writes) for number in numbers]
            batch = ChainBatch(chains, settings, team, slots)
            safe_point = held.enter_context(checkpoints(batch.save, team.agree))
            batch.thermalize(safe_point)
            with progress_bar(title, total, measured, "config") as bar:
                for count in batch.measure(safe_point):
                    measured += count
                    bar.update(count)
        del batch, safe_point  # before the next fields are made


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

"""Generates an ensemble of gauge fields and measures it into a run folder."""

import dataclasses
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax

from lqcd_gan import io, stats
from lqcd_gan.definitions import lattice_text
from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.io.runs import run_folder
from lqcd_gan.settings import STARTS, UNCHOSEN, Settings
from lqcd_gan.workflows.runtime import cluster, teams
from lqcd_gan.workflows.runtime.resuming import begin_or_resume, stored_settings
from lqcd_gan.workflows.simulation import campaign, defaults, measurement, own_scale, resources, starts

_MAX_BETA = 1e6
_MOST_COLORS = 8  # the kernels' code grows like N³, and beyond this like 2ᴺ

logger = logging.getLogger(__name__)


class Job(NamedTuple):
    """What one call of `generate` is to do.

    Attributes:
        settings: As they were asked for; `plan` fills in the rest.
        split: Over how many devices each lattice is split, along time.
        start_file: The file that `settings.start` stands for, if it was named.
    """

    settings: Settings
    split: int = 1
    start_file: Path | None = None


def job_for(out: Path, given: Mapping[str, Any], usual: Settings, split: int) -> Job:
    """The `given` fields of the settings, and for the others those of the run in `out`, or else `usual`."""
    stored, given, start_file = stored_settings(out, "generate"), dict(given), None
    if given.get("start", usual.start) not in STARTS:
        start_file = Path(given["start"]).expanduser()
        header, links, *_ = io.read_gauge_file(start_file, lattice=given.get("lattice"))
        if given.setdefault("colors", header.colors) != header.colors:
            raise InputError(f"{start_file} holds SU({header.colors}); leave --colors out")
        given |= {"lattice": header.shape, "start": starts.name_of(links)}
        if not stored and given.setdefault("beta", header.beta) is None:
            raise InputError(f"{start_file} does not state the Wilson action's beta; give --beta")
    settings = dataclasses.replace(stored or usual, **given)
    if settings.configs == UNCHOSEN:  # a run of format 1 does not record it
        settings = dataclasses.replace(settings, configs=usual.configs)
    if not stored and settings.colors != usual.colors and "beta" not in given:
        raise InputError(f"the default --beta is for SU(3); give one for {settings.typed(['colors'])}")
    return Job(settings, split, start_file)


def plan(job: Job, out: Path) -> Settings:
    """Checks the job and fills in its defaults, without writing anything."""
    return _with_scale(_with_counts(job, out), job, out)


def _refuse_impossible(settings: Settings) -> None:
    if any(extent % 2 for extent in settings.lattice):
        lattice = lattice_text(settings.lattice)
        raise InputError(
            f"--lattice={lattice} has an odd extent; the heatbath's checkerboard needs even ones"
        )
    if settings.beta and settings.beta > _MAX_BETA:
        raise InputError(
            f"--beta={settings.beta:g} leaves no fluctuation above rounding; use at most {_MAX_BETA:g}"
        )
    if not 2 <= settings.colors <= _MOST_COLORS:
        raise InputError(f"--colors={settings.colors} is out of range; use 2 to {_MOST_COLORS}")


def _with_counts(job: Job, out: Path) -> Settings:
    """The part of `plan` that takes no time."""
    settings, stored, beta = job.settings, stored_settings(out, "generate"), job.settings.su3_beta
    _refuse_impossible(settings)
    measured = measurement.completed(settings)
    team = teams.own_team(job.split, settings.lattice[0])
    places, each = jax.device_count() // job.split, resources.chains_per_device(measured, job.split)
    least = settings.least_thermalization
    least = defaults.thermalization(beta) if least == UNCHOSEN else least
    usual = {
        "sweeps": defaults.sweeps(beta),
        "overrelax": defaults.overrelax(beta),
        "least_thermalization": least,
        "settling_limit": defaults.settling_limit(beta, least),
        "chains": defaults.chains(settings.configs, places, each),
    }
    chosen: dict[str, Any] = {
        name: getattr(stored, name, value)
        for name, value in usual.items()
        if getattr(settings, name) == UNCHOSEN
    }
    settings = dataclasses.replace(settings, **chosen)
    resources.require_memory(measured, team, settings.chains)
    if settings.chains > (stored.chains if stored else 0):
        done = campaign.measured_so_far(out, stored) if stored else []
        if settings.configs < (needed := sum(max(1, count) for count in done) + settings.chains - len(done)):
            raise InputError(
                f"--chains={settings.chains} needs --configs of at least {needed}, not {settings.configs}; "
                "raise that, or use fewer chains"
            )
    return settings


def _with_scale(settings: Settings, job: Job, out: Path) -> Settings:
    is_new = not (out / run_folder.SETTINGS_FILE).exists()
    if not (is_new and measurement.needs_scale(settings)) or measurement.formula_time(settings):
        return measurement.completed(settings)
    sharding = teams.own_team(job.split, settings.lattice[0]).field_sharding
    usual_time = own_scale.of_coupling(settings.lattice, settings.beta, settings.colors, sharding)
    return measurement.completed(settings, usual_time)


def generate(job: Job, out: Path) -> io.Run:
    """Begins, resumes or extends the run in `out` until it has `configs` measurements.

    In a job of several processes, all of them call it.
    """
    cluster.require_same_job(job)
    with cluster.together():
        settings = _with_counts(job, out)
    with cluster.held_by_leader(storage.writer_lock(out, run_folder.SETTINGS_FILE)):
        with cluster.together():
            settings = _with_scale(settings, job, out)
        settings = begin_or_resume(out, settings)
        with cluster.together():
            if cluster.is_leader():
                starts.keep_copy(job.start_file, out, settings)
            work = campaign.Campaign(
                out, settings, teams.own_team(job.split, settings.lattice[0]), job.settings.configs
            )
        cluster.require_same_job((work.done, work.first_sweeps))
        _announce(out, settings, work.quotas, work.done)
        with jax.enable_x64(settings.precision == "double"):
            work.run()
    return io.read_run(out)


def _announce(out: Path, settings: Settings, quotas: list[int], done: list[int]) -> None:
    missing = sum(quotas) - sum(done)
    if missing <= 0:
        logger.info("%s has %d measurements already.", out, sum(done))
        return
    flags = settings.typed(
        ("lattice", "beta", "chains", "sweeps", "overrelax", "thermalization", "flow_time")
    )
    logger.info("%s: %s", f"Resuming after {sum(done)} measurements" if any(done) else "Generating", flags)
    resources.announce_disk(out, settings, missing, chains=done.count(0))
    scale = stats.choose_scale(settings.beta, settings.spacing_fm) if settings.colors == 3 else None
    if scale and cluster.is_leader():
        for notice in stats.box_notices(settings.lattice, scale):
            logger.warning("%s", notice.message)

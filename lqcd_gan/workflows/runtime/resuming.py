"""Resuming a folder only with the flags that it began with."""

import dataclasses
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.io.runs import run_folder, run_writer
from lqcd_gan.settings import Settings, flag_text
from lqcd_gan.workflows.runtime import cluster

logger = logging.getLogger(__name__)


def stored_settings(out: Path, command: str) -> Settings | None:
    """The settings of the run in `out`, if there is one for `command` to resume."""
    if not (out / run_folder.SETTINGS_FILE).exists():
        if run_folder.is_run(out):
            raise InputError(f"{out} is a study; go on with `study`, or give its subfolder run as --out")
        return None
    stored = run_folder.read_settings(out)
    if stored.command != command:
        raise InputError(
            f"{out} was made by {stored.command}, and {command} cannot add to it; use another --out"
        )
    return stored


def begin_or_resume(out: Path, settings: Settings) -> Settings:
    """Stores the settings of a new run, or checks those of an old one, and returns what is stored.

    All processes of a job call it, while the leader holds the writer lock.
    """
    with cluster.together():
        if cluster.is_leader():
            _store_or_check(out, settings)
    with cluster.together():
        if not (out / run_folder.SETTINGS_FILE).exists():
            raise InputError(f"{out} is not on a file system that all processes share; choose one that is")
        return run_folder.read_settings(out)


def _store_or_check(out: Path, settings: Settings) -> None:
    stored = stored_settings(out, settings.command)
    if stored is None:
        run_writer.write_settings(out, settings)
        return
    chains, configs = max(stored.chains, settings.chains), max(stored.configs, settings.configs)
    earlier = stored.earlier_chains + (stored.chains,) * (chains > stored.chains)
    grown = dataclasses.replace(stored, chains=chains, configs=configs, earlier_chains=earlier)
    require_same_flags(out, grown.flags, settings.flags)
    if chains > stored.chains:
        storage.mark_unfinished(out)
    if (chains, configs) != (stored.chains, stored.configs):
        run_writer.write_settings(out, grown)
    if "polyakov" in stored.saved and stored.polyakov_axis != settings.polyakov_axis:
        logger.warning(
            "This run keeps its Polyakov loop round time, which is not the shortest axis; for the thermal "
            "loop, use a new --out."
        )
    if changed := [
        name for name, version in storage.package_versions().items() if stored.versions.get(name) != version
    ]:
        logger.info(
            "This run began with other versions of %s, which may round differently.", ", ".join(changed)
        )


def require_same_flags(out: Path, stored: Mapping[str, Any], requested: Mapping[str, Any]) -> None:
    """Refuses to resume `out` with other settings than it began with.

    Args:
        out: The folder or file to resume.
        stored: The settings it began with, by flag name.
        requested: The settings that must not change, by flag name; JSON values or tuples of them.
    """
    differing = [
        name for name, value in requested.items() if _as_stored(value) != _as_stored(stored.get(name))
    ]
    if differing:
        before = " ".join(flag_text(name, stored.get(name)) for name in differing)
        now = " ".join(flag_text(name, requested[name]) for name in differing)
        raise InputError(f"{out} was made with {before}, not {now}; use the same flags, or another --out")


def _as_stored(value: Any) -> Any:
    """The value after a round trip through JSON, in which tuples become lists."""
    return json.loads(json.dumps(value))

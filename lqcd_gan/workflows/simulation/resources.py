"""Whether a run fits the memory and the disk."""

import logging
import math
import shutil
from pathlib import Path

import humanize
import jax
import psutil

from lqcd_gan import cgroups, gauge
from lqcd_gan.errors import InputError
from lqcd_gan.observables import OBSERVABLES
from lqcd_gan.settings import Settings
from lqcd_gan.workflows.runtime.teams import Team

_PROGRAM_BYTES = 500 * 10**6
_FIELDS_IN_A_CHECKPOINT = 4  # hot and cold, and the image of their file; even a split lattice is saved whole
_SITES_THAT_FILL_A_DEVICE = 10**6
_SHARE_OF_DEVICE = 0.5  # batches keep a second copy of what their loops carry

logger = logging.getLogger(__name__)


def _array_bytes(settings: Settings) -> int:
    loops = "loops" in settings.saved or settings.flow in ("symanzik", "zeuthen")
    loops |= settings.charge_definition != "clover"
    return gauge.memory_needed(settings.lattice, settings.link_dtype, settings.colors, loops)


def _device_bytes() -> int | None:
    """The memory that an accelerator has for JAX; None on a CPU."""
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")


def require_memory(settings: Settings, team: Team, fields: int) -> None:
    """Refuses a lattice whose batches would not fit, if all teams share so many chains or files."""
    rows, split = team.devices.shape
    batch = min(math.ceil(fields / team.teams), rows * chains_per_device(settings, split))
    ours = psutil.Process().memory_info().rss
    host = int(min(psutil.virtual_memory().available + ours, cgroups.memory_limit()))
    demands, on_host = [], _array_bytes(settings)
    if device := _device_bytes():
        demands.append(("each device's memory", _array_bytes(settings) // split, device, "a larger --split"))
        on_host = _FIELDS_IN_A_CHECKPOINT * OBSERVABLES["links"].size(settings)
    demands.append(("memory", batch * on_host + _PROGRAM_BYTES, host, "a smaller lattice"))
    for what, needed, available, cure in demands:
        if needed > available:
            raise InputError(
                f"{settings.typed(['lattice'])} needs {humanize.naturalsize(needed)} of {what} in "
                f"{settings.precision} precision and {humanize.naturalsize(available)} is available; "
                f"use {cure}"
            )


def chains_per_device(settings: Settings, split: int) -> int:
    """How many fields keep an accelerator busy and fit its memory. A CPU is best at one at a time."""
    fitting = int(_SHARE_OF_DEVICE * (_device_bytes() or 0) * split / _array_bytes(settings))
    return max(1, min(fitting, _SITES_THAT_FILL_A_DEVICE * split // math.prod(settings.lattice)))


def disk_needed(settings: Settings, measurements: int, chains: int = 0) -> int:
    """The bytes of data in this many measurements, and in the checkpoints of this many chains."""
    row = 8 * (3 + 2 * len(settings.flow_times)) + sum(
        OBSERVABLES[name].size(settings) for name in settings.saved
    )
    return measurements * row + chains * OBSERVABLES["links"].size(settings)


def announce_disk(out: Path, settings: Settings, measurements: int, chains: int = 0) -> None:
    """Says how much the measurements still to be made will take, and whether there is room."""
    needed, free = disk_needed(settings, measurements, chains), shutil.disk_usage(out).free
    save = settings.typed(["save"])
    logger.info("This adds about %s to %s (%s).", humanize.naturalsize(needed), out, save)
    if needed > free:
        logger.warning(
            "Only %s is free there. The run can be resumed if it fills the disk.", humanize.naturalsize(free)
        )

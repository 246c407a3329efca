"""Where chains begin: hot, cold or from a stored field, of which the run keeps a copy."""

import hashlib
import zlib
from pathlib import Path

import jax
import numpy as np

from lqcd_gan import gauge, io
from lqcd_gan.errors import InputError
from lqcd_gan.io.runs.chain_state import CHAIN, COMPANION
from lqcd_gan.io.runs.run_folder import START_FILE
from lqcd_gan.settings import STARTS, Settings
from lqcd_gan.workflows.runtime.teams import Team

# These fix the random numbers of every stored run. Do not change them.
_KEY_USES = ("start", CHAIN, COMPANION)


def name_of(links: np.ndarray) -> str:
    """The value of `Settings.start` for a field, whatever its file's name, format or precision."""
    return f"sha256:{hashlib.sha256(np.ascontiguousarray(links, '<c8').data).hexdigest()[:16]}"


def key_label(use: str, settings: Settings) -> int:
    """Tells apart the keys of one chain. Each start has its own, so that such runs are independent."""
    of_start = 0 if settings.start == "hot" else zlib.crc32(settings.start.encode()) >> 3
    return _KEY_USES.index(use) + len(_KEY_USES) * of_start


def keep_copy(source: Path | None, out: Path, settings: Settings) -> None:
    """Puts the field of `--start` into the run folder, so that the run can go on without the file."""
    if source and not (out / START_FILE).exists():
        io.write_gauge(out / START_FILE, io.read_gauge(source, lattice=settings.lattice))


def first_links(key: jax.Array, is_companion: bool, out: Path, settings: Settings, team: Team) -> jax.Array:
    """The field that a chain begins with, or its companion from the other side of equilibrium."""
    start = settings.start if not is_companion else "hot" if settings.start == "cold" else "cold"
    if start in STARTS:
        form = settings.lattice, settings.link_dtype, settings.colors, team.field_sharding
        return gauge.hot_start(key, *form) if start == "hot" else gauge.cold_start(*form)
    if not (out / START_FILE).exists():
        raise InputError(f"{out} has lost {START_FILE}, the field that it starts from; give --start again")
    return gauge.reunitarize(team.place(io.read_gauge(out / START_FILE).astype(settings.link_dtype)))

"""How long the stages of a study took: `times.json` in its folder."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from lqcd_gan.errors import InputError
from lqcd_gan.io import storage

TIMES_FILE = "times.json"


def _read(folder: Path) -> dict[str, dict[str, float]]:
    path = folder / TIMES_FILE
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); remove it, which loses only the timings") from None


def seconds_per_unit(folder: Path) -> dict[str, float]:
    """For each stage, the wall time of one measurement or training step, over all the work that was timed."""
    return {
        stage: entry["seconds"] / entry["units"] for stage, entry in _read(folder).items() if entry["units"]
    }


@contextlib.contextmanager
def timing(folder: Path, stage: str, done_fn: Callable[[], int]) -> Iterator[None]:
    """Adds the block's time, and the units by which `done_fn` grew. A kill loses both: no bias."""
    times, before, start = _read(folder), done_fn(), time.monotonic()
    finished = False
    try:
        yield
        finished = True
    finally:
        # Thermalisation that was interrupted is work too, though it has no units to show.
        if (units := done_fn() - before) or not finished:
            entry = times.setdefault(stage, {"seconds": 0.0, "units": 0})
            entry.update(seconds=entry["seconds"] + time.monotonic() - start, units=entry["units"] + units)
            with storage.atomic_write(folder / TIMES_FILE) as file:
                file.write(json.dumps(times, indent=2).encode())

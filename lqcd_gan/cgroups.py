"""The limits that a container or a batch system has set for this process on Linux."""

import math
from collections.abc import Iterator
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def _limits(*names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each of our groups and those above it that sets a limit there."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        for folder in (Path(group), *Path(group).parents):
            files = [_CGROUPS / controllers / folder.relative_to("/") / name for name in names]
            words = [word for file in files if file.is_file() for word in file.read_text().split()]
            if words and all(map(str.isdigit, words)):  # no limit is "max" or -1
                yield list(map(int, words))


def memory_limit() -> float:
    """In bytes; infinite if there is none."""
    return min((size for (size,) in _limits("memory.max", "memory.limit_in_bytes")), default=math.inf)


def cpu_quota() -> float:
    """How many cores' worth of time we may use; infinite if there is no limit."""
    limits = _limits("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min((quota / period for quota, period in limits), default=math.inf)

"""Keeps a second writer out of a folder, with or without the file system's help.

The system's `flock` fails on many Lustre and NFS mounts, and on others holds within one node only. A lease
needs no help: it is a file that its holder keeps touching, and that others may take once the touching stops.
"""

import contextlib
import errno
import logging
import time
from collections.abc import Iterator
from pathlib import Path

import filelock

from lqcd_gan.errors import InputError

LOCK_NAME, LEASE_NAME = ".lock", ".lease"
LEASE_SECONDS = 30.0
_RENEWALS_PER_LEASE = 10
_POLL_SECONDS = 0.2
_LINUX_ENOTSUPP = 524  # meant to stay inside the kernel, so `errno` has no name for it
_NO_FLOCK = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS, _LINUX_ENOTSUPP)

_held: dict[Path, filelock.SoftFileLease | None] = {}

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def hold(folder: Path, always_lease: bool) -> Iterator[None]:
    """Holds `folder` against other writers, or raises InputError if one is at work.

    Args:
        folder: An existing folder.
        always_lease: Whether to take a lease even where `flock` works. Each lease costs a thread.
    """
    with contextlib.ExitStack() as held:
        lease = None
        if not _take_flock(folder, held) or always_lease:
            _outlast_killed_writers(folder)
            lease = _lease(folder / LEASE_NAME)
            if not _try_to_take(lease):
                raise _busy(folder)
            held.callback(lease.release)
        key = folder.absolute()
        _held[key] = lease
        held.callback(_held.pop, key)
        yield


def is_held(folder: Path) -> bool:
    """Whether this process holds `folder`, or a folder above it."""
    return any(above in _held for above in (folder.absolute(), *folder.absolute().parents))


def require_leases(path: Path) -> None:
    """Refuses to write `path` once another process has taken over, as it may while this one is suspended."""
    for folder in path.absolute().parents:
        if (lease := _held.get(folder)) and not lease.is_lock_held_by_us:
            raise InputError(
                f"this process has lost its lock on {folder}, and stops without saving; "
                "if no other is writing there, run the same command again"
            )


def _take_flock(folder: Path, held: contextlib.ExitStack) -> bool:
    """Returns False where the file system has no such lock."""
    with contextlib.ExitStack() as opened:
        file = opened.enter_context((folder / LOCK_NAME).open("ab"))
        try:
            if not filelock.lock_descriptor(file.fileno(), blocking=False):
                raise _busy(folder)
        except OSError as error:
            if error.errno in _NO_FLOCK:
                return False
            raise
        held.enter_context(opened.pop_all())
        return True


def _outlast_killed_writers(folder: Path) -> None:
    """Clears the leases in and below `folder`. They are watched together, so that one wait serves all."""
    watched = {path: (_lease(path), _last_renewal(path)) for path in folder.rglob(LEASE_NAME)}
    start, announced = time.monotonic(), False
    while True:
        for path, (lease, renewal) in list(watched.items()):
            if _try_to_take(lease):
                lease.release()
                del watched[path]
            elif _last_renewal(path) not in (renewal, None):
                raise _busy(folder)
        if not watched:
            return
        waited = time.monotonic() - start
        if waited > 2 * LEASE_SECONDS:
            raise _busy(folder)
        if waited > 2 * LEASE_SECONDS / _RENEWALS_PER_LEASE and not announced:
            logger.info("Waiting %g s for the lock of a killed writer of %s to lapse.", LEASE_SECONDS, folder)
            announced = True
        time.sleep(_POLL_SECONDS)


def _lease(path: Path) -> filelock.SoftFileLease:
    interval = LEASE_SECONDS / _RENEWALS_PER_LEASE
    return filelock.SoftFileLease(
        path, lease_duration=LEASE_SECONDS, heartbeat_interval=interval, thread_local=False
    )


def _try_to_take(lease: filelock.SoftFileLease) -> bool:
    with contextlib.suppress(filelock.Timeout):
        lease.acquire(blocking=False)
    return lease.is_locked


def _last_renewal(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return None


def _busy(folder: Path) -> InputError:
    return InputError(f"another process is writing {folder}; wait for it, or choose another --out")

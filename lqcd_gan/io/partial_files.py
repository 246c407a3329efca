"""The hidden files in which writes are prepared, and the removal of those that killed writers left."""

import contextlib
import os
import platform
import re
import time
import uuid
import zlib
from pathlib import Path

import psutil

from lqcd_gan.io.locks import LOCK_NAME

_NAME = re.compile(
    r"\.(?P<target>[0-9a-f]{8})(?P<host>[0-9a-f]{8})(?P<process>[0-9a-f]{8})[0-9a-f]{8}\.partial"
)
# How long a file must have lain untouched, if we cannot see whether its writer lives.
_IDLE_SECONDS, _IDLE_SECONDS_IF_REPEATED = 24 * 3600, 60


def partial_path(target: Path) -> Path:
    """A new name beside `target`, which tells what is being written and by whom."""
    writer = f"{_digest(platform.node())}{os.getpid():08x}"
    return target.with_name(f".{_digest(target.name)}{writer}{uuid.uuid4().hex[:8]}.partial")


def remove_abandoned(target: Path) -> None:
    """Tidies the folder of `target`, in which other processes may be writing."""
    for name in filter(None, map(_NAME.fullmatch, os.listdir(target.parent))):  # noqa: PTH208 (far faster)
        path = target.with_name(name[0])
        killed = name["host"] == _digest(platform.node()) and not psutil.pid_exists(int(name["process"], 16))
        patience = _IDLE_SECONDS_IF_REPEATED if name["target"] == _digest(target.name) else _IDLE_SECONDS
        with contextlib.suppress(FileNotFoundError, PermissionError):  # just finished, or another user's
            if killed or time.time() - path.stat().st_mtime > patience:
                path.unlink()


def remove_all(folder: Path) -> None:
    """Tidies a folder that we hold, except for subfolders that have a writer of their own."""
    for entry in folder.iterdir():
        if _NAME.fullmatch(entry.name):
            entry.unlink()
        elif entry.is_dir() and not entry.is_symlink() and not (entry / LOCK_NAME).exists():
            remove_all(entry)


def _digest(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"

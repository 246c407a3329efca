"""Writing that survives a kill or a full disk, and versioned HDF5 files built on it."""

import contextlib
import importlib.metadata
import io
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import h5py
import msgspec
import numpy as np

from lqcd_gan import __version__
from lqcd_gan.errors import InputError
from lqcd_gan.io import locks, partial_files

_UNFINISHED_NAME = ".unfinished"
# A job script may well put its log or its flags into the folder before we start.
_HARMLESS_NAME = re.compile(r"\..*|(.*\.)?(log|out|err|flags)(\.txt)?|lost\+found")


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yields a binary file that replaces `path`, whole and on the disk, only if the block succeeds.

    Missing folders are made. Call `refuse_existing` first where `path` is the user's choice.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not locks.is_held(path.parent):  # a folder that we hold was tidied when we took it
        partial_files.remove_abandoned(path)
    partial = partial_files.partial_path(path)
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        locks.require_leases(path)
        partial.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def refuse_existing(path: str | os.PathLike[str]) -> None:
    """Raises InputError if writing to `path` would overwrite something."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists already; remove it or choose another name")


@contextlib.contextmanager
def writer_lock(folder: Path, marker: str) -> Iterator[None]:
    """Makes `folder` and holds it against other writers. A killed writer's lock lapses; readers ignore it.

    Args:
        folder: A folder that is new, empty, or ours.
        marker: The name of the entry that shows the folder to be ours, which must be written first.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder; choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    names = {entry.name for entry in folder.iterdir() if not _HARMLESS_NAME.fullmatch(entry.name)}
    if names and marker not in names:
        raise InputError(f"{folder} holds other files ({min(names)}); choose a new or empty folder for --out")
    with locks.hold(folder, always_lease=True):
        partial_files.remove_all(folder)
        if not (folder / marker).exists():
            mark_unfinished(folder)
        yield
        (folder / _UNFINISHED_NAME).unlink(missing_ok=True)


def mark_unfinished(folder: Path) -> None:
    """Says, until the block under `writer_lock` has run to its end, that parts may not have been begun."""
    (folder / _UNFINISHED_NAME).touch()


def is_unfinished(folder: Path) -> bool:
    """Whether no block under `writer_lock` has yet run to its end in this folder."""
    return (folder / _UNFINISHED_NAME).exists()


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Holds one subfolder of a folder that a process of this job holds with `writer_lock`."""
    folder.mkdir(exist_ok=True)
    with locks.hold(folder, always_lease=False):
        partial_files.remove_all(folder)
        yield


@contextlib.contextmanager
def write_hdf5(path: str | os.PathLike[str], kind: str, version: int) -> Iterator[h5py.File]:
    """Yields a new HDF5 file, marked with its `format` and `format_version`, that atomically becomes `path`.

    It is built in memory, because the HDF5 library does not recover from a failed write. Pass
    `fletcher32=True` to `create_dataset` to have the data checksummed like the metadata.
    """
    image = io.BytesIO()
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        file.attrs.update(format=fixed_text(kind), format_version=version)
        yield file
    with atomic_write(path) as target:
        target.write(image.getbuffer())


@contextlib.contextmanager
def read_hdf5(path: str | os.PathLike[str], kind: str, version: int) -> Iterator[h5py.File]:
    """Opens a file from `write_hdf5` of at most this `version`. Damage met in the block is an InputError."""
    with Path(path).open("rb"):  # a missing or forbidden file is not a damaged one
        pass
    try:
        with h5py.File(path, "r", locking=False) as file:
            if text_of(file, "format") != kind:
                raise InputError(f"{path} is not a file of the format {kind!r}")
            if file.attrs["format_version"] > version:
                raise InputError(f"{path} was written by a newer lqcd-gan; upgrade to read it")
            yield file
    except (OSError, KeyError, RuntimeError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is damaged ({error}); restore it from a copy") from error


def fixed_text(text: str) -> np.bytes_:
    """For an attribute. Text of variable length has no checksum, and HDF5 can loop for ever on its damage."""
    return np.bytes_(text.encode())


def text_of(file: h5py.File, attribute: str) -> str:
    """A text attribute of either kind; files of version 1 have those of variable length."""
    value = file.attrs.get(attribute, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def stored_format(path: Path) -> str | None:
    """The mark that our own HDF5 files carry."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return text_of(file, "format")
    except (OSError, KeyError, RuntimeError):
        return None  # no HDF5 file, or a damaged one, which the reader of tables reports


def package_versions() -> dict[str, str]:
    """The versions of the software that a stored result depends on."""
    packages = ("jax", "jaxlib", "llvmlite", "numpy", "scipy", "h5py", "flax", "optax")
    versions = {name: importlib.metadata.version(name) for name in packages}
    return {"lqcd-gan": __version__, "python": platform.python_version(), **versions}


def _sync_folder(folder: Path) -> None:
    """Makes a rename inside `folder` survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

"""Files of generated charges or fields, as text or HDF5. Each says where its samples came from."""

import dataclasses
import json
import math
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import h5py
import msgspec
import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.provenance import Provenance
from lqcd_gan.io.storage import atomic_write, fixed_text, read_hdf5
from lqcd_gan.io.tables.reading import read_table

FORMAT = "lqcd-gan-samples"  # one word, so that it outlives a spreadsheet's splitting of the comment line
VERSION = 2
_ATTRIBUTE = "lqcd_gan_provenance"
_CHUNK = 2**16


class Samples(NamedTuple):
    """Generated charges, float64 `[n]`, and their origin."""

    charge: np.ndarray
    provenance: Provenance


def check_samples_name(path: Path, fields: bool) -> None:
    """Raises InputError unless the name says which format to write, and that can hold the samples."""
    suffixes = [".h5"] if fields else list(_WRITERS)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: unknown format for these samples; end the name in {' or '.join(suffixes)}")


def write_samples(path: Path, blocks: Iterable[np.ndarray], provenance: Provenance) -> None:
    """Writes samples as they arrive. The file appears whole or not at all.

    Args:
        path: Ends in .txt or .h5.
        blocks: Float32 charges `[n]` or fields `[n, t, x, y, z]`, `provenance.count` in all.
        provenance: Their origin.
    """
    check_samples_name(path, provenance.target == "density")
    with atomic_write(path) as file:
        _WRITERS[path.suffix.lower()](file, blocks, provenance)


def read_samples(path: str | os.PathLike[str]) -> Samples:
    """Reads a file that `lqcd-gan sample` wrote. Any other is an InputError."""
    table = read_table(path)
    provenance = read_provenance(path, table.comments)
    if provenance is None:
        raise InputError(f"{path} does not say which model generated it; give a file from `lqcd-gan sample`")
    return Samples(table.charge, provenance)


def read_densities(path: str | os.PathLike[str], rows: slice = slice(None)) -> np.ndarray:
    """Reads the chosen generated fields, float32 `q[row, t, x, y, z]`."""
    if Path(path).is_file() and not h5py.is_hdf5(path):
        raise InputError(f"{path} holds no fields; give a run folder, or an .h5 file from `lqcd-gan sample`")
    with read_hdf5(path, FORMAT, VERSION) as file:
        if "density" not in file:
            raise InputError(f"{path} holds charges only; sample a model trained with --target=density")
        return file["density"][rows]


def read_provenance(path: str | os.PathLike[str], comments: Sequence[str]) -> Provenance | None:
    """The origin of a table of generated charges, or None for a plain table.

    Text files of one model, drawn with different seeds, may be joined; their counts add up.

    Args:
        path: The table's file.
        comments: Its comment lines, from `read_table`.

    Raises:
        InputError: If the table is marked as generated but the mark is damaged. It must not pass for
            measurements, whose error would be far too small.
    """
    if h5py.is_hdf5(path):
        with h5py.File(path, "r", locking=False) as file:
            if _ATTRIBUTE not in file.attrs:
                return None
        with read_hdf5(path, FORMAT, VERSION) as file:
            return _parse(path, file.attrs[_ATTRIBUTE])
    parts = [_parse(path, line.partition(FORMAT)[2]) for line in comments if FORMAT in line]
    if not parts:
        return None
    if any((part.training, part.generator) != (parts[0].training, parts[0].generator) for part in parts):
        raise InputError(f"{path} joins samples of different models; analyse each file by itself")
    if len({part.seed for part in parts}) < len(parts):
        raise InputError(f"{path} joins samples that repeat each other; draw each with its own --seed")
    return dataclasses.replace(parts[0], count=sum(part.count for part in parts))


def _parse(path: str | os.PathLike[str], text: str | bytes) -> Provenance:
    try:
        fields = json.loads(text)
        newer = fields["format_version"] > VERSION
        if not newer:
            provenance = msgspec.convert(fields, Provenance)
            generator = provenance.generator
            errors = (provenance.training.q2_error, generator.q2_error, generator.row_scatter)
            if math.isfinite(provenance.bias + sum(errors)) and min(errors) >= 0:
                return provenance
    except (ValueError, KeyError, TypeError):
        newer = False
    if newer:
        raise InputError(f"{path} was written by a newer lqcd-gan; upgrade to read it")
    raise InputError(
        f"{path} holds generated charges, but its {FORMAT} line, which their error needs, is damaged; "
        "restore that line or run `lqcd-gan sample` again"
    )


def _as_json(provenance: Provenance) -> str:
    return json.dumps({"format_version": VERSION, **dataclasses.asdict(provenance)}, separators=(",", ":"))


def _write_text(file: BinaryIO, blocks: Iterable[np.ndarray], provenance: Provenance) -> None:
    file.write(f"# {FORMAT} {_as_json(provenance)}\n".encode())
    for block in blocks:
        file.write((("%.9g\n" * len(block)) % tuple(block.tolist())).encode())  # nine digits fix a float32


class _QuietFile:
    """A file that keeps its first error and ignores later calls: HDF5 cannot close after a failed write."""

    def __init__(self, file: BinaryIO):
        self._file = file
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            try:
                return 0 if self.error else getattr(self._file, name)(*arguments)
            except OSError as error:
                self.error = error
                return 0

        return call


def _write_hdf5(file: BinaryIO, blocks: Iterable[np.ndarray], provenance: Provenance) -> None:
    """Streams to the disk, where `storage.write_hdf5` would hold the whole file in memory."""
    quiet = _QuietFile(file)
    with h5py.File(quiet, "w", libver=("v110", "v110")) as target:
        target.attrs.update(format=fixed_text(FORMAT), format_version=VERSION)
        target.attrs[_ATTRIBUTE] = fixed_text(_as_json(provenance))
        chunks = (min(_CHUNK, provenance.count),)
        charge = target.create_dataset("charge", (provenance.count,), "<f4", chunks=chunks, fletcher32=True)
        if provenance.target == "density":
            lattice = provenance.training.lattice or ()
            target.create_dataset(
                "density", (provenance.count, *lattice), "<f4", chunks=(1, *lattice), fletcher32=True
            )
        done = 0
        for block in filter(len, blocks):
            charge[done : done + len(block)] = block.reshape(len(block), -1).sum(1, dtype=float)
            if block.ndim > 1:
                target["density"][done : done + len(block)] = block
            done += len(block)
            if quiet.error:
                break
    if quiet.error:
        raise quiet.error


_WRITERS = {".txt": _write_text, ".h5": _write_hdf5}

"""Writing run folders. No file is changed in place, so a kill at any moment leaves a valid run."""

import dataclasses
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lqcd_gan.io import storage
from lqcd_gan.io.json_text import to_json
from lqcd_gan.io.runs import run_folder
from lqcd_gan.io.runs.run_folder import FORMAT, VERSION, Thermalization
from lqcd_gan.settings import Settings

# The last measurement file is rewritten at each save until it is full: few files, and small saves.
BLOCK_ROWS = 4096
_BUFFER_BYTES = 4 * 2**20  # writing holds three copies of it
_CHUNK_BYTES = 2**20


class Measurement(NamedTuple):
    """One row of a run.

    Attributes:
        chain: The Markov chain.
        number: The sweep, or the file's configuration number.
        plaquette: Before the flow.
        energy: float[k], E at the run's flow times.
        charge: float[k], Q at the run's flow times.
        fields: The observables that the run keeps, but for links.
        source: The measured file, if any.
        fingerprint: Recognises that file's content after it has been moved.
    """

    chain: int
    number: int
    plaquette: float
    energy: np.ndarray
    charge: np.ndarray
    fields: Mapping[str, np.ndarray] = {}
    source: bytes = b""
    fingerprint: bytes = b""


class StreamWriter:
    """Appends measurements to one subfolder of a run. The caller holds the writer lock.

    Rows are lost unless `flush` follows. After a failed write, make a new writer.
    """

    def __init__(self, stream: Path, settings: Settings):
        self.stream = stream
        self._empty = run_folder.empty_block(settings)
        self._pending: list[Measurement] = []
        self._pending_bytes = 0
        self._tail, self._tail_start = self._empty, 0
        for block in run_folder.read_blocks(stream):
            self._start_block(block)

    def __len__(self) -> int:
        return self._stored_rows + len(self._pending)

    def append(self, measurement: Measurement) -> None:
        """Adds a row, and flushes if the buffer is full."""
        if not self._pending and len(self._tail["chain"]) >= BLOCK_ROWS:
            self._start_block(self._empty)
        self._pending.append(measurement)
        self._pending_bytes += sum(field.nbytes for field in measurement.fields.values())
        if self._pending_bytes >= _BUFFER_BYTES or len(self) - self._tail_start >= BLOCK_ROWS:
            self.flush()

    def flush(self) -> None:
        """Puts the rows on the disk. Fields go first, so that no stored row lacks them."""
        rows = self._pending
        if not rows:
            return
        if rows[0].fields:
            self._write_fields(
                {name: np.stack([row.fields[name] for row in rows]) for name in rows[0].fields}
            )
        tail = {
            name: np.concatenate([column, [getattr(row, name) for row in rows]])
            for name, column in self._tail.items()
        }
        write_block(run_folder.block_path(self.stream, "measurements", self._tail_start), tail)
        self._tail, self._pending, self._pending_bytes = tail, [], 0

    def _write_fields(self, fields: dict[str, np.ndarray]) -> None:
        """Begins a new file. Single numbers alone are too small for that, and join those of the last save."""
        start = self._stored_rows
        if all(values.ndim == 1 for values in fields.values()):
            starts = map(run_folder.first_row, run_folder.block_paths(self.stream, "fields"))
            last = max((row for row in starts if self._tail_start <= row <= start), default=start)
            earlier = (
                run_folder.read_block(run_folder.block_path(self.stream, "fields", last))
                if last < start
                else {}
            )
            # There are more after a kill, and fewer where a file has been lost.
            if earlier and all(last + len(values) >= start for values in earlier.values()):
                fields = {
                    name: np.concatenate([earlier[name][: start - last], fields[name]]) for name in fields
                }
                start = last
        write_block(run_folder.block_path(self.stream, "fields", start), fields)

    @property
    def _stored_rows(self) -> int:
        return self._tail_start + len(self._tail["chain"])

    def _start_block(self, block: dict[str, np.ndarray]) -> None:
        self._tail_start, self._tail = self._stored_rows, block


def write_settings(folder: str | os.PathLike[str], settings: Settings) -> None:
    """Begins a run folder, or replaces its settings."""
    settings = dataclasses.replace(settings, versions=settings.versions or storage.package_versions())
    text = np.frombuffer(to_json(settings).encode(), "S1")
    write_block(Path(folder) / run_folder.SETTINGS_FILE, {"settings": text})


def replace_columns(stream: Path, columns: Mapping[str, np.ndarray]) -> None:
    """Gives new values to whole columns of a stream, rewriting only the files that change."""
    for path in run_folder.block_paths(stream, "measurements"):
        block, start = run_folder.read_block(path), run_folder.first_row(path)
        new = {name: column[start : start + len(block[name])] for name, column in columns.items()}
        if not all(np.array_equal(block[name], column) for name, column in new.items()):
            write_block(path, block | new)


def write_thermalization(stream: Path, record: Thermalization) -> None:
    """Marks a chain as thermalised."""
    with storage.write_hdf5(stream / run_folder.THERMALIZATION_FILE, FORMAT, VERSION) as file:
        file.attrs.update(chain=record.chain, problem=storage.fixed_text(record.problem))
        file.create_dataset("hot", data=record.hot, fletcher32=record.hot.size > 0)
        file.create_dataset("cold", data=record.cold, fletcher32=record.cold.size > 0)


def write_block(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Writes arrays as checksummed datasets."""
    with storage.write_hdf5(path, FORMAT, VERSION) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, chunks=_contiguous_chunks(array), fletcher32=True)


def _contiguous_chunks(array: np.ndarray) -> tuple[int, ...]:
    """Chunks of up to about a megabyte. h5py's own choice cuts across rows, and reads far more slowly."""
    chunks, size = [], array.nbytes
    for extent in array.shape:
        chunks.append(math.ceil(extent / math.ceil(size / _CHUNK_BYTES)))
        size = size // extent * chunks[-1]
    return tuple(chunks)

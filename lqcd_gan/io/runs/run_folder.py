"""Reading run folders. docs/run-folders.md specifies the format; `run_writer` writes it."""

import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.settings import GENERATION_FLAGS, Settings, time_index

FORMAT = "lqcd-gan run"
VERSION = 2
SETTINGS_FILE = "run.h5"
THERMALIZATION_FILE = "thermalization.h5"
START_FILE = "start.ildg"
STUDY_SUBFOLDER = "run"
COLUMNS = ("chain", "number", "plaquette", "energy", "charge")

type Rows = slice | np.ndarray | list[int]


class Thermalization(NamedTuple):
    """How one chain reached equilibrium.

    Attributes:
        chain: The chain's number.
        hot: float64[sweeps + 1], the chain's plaquette from its start (entry 0) on, which is hot by default.
        cold: The same for its companion, which starts cold unless the chain itself does.
        problem: Why the chain may not be in equilibrium; empty if it passed the check.
    """

    chain: int
    hot: np.ndarray
    cold: np.ndarray
    problem: str


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Run(Settings):
    """A run's settings and its n measurements, ordered by chain and then by number.

    Attributes:
        path: The run folder.
        chain: int64[n].
        number: int64[n], the sweep, or the file's configuration number.
        plaquette: float64[n], before the flow.
        energy: float64[n, k], E at `flow_times`.
        charge: float64[n, k], Q at `flow_times`.
        source: The n measured files; empty for a generated run.
        thermalization: One record for each generated chain that has finished thermalising.
        streams: The subfolders that hold the rows.
        places: int64[n, 2], an index into `streams` and the row there.
        in_memory: The observables of a run that was read from a table, and so has no streams.
    """

    path: Path
    chain: np.ndarray
    number: np.ndarray
    plaquette: np.ndarray
    energy: np.ndarray
    charge: np.ndarray
    source: tuple[str, ...]
    thermalization: tuple[Thermalization, ...]
    streams: tuple[Path, ...]
    places: np.ndarray
    in_memory: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.chain)

    def chains_without_thermalization(self) -> list[int]:
        """The generated chains whose record of thermalisation has been lost."""
        recorded = [record.chain for record in self.thermalization]
        return np.setdiff1d(self.chain, recorded).tolist() if self.command == "generate" else []

    def thermalization_records(self) -> list[Thermalization]:
        """`thermalization`, and for each chain that has lost its record an empty one that says so."""
        problem = "It has lost the record of its thermalisation; restore it from a copy."
        lost = (
            Thermalization(chain, np.empty(0), np.empty(0), problem)
            for chain in self.chains_without_thermalization()
        )
        return [*self.thermalization, *lost]

    def thermalization_problems(self) -> dict[int, str]:
        """By chain, why it may not have been in equilibrium."""
        return {record.chain: record.problem for record in self.thermalization_records() if record.problem}

    def name_of(self, row: int) -> str:
        """How a message names one measurement."""
        return (
            self.source[row] if self.source else f"{self.path}, chain {self.chain[row]}, {self.number[row]}"
        )

    def time_index(self, flow_time: float | None) -> int:
        """The place of a time among `flow_times`; the last for None."""
        try:
            return len(self.flow_times) - 1 if flow_time is None else time_index(self.flow_times, flow_time)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None

    def stream_lengths(self) -> dict[Path, int]:
        """How many measurements were read from each subfolder."""
        counts = np.bincount(self.places[:, 0], minlength=len(self.streams))
        return dict(zip(self.streams, counts.tolist(), strict=True))

    def values(self, name: str, rows: Rows = slice(None)) -> np.ndarray:
        """Reads one of the `saved` observables, but for links, of the chosen measurements only."""
        self._require(name)
        return self.in_memory[name][rows] if name in self.in_memory else self._read_fields(name, rows)

    def densities(self, rows: Rows = slice(None)) -> np.ndarray:
        """q[row, t, x, y, z] at the last flow time."""
        return self.values("densities", rows)

    def loops(self, rows: Rows = slice(None)) -> np.ndarray:
        """The Wilson loops W[row, level, level, separation, T - 1]."""
        return self.values("loops", rows)

    def polyakov(self, rows: Rows = slice(None)) -> np.ndarray:
        """The complex Polyakov loops, before the flow."""
        return self.values("polyakov", rows)

    def links_file(self, row: int) -> Path:
        """The ILDG file with the unflowed links of one measurement, for `read_gauge`."""
        self._require("links")
        stream, stored_row = self.places[row]
        return links_path(self.streams[stream], stored_row)

    def _require(self, name: str) -> None:
        if name not in self.saved:
            save = ",".join(dict.fromkeys([*self.save, name]))
            raise InputError(
                f"{self.path} holds no {name}; rerun {self.command} with --save={save} and a new --out"
            )

    def _read_fields(self, name: str, rows: Rows) -> np.ndarray:
        streams, stored_rows = self.places[rows].T
        result = np.empty(0)
        for stream in np.unique(streams):
            folder = self.streams[stream]
            starts = np.array([0, *(first_row(path) for path in block_paths(folder, "fields"))])
            start_of_row = starts[np.searchsorted(starts, stored_rows, side="right") - 1]
            for start in np.unique(start_of_row[streams == stream]):
                wanted = (streams == stream) & (start_of_row == start)
                path = block_path(folder, "fields", start)
                with storage.read_hdf5(path, FORMAT, VERSION) as file:
                    offsets, repeats = np.unique(stored_rows[wanted] - start, return_inverse=True)
                    if offsets[-1] >= len(file[name]):
                        raise InputError(
                            f"{folder}: the file after {path.name} is missing; restore it from a copy"
                        )
                    values = file[name][offsets][repeats]
                if not len(result):
                    result = np.empty((len(streams), *values.shape[1:]), values.dtype)
                result[wanted] = values
        return result


def is_run(path: str | os.PathLike[str]) -> bool:
    """Whether `read_run` applies: `path` is a run folder, or a study's folder with one inside."""
    return (_run_folder(Path(path)) / SETTINGS_FILE).is_file()


def read_run(path: str | os.PathLike[str]) -> Run:
    """Reads a run folder, or the one inside a study's folder. It may be in the middle of being written.

    A run that is still thermalising has no measurements. Densities, loops and links stay on the disk.
    `find_missing` says whether these are all the measurements that the run should have.
    """
    if not is_run(path):
        cause = f"it has no {SETTINGS_FILE}" if Path(path).exists() else "it does not exist"
        raise InputError(f"{path} is not a run folder: {cause}; give the --out of generate, measure or study")
    folder = _run_folder(Path(path))
    settings = read_settings(folder)
    streams = tuple(sorted(entry for entry in folder.iterdir() if entry.is_dir()))
    blocks = [empty_block(settings)]
    places = [np.empty((0, 2), np.int64)]
    for index, stream in enumerate(streams):
        stream_blocks = list(read_blocks(stream))
        rows = np.arange(sum(len(block["chain"]) for block in stream_blocks))
        blocks += stream_blocks
        places.append(np.column_stack([np.full_like(rows, index), rows]))
    columns: dict[str, Any] = {
        name: np.concatenate([block.pop(name) for block in blocks]) for name in list(blocks[0])
    }
    columns["places"] = np.concatenate(places)
    order = np.lexsort((columns["number"], columns["chain"]))
    if np.any(np.diff(order) < 0):
        columns = {name: column[order] for name, column in columns.items()}
    return Run(
        **vars(settings),
        **{name: columns[name] for name in (*COLUMNS, "places")},
        path=folder,
        source=tuple(os.fsdecode(source) for source in columns.get("source", ())),
        thermalization=tuple(record for stream in streams if (record := read_thermalization(stream))),
        streams=streams,
    )


def read_settings(folder: Path) -> Settings:
    """Reads the settings alone."""
    with storage.read_hdf5(folder / SETTINGS_FILE, FORMAT, VERSION) as file:
        values = json.loads(file["settings"][:].tobytes())
        if file.attrs["format_version"] == 1:
            values = _from_version_1(values)
        return msgspec.convert(values, Settings, dec_hook=lambda _, numbers: np.array(numbers, float))


def _from_version_1(values: dict[str, Any]) -> dict[str, Any]:
    """That version kept the flags apart. Its generated runs did not wait for the charge."""
    flags = {GENERATION_FLAGS[name]: value for name, value in values.pop("flags").items()}
    return ({"settling_limit": 0} if values["command"] == "generate" else {}) | flags | values


def read_thermalization(stream: Path) -> Thermalization | None:
    """Reads a chain's record, which exists once the chain has finished thermalising."""
    if not (stream / THERMALIZATION_FILE).exists():
        return None
    with storage.read_hdf5(stream / THERMALIZATION_FILE, FORMAT, VERSION) as file:
        return Thermalization(
            int(file.attrs["chain"]), file["hot"][:], file["cold"][:], storage.text_of(file, "problem")
        )


def empty_block(settings: Settings) -> dict[str, np.ndarray]:
    """The columns of a run's measurement files, with their types and no rows."""
    history = np.empty((0, len(settings.flow_times)))
    label = np.empty(0, np.int64)
    block = {"chain": label, "number": label, "plaquette": np.empty(0), "energy": history, "charge": history}
    if settings.command == "measure":
        block |= {"source": np.empty(0, "S1"), "fingerprint": np.empty(0, "S1")}
    return block


def read_block(path: Path) -> dict[str, np.ndarray]:
    """Reads every dataset of one file."""
    with storage.read_hdf5(path, FORMAT, VERSION) as file:
        return {name: file[name][:] for name in file}


def read_blocks(stream: Path) -> Iterator[dict[str, np.ndarray]]:
    """Reads the measurement files of one stream, and checks that none is missing."""
    rows = 0
    for path in block_paths(stream, "measurements"):
        if first_row(path) != rows:
            raise InputError(f"{block_path(stream, 'measurements', rows)} is missing; restore it from a copy")
        block = read_block(path)
        rows += len(block["chain"])
        yield block


def block_path(stream: Path, kind: str, row: int) -> Path:
    """The file of "measurements" or "fields" that begins with this row."""
    return stream / f"{kind}-{row:010d}.h5"


def block_paths(stream: Path, kind: str) -> list[Path]:
    """A stream's files of "measurements" or "fields", in order."""
    return sorted(stream.glob(f"{kind}-{'[0-9]' * 10}.h5"))


def first_row(path: Path) -> int:
    """The inverse of `block_path`."""
    return int(path.stem.rpartition("-")[2])


def links_path(stream: Path, row: int) -> Path:
    """The gauge file of one row."""
    return stream / "links" / f"cfg.{row}.ildg"


def _run_folder(path: Path) -> Path:
    return path if (path / SETTINGS_FILE).exists() else path / STUDY_SUBFOLDER

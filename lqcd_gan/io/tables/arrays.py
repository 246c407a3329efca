"""The columns of a .npy or HDF5 file."""

from pathlib import Path

import h5py
import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.tables.columns import Column

_MAX_BYTES = 500 * 10**6
_MAX_COLUMNS = 10_000


def read_npy_columns(path: Path) -> list[Column]:
    """Reads a vector, a matrix with one row a configuration, or a vector of records."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"it exceeds {_MAX_BYTES // 10**6} MB; save the charges by themselves")
    try:
        # Mapping checks the header's shape against the file's size before anything is allocated.
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # NumPy parses the header as Python, and passes on whatever that raises
        raise InputError(f"it is damaged or holds objects ({error}); save an array of numbers") from None
    if array.ndim not in (1, 2):
        raise InputError(f"its array has the shape {array.shape}; save one or two axes, with charges in rows")
    return _as_columns("", array)


def read_hdf5_columns(path: Path) -> list[Column]:
    """Reads every dataset of one or two axes, in any group."""
    datasets: list[h5py.Dataset] = []

    def collect(_: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and item.ndim in (1, 2):
            datasets.append(item)

    try:
        with h5py.File(path, "r", locking=False) as file:
            file.visititems(collect)
            if sum(dataset.nbytes for dataset in datasets) > _MAX_BYTES:
                raise InputError(
                    f"its datasets exceed {_MAX_BYTES // 10**6} MB; save the charges by themselves"
                )
            return [column for dataset in datasets for column in _as_columns(dataset.name, dataset[()])]
    except (OSError, KeyError, RuntimeError, TypeError) as error:
        raise InputError(f"it is a damaged HDF5 file ({error}); restore it from a copy") from None


def _as_columns(name: str, array: np.ndarray) -> list[Column]:
    if array.size == 0:
        return []
    if array.dtype.names:
        prefix = f"{name}/" if name else ""
        fields = [field for field in array.dtype.names if array[field].ndim <= 2]
        return [column for field in fields for column in _as_columns(prefix + field, array[field])]
    if array.ndim == 1 or 1 in array.shape:
        return [_column(name, array.reshape(-1))]
    if array.shape[1] > _MAX_COLUMNS:
        raise InputError(f"it has {array.shape[1]} columns; transpose it, so that a row is a configuration")
    return [_column(name and f"{name}[{place}]", cells) for place, cells in enumerate(array.T, 1)]


def _column(name: str, cells: np.ndarray) -> Column:
    if cells.dtype.kind in "iuf":
        return Column(name, cells, True)
    fault = f"it holds {cells.dtype} values; save the charges as real numbers"
    if cells.dtype.kind not in "SUOb":
        return Column(name, np.broadcast_to(np.nan, len(cells)), False, fault=fault)
    texts = [
        cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells.tolist()
    ]
    words, indices = np.unique(np.char.strip(texts), return_inverse=True)
    return Column(name, indices, False, fault=fault, words=words)

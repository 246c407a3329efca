"""Recognises a gauge file by its content, reads it, and verifies whatever it says about itself."""

import contextlib
import os
import pathlib
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.gauge_files import ildg, lime, milc, nersc, openqcd, site_order
from lqcd_gan.io.gauge_files.averages import checked_averages, last_row
from lqcd_gan.io.gauge_files.checksums import Sums, accumulate_checksum
from lqcd_gan.io.gauge_files.extents import require_true_extents
from lqcd_gan.io.gauge_files.header import FETCH_AGAIN, SUMMATION_ERROR, GaugeHeader, StatedValue


class GaugeFile(NamedTuple):
    """A verified file: its header, its links, and the plaquette and link trace computed from them."""

    header: GaugeHeader
    links: np.ndarray
    plaquette: float
    link_trace: float


def read_gauge(
    path: str | os.PathLike, *, lattice: Sequence[int] | None = None, colors: int | None = None
) -> np.ndarray:
    """Reads a NERSC, ILDG, SciDAC, MILC or openQCD file, whatever its name.

    Every checksum, plaquette and link trace that the file states is verified, and every link must be in
    SU(N) to 1e-4. The links are returned as stored, without reunitarisation.

    Args:
        path: The file.
        lattice: The extents (t, x, y, z), for a file that does not give them. One that does must agree.
        colors: N, to refuse a file that holds another group than SU(N).

    Returns:
        `links[mu, t, x, y, z, a, b]`, with mu = t, x, y, z; complex64 or complex128, as in the file.

    Raises:
        InputError: The file is unreadable or damaged. The message names the file and the cause.
    """
    with _opened(path) as file:
        header = _read_header(file, lattice, colors)
        # Single precision is faster, and ample for a plaquette that is stated with the usual tolerance.
        needs_double = header.plaquette is not None and header.plaquette.tolerance < SUMMATION_ERROR
        return _read_verified(file, header, np.complex128 if needs_double else np.complex64).links


def read_gauge_header(
    path: str | os.PathLike, *, lattice: Sequence[int] | None = None, colors: int | None = None
) -> GaugeHeader:
    """Reads only a file's header, and checks it against the file's size. Arguments as for `read_gauge`."""
    with _opened(path) as file:
        return _read_header(file, lattice, colors)


def read_gauge_file(
    path: str | os.PathLike, *, lattice: Sequence[int] | None = None, colors: int | None = None
) -> GaugeFile:
    """Like `read_gauge`, but also returns the header and the averages, computed in double precision."""
    with _opened(path) as file:
        return _read_verified(file, _read_header(file, lattice, colors), np.complex128)


def is_gauge_file(path: str | os.PathLike) -> bool:
    """Whether a file begins like a gauge file, intact or not."""
    with _opened(path) as file:
        return _container(file) is not None


@contextlib.contextmanager
def _opened(path: str | os.PathLike) -> Iterator[BinaryIO]:
    """Opens the file, and puts its name before the cause of any failure."""
    try:
        with pathlib.Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; give a readable gauge file") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _container(file: BinaryIO) -> str | None:
    start = file.read(128)
    file.seek(0)
    if start.lstrip().startswith(nersc.MAGIC):
        return "nersc"
    if start.startswith(lime.MAGIC):
        return "lime"
    if start[:4] in milc.MAGICS:
        return "milc"
    return "openqcd" if openqcd.recognises(start) else None


def _read_header(file: BinaryIO, lattice: Sequence[int] | None, colors: int | None) -> GaugeHeader:
    shape = None if lattice is None else _checked_extents(lattice)
    size = os.fstat(file.fileno()).st_size
    container = _container(file)
    if size == 0:
        raise InputError(f"it is empty; {FETCH_AGAIN}")
    if container is None:
        raise InputError(
            "it does not begin like a NERSC, ILDG, SciDAC, MILC or openQCD file; "
            "give a complete, uncompressed gauge file"
        )
    if container == "lime":
        header = ildg.read_header(file, size, shape)
    else:
        header = {"nersc": nersc, "milc": milc, "openqcd": openqcd}[container].read_header(file, size)
    if shape not in (None, header.shape):
        raise InputError(f"its lattice is {header.lattice}, not the one given; correct or drop --lattice")
    if colors not in (None, header.colors):
        raise InputError(f"its group is SU({header.colors}); give an SU({colors}) field")
    return header


def _checked_extents(lattice: Sequence[int]) -> tuple[int, ...]:
    extents = np.asarray(lattice)
    if extents.shape != (4,) or extents.dtype.kind not in "iu" or extents.min() < 1:
        raise InputError(f"lattice={lattice!r} is no lattice; give four positive extents (t, x, y, z)")
    return tuple(extents.tolist())


def _read_verified(file: BinaryIO, header: GaugeHeader, arithmetic: type) -> GaugeFile:
    links = _read_links(file, header)
    averages = checked_averages(links, arithmetic)
    if header.shape_assumed:
        require_true_extents(links)
    _require_agreement("plaquette", header.plaquette, averages.plaquette)
    _require_agreement("link trace", header.link_trace, averages.link_trace)
    return GaugeFile(header, links, *averages)


def _read_links(file: BinaryIO, header: GaugeHeader) -> np.ndarray:
    colors, rows = header.colors, header.rows
    links = np.empty((4, *header.shape, colors, colors), header.stored_dtype.newbyteorder("="))
    flat = links.reshape(4, header.shape[0], -1, colors, colors)
    stored = site_order.empty_slice(header)
    sums: Sums = ()
    file.seek(header.offset)
    for t in range(header.shape[0]):
        if file.readinto(stored) != stored.nbytes:  # type: ignore[attr-defined]
            raise InputError("it was truncated while being read; wait until it is completely written")
        if header.checksum:
            sums = accumulate_checksum(header.format, sums, stored, t)
        for link, (mu, time, sites) in enumerate(site_order.places(header, t)):
            flat[mu, time, sites, :rows] = stored[:, link]
            if rows < colors:
                with np.errstate(all="ignore"):
                    flat[mu, time, :, rows] = last_row(flat[mu, time, :, :rows].transpose(1, 2, 0)).T
    if sums != header.checksum:
        stated, found = (" ".join(f"{word:08x}" for word in words) for words in (header.checksum, sums))
        raise InputError(f"it is corrupt: its checksum is {stated} but its links give {found}; {FETCH_AGAIN}")
    return links


def _require_agreement(name: str, stated: StatedValue | None, computed: float) -> None:
    if stated is not None and not abs(stated.value - computed) <= stated.tolerance:
        raise InputError(
            f"its header gives the {name} {stated.value:.14g} but its links give {computed:.14g}, "
            f"so one of them is corrupt; {FETCH_AGAIN}"
        )

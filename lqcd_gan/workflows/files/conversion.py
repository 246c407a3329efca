"""Rewrites a gauge file, a run or a charge density in another format."""

import logging
from pathlib import Path

from lqcd_gan import io
from lqcd_gan.definitions import LINK_DTYPES
from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.io.gauge_files.writing import FIXED_PRECISIONS
from lqcd_gan.io.tables.run_table import write_run_table

_log = logging.getLogger(__name__)


def convert(
    source: Path,
    target: Path,
    file_format: str,
    precision: str | None = None,
    lattice: tuple[int, ...] | None = None,
    beta: float | None = None,
) -> io.GaugeHeader:
    """Verifies `source`, and writes its links, configuration number and beta to the new file `target`.

    Args:
        source: A gauge file in any format.
        target: Must not exist.
        file_format: One of `io.GAUGE_FORMATS`.
        precision: "single" or "double"; by default the source's, if the format allows it.
        lattice: Extents (t, x, y, z), for a source that does not give them.
        beta: The coupling of the Wilson action, for a source that does not give it.

    Returns:
        What was written.
    """
    storage.refuse_existing(target)
    only = FIXED_PRECISIONS.get(file_format)
    if only and precision not in (None, only):
        raise InputError(f"{file_format} files are always in {only} precision; leave --precision out")
    if only and beta is not None:
        raise InputError(f"{file_format} files have no room for beta; leave --beta out")
    header, links, *_ = io.read_gauge_file(source, lattice=lattice)
    if io.betas_differ(beta, header.stated_beta):
        raise InputError(f"{source} states beta = {header.stated_beta:g}; correct --beta, or leave it out")
    links = links.astype(LINK_DTYPES[precision or only or header.precision], copy=False)
    written = io.write_gauge(target, links, file_format, beta=beta or header.beta, number=header.number)
    if precision is None and (header.precision, written.precision) == ("double", "single"):
        _log.warning("%s files hold single precision, so the links were rounded", file_format)
    return written


def export_table(source: Path, target: Path) -> int:
    """Writes the measurements of a run as a new CSV file; returns how many there are."""
    run, _ = io.read_measurements(source)
    write_run_table(run, target)
    return len(run)


def export_density(source: Path, target: Path, index: int) -> float:
    """Writes one charge density of a run or of generated samples as a new VTK file; returns its charge."""
    storage.refuse_existing(target)
    rows = slice(index, index + 1)
    if source.is_dir():
        chosen = io.read_measurements(source)[0].densities(rows)
    else:
        chosen = io.read_densities(source, rows)
    if not len(chosen):
        raise InputError(f"{source} has no density number {index}; give a smaller --index")
    io.write_vtk(target, chosen[0])
    return float(chosen.sum(dtype=float))

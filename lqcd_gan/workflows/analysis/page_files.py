"""Puts a report and its figures on the disk, replacing only what is still as we drew it."""

import hashlib
import itertools
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.report import page
from lqcd_gan.report.canvas import CREATOR, Plot
from lqcd_gan.stats import Results

REPORT_NAME, _FIGURES_FOLDER = "report.html", "figures"
_RECORD_NAME = ".drawn.json"  # the SHA-256 digests of what we drew, by path within the folder

logger = logging.getLogger(__name__)


def write_page(
    title: str, headlines: Sequence[tuple[str, Results]], sections: Sequence[page.Section], out: Path
) -> Path:
    """Writes `out`/report.html, and its figures into `out`/figures. Returns the page."""
    files = _figure_files([plot for section in sections for plot in section.plots], out)
    films = [section.animation for section in sections if section.animation]
    files |= {out / _FIGURES_FOLDER / f"{film.name}.gif": film.gif for film in films}
    files[out / REPORT_NAME] = page.render(title, headlines, sections).encode()
    return _write(files, out)[out / REPORT_NAME]


def write_figures(plots: Sequence[Plot], out: Path) -> Path:
    """Writes figures as `write_page` would, and returns their folder."""
    _write(_figure_files(plots, out), out)
    return out / _FIGURES_FOLDER


def _figure_files(plots: Sequence[Plot], out: Path) -> dict[Path, bytes]:
    return {
        out / _FIGURES_FOLDER / f"{plot.name}.{suffix}": content
        for plot in plots
        for suffix, content in (("png", plot.png), ("pdf", plot.pdf))
    }


def _write(files: Mapping[Path, bytes], out: Path) -> dict[Path, Path]:
    """Writes all the files, or none if one would replace a file without our mark.

    Returns:
        Where each was written, which is under another name if the user has edited the earlier one.
    """
    record = _read_record(out)
    existing = [path for path in files if path.exists()]
    for path in existing:
        if CREATOR.encode() not in path.read_bytes():
            storage.refuse_existing(path)
    for path in sorted(set(existing) - set(record)):  # nothing shows whether these have been edited
        aside = path.rename(_free_name(path, "old", record))
        logger.info("Kept the earlier %s as %s.", path, aside.name)

    places = {path: path if _is_free(path, record) else _free_name(path, "new", record) for path in files}
    if replaced := [place for place in places.values() if place.exists()]:
        logger.info("Replacing %d earlier file(s) of figures, such as %s", len(replaced), replaced[-1])
    # The record goes first and holds both versions, so that a kill makes no file look edited.
    for path, place in places.items():
        record[place] = [_digest(files[path]), *([_digest(place.read_bytes())] if place in replaced else [])]
    with storage.atomic_write(out / _RECORD_NAME) as file:
        file.write(json.dumps({str(path.relative_to(out)): record[path] for path in record}).encode())
    for path, place in places.items():
        with storage.atomic_write(place) as file:
            file.write(files[path])
        if place != path:
            logger.warning("%s has been edited, so it is kept; the new version is %s.", path, place.name)
    return places


def _read_record(out: Path) -> dict[Path, list[str]]:
    path = out / _RECORD_NAME
    try:
        names = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); remove it, which loses no figure") from None
    return {out / name: digests for name, digests in names.items()}


def _is_free(path: Path, record: Mapping[Path, list[str]]) -> bool:
    return not path.exists() or _digest(path.read_bytes()) in record.get(path, ())


def _free_name(path: Path, label: str, record: Mapping[Path, list[str]]) -> Path:
    """The first of report.new.html, report.new2.html and so on that may be written."""
    labels = itertools.chain([label], (f"{label}{number}" for number in itertools.count(2)))
    names = (path.with_suffix(f".{each}{path.suffix}") for each in labels)
    return next(name for name in names if _is_free(name, record))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

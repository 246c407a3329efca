"""ILDG and SciDAC files: the same big-endian links in a LIME container, described by different records."""

import math
import re
import time
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.gauge_files import header as common
from lqcd_gan.io.gauge_files import lime
from lqcd_gan.io.gauge_files.header import GaugeHeader

_BINARY_TYPES = ("ildg-binary-data", "scidac-binary-data")
_TEXT_TYPES = (
    "ildg-format",
    "scidac-private-file-xml",
    "scidac-private-record-xml",
    "scidac-record-xml",
    "scidac-checksum",
    "grid-format",
    "xlf-info",
)
_MAX_TEXT_BYTES = 1 << 16
_DTYPES = {"32": ">c8", "F": ">c8", "64": ">c16", "D": ">c16"}
_ILDG_NAMESPACES = (
    ' xmlns="http://www.lqcd.org/ildg" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
    ' xsi:schemaLocation="http://www.lqcd.org/ildg/filefmt.xsd"'
)

Storage = tuple[tuple[int, ...], int, int, np.dtype]  # shape, colours, rows, type on disk


def read_header(file: BinaryIO, size: int, lattice: tuple[int, ...] | None) -> GaugeHeader:
    """Parses the records of a file of `size` bytes; `lattice` serves if none of them gives the extents."""
    records = lime.list_records(file, size)
    binary = _only_binary_record(records)
    texts = {record.type: _read_text(file, record) for record in records if record.type in _TEXT_TYPES}
    is_scidac = "scidac-private-file-xml" in texts and "scidac-private-record-xml" in texts
    if is_scidac and "scidac-checksum" not in texts and not records[-1].ends_message:
        raise InputError(f"it is truncated: its last LIME message does not end; {common.FETCH_AGAIN}")

    if "ildg-format" in texts:
        storage = _ildg_storage(texts["ildg-format"])
    elif is_scidac:
        storage = _scidac_storage(texts["scidac-private-file-xml"], texts["scidac-private-record-xml"])
    else:
        storage = _deduced_storage(binary.length, lattice)

    notes = "\n".join(texts.get(name, "") for name in ("scidac-record-xml", "grid-format", "xlf-info"))
    # Other plaquettes in free-form records follow no fixed normalisation, so they cannot be checked.
    averages = "".join(text for text in texts.values() if "<usqcdInfo" in text)
    plaquette = (
        _element(averages, "plaq")
        or _element(texts.get("grid-format", ""), "plaquette")
        or _assignment(texts.get("xlf-info", ""), "plaquette")
    )
    number = _element(notes, "sequence_number") or _assignment(notes, "trajectory nr")
    header = GaugeHeader(
        "scidac" if is_scidac and "ildg-format" not in texts else "ildg",
        *storage,
        offset=binary.offset,
        checksum=_checksum(texts.get("scidac-checksum")),
        plaquette=common.stated_value("plaquette", plaquette),
        link_trace=common.stated_value("link trace", _element(averages, "linktr")),
        number=common.optional_integer(number),
        stated_beta=common.optional_real(_assignment(notes, "beta(?:11)?")),
        wilson_action=_assignment(notes, "action") == common.WILSON_ACTION,
        shape_assumed="ildg-format" not in texts and not is_scidac,
    )
    header.require_link_bytes(binary.length)
    return header


def _only_binary_record(records: list[lime.Record]) -> lime.Record:
    found = [record for record in records if record.type in _BINARY_TYPES]
    if not found:
        raise InputError(f"it is truncated or no gauge file: no LIME record has links; {common.FETCH_AGAIN}")
    if len(found) > 1:
        raise InputError(f"it holds {len(found)} binary LIME records; give a file with one gauge field")
    return found[0]


def _read_text(file: BinaryIO, record: lime.Record) -> str:
    file.seek(record.offset)
    return file.read(min(record.length, _MAX_TEXT_BYTES)).decode("latin-1")


def _element(text: str, name: str) -> str | None:
    # Not an XML parser: real records end in null bytes, and many are not well formed.
    found = re.search(f"<{name}>([^<]*)<", text)
    return found[1].strip() if found else None


def _assignment(text: str, name: str) -> str | None:
    found = re.search(rf"\b{name} *= *([\w.+-]+)", text)
    return found[1] if found else None


def _stored_dtype(text: str) -> np.dtype:
    precision = _element(text, "precision")
    if precision not in _DTYPES:
        raise common.damaged_entry("precision", precision)
    return np.dtype(_DTYPES[precision])


def _ildg_storage(text: str) -> Storage:
    field = _element(text, "field")
    group = re.fullmatch(r"su(\d\d?)gauge", field or "")
    if group is None:
        raise common.damaged_entry("field", field)
    shape = tuple(common.required_integer(name, _element(text, name)) for name in ("lt", "lx", "ly", "lz"))
    rows = common.required_integer("rows", _element(text, "rows") or group[1])
    return shape, int(group[1]), rows, _stored_dtype(text)


def _scidac_storage(file_text: str, record_text: str) -> Storage:
    datatype = _element(record_text, "datatype") or ""
    if not re.search("colou?rmatrix", datatype, re.IGNORECASE):
        raise InputError(f"it holds a field of type {datatype[:40]!r}; give a gauge file")
    if _element(file_text, "volfmt") not in (None, "0"):
        raise InputError("it is one part of a partitioned SciDAC file; save the field as a single file")
    extents = [common.required_integer("dims", word) for word in (_element(file_text, "dims") or "?").split()]
    colors = common.required_integer("colors", _element(record_text, "colors") or "3")
    return common.time_first(extents[:5]), colors, colors, _stored_dtype(record_text)


def _deduced_storage(length: int, lattice: tuple[int, ...] | None) -> Storage:
    if lattice is None:
        raise InputError(
            "it has links but no record that gives their lattice; supply the extents, time first, "
            "with --lattice=TxXxYxZ (in Python, lattice=(t, x, y, z))"
        )
    # At most one precision fits, since twice a square is never a square.
    for dtype in map(np.dtype, (">c8", ">c16")):
        elements, rest = divmod(length, 4 * math.prod(lattice) * dtype.itemsize)
        colors = math.isqrt(elements)
        if rest == 0 and colors >= 2 and colors**2 == elements:
            return lattice, colors, colors, dtype
    raise InputError(
        f"its {length:,} bytes of links fit no SU(N) field on the lattice given; correct --lattice"
    )


def _checksum(text: str | None) -> tuple[int, ...]:
    if text is None:
        return ()
    sums = tuple(common.required_integer(f"checksum {s}", _element(text, s), 16) for s in ("suma", "sumb"))
    return sums if any(sums) else ()


def frame(header: GaugeHeader) -> tuple[bytes, bytes]:
    """The bytes that go before and after the links: the records of both standards, as QIO writes them."""
    assert header.plaquette and header.link_trace
    colors, itemsize = header.colors, header.stored_dtype.itemsize
    letter = "F" if header.precision == "single" else "D"
    notes = {
        "trajectory nr": header.number,
        "beta": header.stated_beta,
        "action": common.WILSON_ACTION if header.wilson_action else None,
    }
    scidac_file = {
        "version": 1.1,
        "spacetime": 4,
        "dims": " ".join(map(str, header.extents_xyzt)),
        "volfmt": 0,
    }
    scidac_record = {
        "version": 1.1,
        "date": f"{time.asctime(time.gmtime())} UTC",
        "recordtype": 0,
        "datatype": f"QDP_{letter}{colors}_ColorMatrix",
        "precision": letter,
        "colors": colors,
        "spins": 1,
        "typesize": colors**2 * itemsize,
        "datacount": 4,
    }
    usqcd_info = {
        "version": 1.0,
        "plaq": f"{header.plaquette.value:.15f}",
        "linktr": f"{header.link_trace.value:.15f}",
        "info": ", ".join(f"{name} = {value}" for name, value in notes.items() if value is not None),
    }
    ildg_format = {"version": 1.0, "field": f"su{colors}gauge", "precision": 4 * itemsize}
    ildg_format.update(zip(("lx", "ly", "lz", "lt"), header.extents_xyzt, strict=True))
    checksum = {"version": 1.0, "suma": f"{header.checksum[0]:x}", "sumb": f"{header.checksum[1]:x}"}
    before = [
        lime.text_record("scidac-private-file-xml", _xml("scidacFile", scidac_file), lime.BEGINS_MESSAGE),
        lime.text_record("scidac-file-xml", _xml("gauge", {"creator": "lqcd-gan"}), lime.ENDS_MESSAGE),
        lime.text_record(
            "scidac-private-record-xml", _xml("scidacRecord", scidac_record), lime.BEGINS_MESSAGE
        ),
        lime.text_record("scidac-record-xml", _xml("usqcdInfo", usqcd_info)),
        lime.text_record("ildg-format", _xml("ildgFormat", ildg_format, _ILDG_NAMESPACES)),
        # The standard requires a logical file name, and Grid reads no file without one.
        lime.text_record("ildg-data-lfn", f"lfn://lqcd-gan/{checksum['suma']}-{checksum['sumb']}"),
        lime.record_header("ildg-binary-data", header.link_bytes),
    ]
    after = lime.text_record("scidac-checksum", _xml("scidacChecksum", checksum), lime.ENDS_MESSAGE)
    return b"".join(before), after


def _xml(root: str, elements: Mapping[str, object], attributes: str = "") -> str:
    body = "".join(f"<{name}>{value}</{name}>" for name, value in elements.items())
    return f'<?xml version="1.0" encoding="UTF-8"?><{root}{attributes}>{body}</{root}>'

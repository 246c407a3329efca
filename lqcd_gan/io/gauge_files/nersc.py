"""The NERSC archive format: lines of KEY = VALUE, then the links."""

import re
from typing import BinaryIO

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.gauge_files import header as common
from lqcd_gan.io.gauge_files.header import GaugeHeader

MAGIC = b"BEGIN_HEADER"
_MAX_HEADER_BYTES = 1 << 16
# Grid reads no file without a SEQUENCE_NUMBER. This key of ours says that the number is only a filler.
_UNNUMBERED = "UNNUMBERED"


def read_header(file: BinaryIO, size: int) -> GaugeHeader:
    """Parses the header of a file of `size` bytes."""
    start = file.read(_MAX_HEADER_BYTES)
    end = re.search(rb"END_HEADER[ \t\r]*\n", start)
    if end is None:
        raise InputError(f"it is truncated or damaged: its header has no END_HEADER; {common.FETCH_AGAIN}")
    lines = (line.partition("=") for line in start[: end.start()].decode("latin-1").split("\n"))
    entries = {key.strip(): value.strip() for key, _, value in lines}

    datatype = re.fullmatch(r"4D_SU(\d\d?)_GAUGE(_\1[xX]\1)?", entries.get("DATATYPE", "4D_SU3_GAUGE"))
    if datatype is None:
        raise common.damaged_entry("DATATYPE", entries["DATATYPE"])
    colors = int(datatype[1])
    extents = [common.required_integer(key, entries.get(key)) for key in (f"DIMENSION_{i}" for i in "1234")]
    checksum = common.required_integer("CHECKSUM", entries.get("CHECKSUM") or "0", base=16)
    header = GaugeHeader(
        format="nersc",
        shape=common.time_first(extents),
        colors=colors,
        rows=colors if datatype[2] else colors - 1,
        stored_dtype=_stored_dtype(entries.get("FLOATING_POINT") or "IEEE32BIG", start[end.end() :], colors),
        offset=end.end(),
        checksum=(checksum,) if checksum else (),
        plaquette=common.stated_value("PLAQUETTE", entries.get("PLAQUETTE")),
        link_trace=common.stated_value("LINK_TRACE", entries.get("LINK_TRACE")),
        number=None if _UNNUMBERED in entries else common.optional_integer(entries.get("SEQUENCE_NUMBER")),
        stated_beta=common.optional_real(entries.get("BETA")),
        wilson_action=entries.get("GAUGE_ACTION") == common.WILSON_ACTION,
    )
    header.require_link_bytes(size - header.offset)
    return header


def _stored_dtype(name: str, first_links: bytes, colors: int) -> np.dtype:
    parts = re.fullmatch(r"IEEE(32|64)(BIG|LITTLE|SMALL)?", name)
    if parts is None:
        raise common.damaged_entry("FLOATING_POINT", name)
    big = np.dtype(f">c{int(parts[1]) // 4}")
    # A bare IEEE32 or IEEE64 means big-endian to some codes and little-endian to Grid.
    is_big = parts[2] == "BIG" if parts[2] else common.starts_with_unit_row(first_links, big, colors)
    return big if is_big else big.newbyteorder("<")


def frame(header: GaugeHeader) -> tuple[bytes, bytes]:
    """The bytes that go before and after the links."""
    assert header.plaquette and header.link_trace
    colors = header.colors
    entries = {
        "HDR_VERSION": "1.0",
        "DATATYPE": f"4D_SU{colors}_GAUGE_{colors}x{colors}",
        "STORAGE_FORMAT": "1.0",
        **{f"DIMENSION_{axis}": extent for axis, extent in enumerate(header.extents_xyzt, 1)},
        "LINK_TRACE": f"{header.link_trace.value:.15f}",
        "PLAQUETTE": f"{header.plaquette.value:.15f}",
        **{f"BOUNDARY_{axis}": "PERIODIC" for axis in "1234"},
        "CHECKSUM": f"{header.checksum[0]:08x}",
        "SEQUENCE_NUMBER": header.number or 0,
        _UNNUMBERED: "YES" if header.number is None else None,
        "BETA": header.stated_beta,
        "GAUGE_ACTION": common.WILSON_ACTION if header.wilson_action else None,
        "CREATOR": "lqcd-gan",
        "FLOATING_POINT": f"IEEE{header.stored_dtype.itemsize * 4}BIG",
    }
    lines = "".join(f"{key} = {value}\n" for key, value in entries.items() if value is not None)
    return MAGIC + f"\n{lines}END_HEADER\n".encode(), b""

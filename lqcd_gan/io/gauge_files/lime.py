"""LIME, the container of ILDG and SciDAC files: typed records, grouped into messages."""

import struct
from typing import BinaryIO, NamedTuple

from lqcd_gan.errors import InputError
from lqcd_gan.io.gauge_files.header import FETCH_AGAIN

MAGIC = bytes.fromhex("456789ab")
BEGINS_MESSAGE = 0x8000
ENDS_MESSAGE = 0x4000
_LAYOUT = struct.Struct(">4sHHQ128s")  # magic number, version, flags, length, type
_MAX_RECORDS = 1000


class Record(NamedTuple):
    """Where a record's data lie in the file, in bytes."""

    type: str
    offset: int
    length: int
    ends_message: bool


def list_records(file: BinaryIO, size: int) -> list[Record]:
    """Walks the records of a file of `size` bytes without reading their data."""
    records: list[Record] = []
    position = 0
    while position < size:
        if len(records) == _MAX_RECORDS:
            raise InputError(f"it has over {_MAX_RECORDS} LIME records; give a file with one gauge field")
        file.seek(position)
        offset = position + _LAYOUT.size
        if offset > size:
            raise InputError(f"it is truncated inside the header of a LIME record; {FETCH_AGAIN}")
        magic, _, flags, length, name = _LAYOUT.unpack(file.read(_LAYOUT.size))
        if magic != MAGIC:
            raise InputError(f"it is damaged: no LIME record starts at byte {position:,}; {FETCH_AGAIN}")
        if offset + length > size:
            raise InputError(
                f"it is truncated, or its header is wrong: a LIME record claims {length:,} bytes "
                f"and {size - offset:,} are left; {FETCH_AGAIN}"
            )
        record_type = name.partition(b"\0")[0].decode("latin-1")
        records.append(Record(record_type, offset, length, bool(flags & ENDS_MESSAGE)))
        position = offset + length + _padding(length)
    return records


def record_header(record_type: str, length: int, flags: int = 0) -> bytes:
    """The bytes that announce a record of `length` bytes."""
    return _LAYOUT.pack(MAGIC, 1, flags, length, record_type.encode())


def text_record(record_type: str, text: str, flags: int = 0) -> bytes:
    """A whole record. No null byte ends the text: XML forbids one, and Grid and QIO add their own."""
    data = text.encode()
    return record_header(record_type, len(data), flags) + data + bytes(_padding(len(data)))


def _padding(length: int) -> int:
    return -length % 8

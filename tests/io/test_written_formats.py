"""What other codes' readers demand of the files that we write, checked without our own reader."""

import itertools
import math
import re
import struct
from xml.etree import ElementTree

import numpy as np
import pytest

from lqcd_gan import io
from tests.io import fields

SHAPE = (4, 2, 6, 8)


def written(tmp_path, file_format, dtype=np.complex128, **labels):
    links = fields.random_links(0, SHAPE, dtype=dtype)
    io.write_gauge(tmp_path / "cfg", links, file_format, **labels)
    return links, (tmp_path / "cfg").read_bytes()


@pytest.mark.parametrize("labels", [{}, {"number": 0}, {"number": 7, "beta": 6.0}])
def test_a_nersc_header_suits_grid_chroma_and_milc(tmp_path, labels):
    first, *lines = (
        written(tmp_path, "nersc", **labels)[1].partition(b"\nEND_HEADER\n")[0].decode().split("\n")
    )
    assert first == "BEGIN_HEADER"
    # MILC needs single blanks around the sign, and Chroma lines of under 128 characters.
    assert all(re.fullmatch(r"\w+ = \S+", line) and len(line) < 128 for line in lines)
    entries = dict(line.split(" = ") for line in lines)
    # Grid converts each of these to a number, and stops if it cannot.
    assert [int(entries[f"DIMENSION_{axis}"]) for axis in "4123"] == list(SHAPE)
    assert int(entries["SEQUENCE_NUMBER"]) == labels.get("number", 0)
    assert int(entries["CHECKSUM"], 16) and float(entries["PLAQUETTE"]) and float(entries["LINK_TRACE"])
    assert (entries["DATATYPE"], entries["FLOATING_POINT"]) == ("4D_SU3_GAUGE_3x3", "IEEE64BIG")
    assert io.read_gauge_header(tmp_path / "cfg").number == labels.get("number")


def lime_records(data):
    while data:
        magic, version, flags, length, name = struct.unpack_from(">IHHQ128s", data)
        assert (magic, version) == (0x456789AB, 1)
        yield name.rstrip(b"\0").decode(), flags, data[144 : 144 + length]
        data = data[144 + length + -length % 8 :]


def test_lime_records_come_in_qios_order_and_hold_well_formed_xml(tmp_path):
    records = list(lime_records(written(tmp_path, "ildg", np.complex64)[1]))
    begin, end = 0x8000, 0x4000
    assert [record[:2] for record in records] == [
        ("scidac-private-file-xml", begin),
        ("scidac-file-xml", end),
        ("scidac-private-record-xml", begin),
        ("scidac-record-xml", 0),
        ("ildg-format", 0),
        ("ildg-data-lfn", 0),
        ("ildg-binary-data", 0),
        ("scidac-checksum", end),
    ]
    data = {name: content for name, _, content in records}
    binary = data.pop("ildg-binary-data")
    assert data.pop("ildg-data-lfn").decode("ascii").isprintable()
    trees = {name: ElementTree.fromstring(content) for name, content in data.items()}
    elements = {child.tag.rpartition("}")[2]: child.text for child in trees["ildg-format"]}
    assert list(elements) == ["version", "field", "precision", "lx", "ly", "lz", "lt"]
    record = trees["scidac-private-record-xml"]
    assert int(record.findtext("typesize")) * int(record.findtext("datacount")) * math.prod(SHAPE) == len(
        binary
    )


def test_the_plaquette_is_as_exact_as_openqcd_demands(tmp_path):
    links, data = written(tmp_path, "openqcd", np.complex64)  # unitary to single precision only
    links = links.astype(np.clongdouble)
    traces = [
        (links[mu] @ np.roll(links[nu], -1, mu) * (links[nu] @ np.roll(links[mu], -1, nu)).conj()).real.sum()
        for mu, nu in itertools.combinations(range(4), 2)
    ]
    count = 6 * math.prod(SHAPE)
    *extents, stated = struct.unpack_from("<4id", data)
    assert tuple(extents) == SHAPE
    assert abs(stated - sum(traces) / count) < math.sqrt(count) * np.finfo(float).eps / 4

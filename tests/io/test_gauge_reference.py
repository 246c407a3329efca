"""Gauge files against other codes: theirs read by us, and ours read by them."""

import functools
import json

import numpy as np
import pytest

from lqcd_gan import io
from lqcd_gan.errors import InputError
from tests.io import fields

FORMS_OF_A = {
    "A.3x3.nersc": ("nersc", "double"),
    "A.3x2.nersc": ("nersc", "double"),
    "A.grid.ildg": ("ildg", "double"),
    "A.grid.scidac": ("scidac", "double"),
    "A.chroma.f64.lime": ("ildg", "double"),
    "A.chroma.f32.lime": ("ildg", "single"),
    "A.milc": ("milc", "single"),
    "A.milc.3x2.f32.nersc": ("nersc", "single"),
    "A.openqcd": ("openqcd", "double"),
}
PUBLIC = {
    "milc_lat.sample.l4448": ((8, 4, 4, 4), 0.5690557),
    "milc_lat.sample.l4448.scidac": ((8, 4, 4, 4), 0.5690557),
    "milc_lat.sample.l4444": ((4, 4, 4, 4), 0.5948502),
    "milc_lat.sample.l4444.ildg": ((4, 4, 4, 4), 0.5948502),
    "milc_lat.sample.inst": ((4, 4, 4, 4), 0.9910093),
    "chroma_t_nersc.cfg": ((4, 4, 4, 4), 0.0382423),
    "toolbox_nersc.l8t4b3360": ((4, 8, 8, 8), 0.5038664),
    "pyquda_weak_field.lime": ((8, 4, 4, 4), 0.9948041),
}


@pytest.fixture(scope="module")
def field_a(reference):
    return io.read_gauge(reference / "peers/A.3x3.nersc")


@pytest.mark.parametrize("name", "AB")
def test_peer_fields_have_their_values(reference, name):
    expected = json.loads((reference / "peers/values.json").read_text())[name]
    unflowed = expected["wilson_flow"][0]
    _, links, plaquette, link_trace = io.read_gauge_file(reference / f"peers/{name}.3x3.nersc")
    assert links.shape == (4, *expected["shape_txyz"], 3, 3)
    assert (plaquette, link_trace) == pytest.approx(
        (unflowed["plaquette"], unflowed["link_trace"]), abs=1e-13
    )
    polyakov = np.trace(functools.reduce(np.matmul, links[0]), axis1=-2, axis2=-1)
    assert polyakov.mean() / 3 == pytest.approx(complex(*unflowed["polyakov"]), abs=1e-12)


@pytest.mark.parametrize("name", FORMS_OF_A)
def test_all_forms_of_one_field_agree(reference, field_a, name, tmp_path):
    nameless = tmp_path / "field"
    nameless.write_bytes((reference / "peers" / name).read_bytes())
    header, links, *_ = io.read_gauge_file(nameless)
    assert (header.format, header.precision) == FORMS_OF_A[name]
    assert links.dtype == {"single": np.complex64, "double": np.complex128}[header.precision]
    assert header.checksum or header.format == "openqcd"
    np.testing.assert_allclose(links, field_a, rtol=0, atol=2e-7 if header.precision == "single" else 1e-13)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files(reference, name):
    shape, plaquette = PUBLIC[name]
    links = io.read_gauge(reference / "public" / name)
    assert links.shape == (4, *shape, 3, 3)
    assert fields.plaquette(links) == pytest.approx(plaquette, abs=1e-7)


def test_file_without_metadata_needs_its_lattice(reference):
    path = reference / "public/latticeqcdjl_su2_heatbath.ildg"
    with pytest.raises(InputError, match="--lattice"):
        io.read_gauge(path)
    links = io.read_gauge(path, lattice=(4, 4, 4, 4), colors=2)
    assert links.dtype == np.complex128
    assert fields.plaquette(links) == pytest.approx(0.4776413, abs=1e-7)


def test_beta_of_another_action_is_not_offered_as_wilsons(reference):
    header = io.read_gauge_header(reference / "public/milc_lat.sample.l4444.ildg")
    assert (header.stated_beta, header.beta) == (7.0, None)


@pytest.mark.parametrize("name", ["A.3x3.nersc", "A.chroma.f64.lime", "A.chroma.f32.lime", "A.milc"])
def test_we_write_the_checksums_that_other_codes_wrote(reference, name, tmp_path):
    theirs, links, *_ = io.read_gauge_file(reference / "peers" / name)
    io.write_gauge(tmp_path / "ours", links, theirs.format)
    assert io.read_gauge_header(tmp_path / "ours").checksum == theirs.checksum


def test_we_write_the_links_that_openqcd_wrote(reference, field_a, tmp_path):
    io.write_gauge(tmp_path / "ours", field_a, "openqcd")
    ours, theirs = (tmp_path / "ours").read_bytes(), (reference / "peers/A.openqcd").read_bytes()
    assert (ours[:16], ours[24:]) == (theirs[:16], theirs[24:])


@pytest.mark.parametrize("name", FORMS_OF_A)
def test_a_flipped_bit_in_another_codes_file_is_caught(reference, name, tmp_path):
    data = bytearray((reference / "peers" / name).read_bytes())
    data[io.read_gauge_header(reference / "peers" / name).offset + 80_004] ^= 0x80
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match="corrupt"):
        io.read_gauge(tmp_path / name)

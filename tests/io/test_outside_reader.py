"""latqcdtools reads our gauge files. It holds NumPy back, so it has an environment of its own."""

import os
import subprocess

import numpy as np
import pytest

from lqcd_gan import io
from tests.io import fields

ORACLE_PYTHON = os.environ.get("ORACLE_PYTHON")
pytestmark = pytest.mark.skipif(not ORACLE_PYTHON, reason="ORACLE_PYTHON names no Python with latqcdtools")

OUTSIDE_READER = """
import itertools, sys
import numpy as np
from latqcdtools.interfaces.confReader import ILDGReader, NERSCReader

for path in sys.argv[1:]:
    reader = NERSCReader if path.endswith("nersc") else ILDGReader
    field = reader(Ns=2, Nt=4, nproc=1).readConf(path)
    links = np.empty((4, 4, 2, 2, 2, 3, 3), complex)
    for mu, t, x, y, z in itertools.product(*map(range, links.shape[:5])):
        links[mu, t, x, y, z] = field.getLink(x, y, z, t, (mu - 1) % 4)
    np.save(path + ".npy", links)
"""


def test_latqcdtools_reads_what_we_write(tmp_path):
    written = {}
    for file_format in ("nersc", "ildg"):
        for dtype in (np.complex64, np.complex128):
            path = tmp_path / f"{dtype.__name__}.{file_format}"
            written[path] = fields.random_links(0, (4, 2, 2, 2), dtype=dtype)
            io.write_gauge(path, written[path], file_format, beta=6.0, number=7)
    # It verifies the checksum only under SciDAC's name for the same record.
    for path in [path for path in written if path.suffix == ".ildg"]:
        renamed = path.with_suffix(".scidac")
        renamed.write_bytes(path.read_bytes().replace(b"ildg-binary-data\0\0", b"scidac-binary-data"))
        written[renamed] = written[path]
    command = [ORACLE_PYTHON, "-c", OUTSIDE_READER, *written]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}  # compiling would take longer than reading
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("SciDAC checksum OK") == 2
    for path, links in written.items():
        np.testing.assert_array_equal(np.load(f"{path}.npy"), links)

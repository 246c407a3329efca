import os
import pathlib

import pytest

REFERENCE = pathlib.Path(__file__).resolve().parents[2] / "shared" / "reference"


def pytest_configure(config):
    """The commands that tests start get the tests' own filters, and so fail on a deprecation too."""
    os.environ["PYTHONWARNINGS"] = ",".join(config.getini("filterwarnings"))


@pytest.fixture(scope="session")
def reference():
    """The folder of gauge files and values from other codes."""
    if not REFERENCE.is_dir():
        pytest.skip("the reference data from other codes is not beside this checkout")
    return REFERENCE

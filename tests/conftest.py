import os
import pathlib

import pytest

REFERENCE = pathlib.Path(__file__).resolve().parents[2] / "shared" / "reference"

# The commands that tests start must fail on a deprecation, as the tests themselves do.
os.environ["PYTHONWARNINGS"] = (
    "error::DeprecationWarning,error::PendingDeprecationWarning,error::FutureWarning"
)


@pytest.fixture(scope="session")
def reference():
    """The folder of gauge files and values from other codes."""
    if not REFERENCE.is_dir():
        pytest.skip("the reference data from other codes is not beside this checkout")
    return REFERENCE

"""Changes environment variables for the length of a job."""

import contextlib
import os
from collections.abc import Iterator, Mapping


@contextlib.contextmanager
def overridden(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Sets these variables inside the block; None unsets one."""
    before = {name: os.environ.get(name) for name in variables}
    _assign(variables)
    try:
        yield
    finally:
        _assign(before)


def _assign(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value

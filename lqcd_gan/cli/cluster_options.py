"""The flags that make a command one of several processes."""

import contextlib
import os
import re
from collections.abc import Iterator

from absl.flags import FlagValues

from lqcd_gan.cli import options


def _address(word: str) -> str:
    found = re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d+)", word, re.ASCII)
    if not found or not 0 < int(found[1]) < 2**16:
        raise ValueError
    return word


def define(flags: FlagValues) -> None:
    """Defines the flags of `ClusterConfig`."""
    text = "HOST:PORT of the process of rank 0, to run as one of several processes that share --out."
    options.define(flags, "coordinator", None, text, _address, "HOST:PORT, such as node01:12345")
    options.integer(flags, "processes", None, "How many processes the job has.")
    options.integer(
        flags, "rank", None, "This process's number, from 0. Only that one prints results.", minimum=0
    )


@contextlib.contextmanager
def joined(flags: FlagValues) -> Iterator[None]:
    """Joins the job that the flags describe, if any."""
    from lqcd_gan.workflows.runtime import joining

    config = joining.ClusterConfig(flags.coordinator, flags.processes, flags.rank)
    with _output_to_log() if config.coordinator else contextlib.nullcontext(), joining.joined(config):
        yield


@contextlib.contextmanager
def _output_to_log() -> Iterator[None]:
    """The libraries that connect processes greet on standard output, where they would spoil --json."""
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(output, 1)
        os.close(output)

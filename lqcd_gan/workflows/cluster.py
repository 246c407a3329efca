"""A job of several processes that share a file system, joined by `jax.distributed`."""

import contextlib
import dataclasses
import hashlib
import logging
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from lqcd_gan.errors import InputError
from lqcd_gan.workflows.checkpoints import STOP_SIGNALS

PATIENCE_SECONDS = 30  # after which a silent process counts as dead

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_BROKEN_CONNECTION = re.compile("gloo|nccl|coordination|DEADLINE_EXCEEDED|UNAVAILABLE", re.IGNORECASE)
_MESSAGE_BYTES = 2000
_LOST = "a process of the job has died or stopped; what was saved is intact, and the same commands resume it"
# JAX ends the survivors from C++, past all our handlers. A child that outlives us has the last word.
_LAST_WORD = f"""
import signal, sys
for number in {list(map(int, STOP_SIGNALS))}: signal.signal(number, signal.SIG_IGN)
sys.stdin.read() or print(sys.argv[1], file=sys.stderr)
"""


@dataclasses.dataclass(frozen=True)
class ClusterConfig:
    """The attributes are named as the flags are. Without any, the job is this process alone.

    Attributes:
        coordinator: HOST:PORT, where the process of rank 0 listens.
        processes: How many there are.
        rank: This one's number, from 0.
    """

    coordinator: str | None = None
    processes: int | None = None
    rank: int | None = None

    def __post_init__(self) -> None:
        if self.coordinator is None or self.processes is None or self.rank is None:
            if any(value is not None for value in vars(self).values()):
                raise InputError("--coordinator, --processes and --rank go together; give all three or none")
        elif self.rank >= self.processes:
            raise InputError(f"--rank={self.rank} is too large; ranks run from 0 to {self.processes - 1}")


@contextlib.contextmanager
def joined(config: ClusterConfig) -> Iterator[None]:
    """Joins the job, which must happen before JAX first uses a device. If one process dies, all stop."""
    if config.coordinator is None:
        yield
        return
    if config.rank:
        logging.getLogger("lqcd_gan").setLevel(logging.WARNING)
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    command = [sys.executable, "-c", _LAST_WORD, f"lqcd-gan: {_LOST}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as witness:
        try:
            jax.distributed.initialize(
                config.coordinator,
                config.processes,
                config.rank,
                heartbeat_timeout_seconds=PATIENCE_SECONDS,
                shutdown_timeout_seconds=2 * PATIENCE_SECONDS,
                coordinator_bind_address=config.coordinator
                if config.coordinator.startswith(_LOOPBACK)
                else None,
            )
            yield
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if isinstance(error, InputError) or not _BROKEN_CONNECTION.search(str(error)):
                raise
            raise ConnectionError(f"{_LOST} ({str(error).splitlines()[0]})") from error
        finally:
            witness.communicate(b"ended")


def is_leader() -> bool:
    return jax.process_index() == 0


def _from_all(text: str) -> list[str]:
    """Each process's text. It returns when all have called it."""
    if jax.process_count() == 1:
        return [text]
    padded = text.encode(errors="backslashreplace")[:_MESSAGE_BYTES].ljust(_MESSAGE_BYTES)
    gathered = multihost_utils.process_allgather(np.frombuffer(padded, "uint8"))
    return [row.tobytes().decode(errors="ignore").rstrip() for row in gathered]


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Waits until all processes have run the block. A user's mistake that one of them meets stops all."""
    try:
        yield
    except (InputError, OSError) as error:
        _from_all(str(error))
        raise
    for rank, complaint in enumerate(_from_all("")):
        if complaint:
            raise InputError(f"process {rank}: {complaint}")


def require_same_job(config: Any) -> None:
    """Refuses processes that would not do the same job."""
    if len(set(_from_all(hashlib.sha256(repr(config).encode()).hexdigest()))) > 1:
        raise InputError("the processes see different flags or files; give all the same ones, but for --rank")


@contextlib.contextmanager
def led(lock: contextlib.AbstractContextManager[Any], begin_fn: Callable[[], Any]) -> Iterator[None]:
    """The leader takes a lock, begins the job, and holds the lock until all processes have run the block."""
    with contextlib.ExitStack() as held:
        with together():
            if is_leader():
                held.enter_context(lock)
                begin_fn()
        yield
        _from_all("")

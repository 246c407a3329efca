"""How the processes of a job, which share a file system, keep in step. `joining` connects them."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from lqcd_gan.errors import InputError
from lqcd_gan.workflows.runtime.checkpoints import checkpoints

PATIENCE_SECONDS = 30  # after which a silent process counts as dead

_POLL_SECONDS = 0.5


class FailedElsewhere(InputError):
    """Another process has met a user's mistake."""


def is_leader() -> bool:
    """Whether this is the process of rank 0, or the only one."""
    return jax.process_index() == 0


def from_all(message: bytes) -> list[bytes]:
    """Each process's message, by rank. It returns when all have called it."""
    if jax.process_count() == 1:
        return [message]
    lengths = multihost_utils.process_allgather(np.array(len(message), "int32")).tolist()
    if not any(lengths):
        return [b""] * len(lengths)
    padded = message.ljust(2 ** max(lengths).bit_length())  # each size is compiled anew
    rows = multihost_utils.process_allgather(np.frombuffer(padded, "uint8"))
    return [row[:length].tobytes() for row, length in zip(rows, lengths, strict=True)]


def barrier() -> None:
    """Returns when all processes have called it."""
    from_all(b"")


def texts_from_all(text: str) -> list[str]:
    """As `from_all`, for text that may hold the undecodable bytes of a file name."""
    messages = from_all(text.encode(errors="surrogatepass"))
    return [message.decode(errors="surrogatepass") for message in messages]


def agree(values: Sequence[int]) -> list[int]:
    """The largest of each value over all processes."""
    rows = from_all(np.array(values, "int64").tobytes())
    return np.max([np.frombuffer(row, "int64") for row in rows], axis=0).tolist()


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Waits until all processes have run the block. A user's mistake that one of them meets stops all."""
    try:
        yield
    except (InputError, OSError) as error:
        texts_from_all(str(error))
        raise
    for rank, complaint in enumerate(texts_from_all("")):
        if complaint:
            raise FailedElsewhere(f"process {rank}: {complaint}")


def require_same_job(config: Any) -> None:
    """Refuses processes that would not do the same job."""
    if len(set(from_all(hashlib.sha256(ascii(config).encode()).digest()))) > 1:
        raise InputError("the processes see different flags or files; give all the same ones, but for --rank")


@contextlib.contextmanager
def held_by_leader(lock: contextlib.AbstractContextManager[Any]) -> Iterator[None]:
    """The leader holds a lock for the length of the block, which none enters before it has it."""
    with contextlib.ExitStack() as held:
        with together():
            if is_leader():
                held.enter_context(lock)
        yield


@contextlib.contextmanager
def led(lock: contextlib.AbstractContextManager[Any], begin_fn: Callable[[], Any]) -> Iterator[None]:
    """The leader takes a lock, begins the job, and holds the lock until all processes have run the block."""
    with held_by_leader(lock):
        with together():
            if is_leader():
                begin_fn()
        yield
        barrier()


def wait_for_files(ready_fn: Callable[[], bool]) -> None:
    """Waits for what another process writes. That may take hours, which is too long for a barrier."""
    if jax.process_count() == 1:
        return
    # Were a signal to end this process abruptly, JAX would end the others before they had saved.
    with checkpoints(lambda: None) as safe_point:
        while True:
            # Over a network a file can vanish while it is read. Real damage stops its own writer.
            with contextlib.suppress(InputError, OSError):
                if ready_fn():
                    return
            safe_point()
            time.sleep(_POLL_SECONDS)


def part() -> None:
    """Ends the job in all processes, so that each may go on alone or exit."""
    if jax.process_count() > 1:
        jax.distributed.shutdown()

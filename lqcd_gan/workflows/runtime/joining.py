"""Joins the processes of a job through `jax.distributed`, and explains when that fails."""

import contextlib
import dataclasses
import logging
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import jax

from lqcd_gan.errors import InputError
from lqcd_gan.workflows.runtime import cluster, environment, launchers
from lqcd_gan.workflows.runtime.checkpoints import STOP_SIGNALS

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_RETRY_SECONDS = 0.5
_BROKEN_CONNECTION = re.compile("gloo|nccl|coordination|DEADLINE_EXCEEDED|UNAVAILABLE", re.IGNORECASE)
_INCOMPLETE = "not all processes have joined the job; start each --rank once, with the same --processes"
_LOST = "a process of the job has died or stopped; what was saved is intact, and the same commands resume it"
# JAX ends the survivors from C++, past all our handlers. A child that outlives us prints our last line.
_WITNESS = f"""
import signal, sys
for number in {list(map(int, STOP_SIGNALS))}: signal.signal(number, signal.SIG_IGN)
if line := ["", *sys.stdin.read().splitlines()][-1]: print("lqcd-gan:", line, file=sys.stderr)
"""

logger = logging.getLogger(__name__)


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
    name, _, port = config.coordinator.rpartition(":")
    host = name.strip("[]")
    if config.rank:
        logging.getLogger("lqcd_gan").setLevel(logging.WARNING)
        _wait_for_coordinator(host, int(port))
    else:
        _require_own_address(host, int(port))
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    # JAX would look for the coordinator behind the web proxy, which nothing of ours needs.
    proxies = [name for name in os.environ if name.lower().endswith("_proxy")]
    with environment.overridden(dict.fromkeys(proxies)), _explained() as explain_fn:
        explain_fn(_INCOMPLETE)
        jax.distributed.initialize(
            config.coordinator,
            config.processes,
            config.rank,
            local_device_ids=launchers.own_gpus(os.environ),
            cluster_detection_method="deactivate",
            heartbeat_timeout_seconds=cluster.PATIENCE_SECONDS,
            shutdown_timeout_seconds=2 * cluster.PATIENCE_SECONDS,
            coordinator_bind_address=config.coordinator if host in _LOOPBACK else None,
        )
        explain_fn(_LOST)
        yield


def _require_own_address(host: str, port: int) -> None:
    """Refuses an address at which rank 0 could not serve. JAX would crash, or wait for itself in silence."""
    try:
        family = socket.getaddrinfo(host, port)[0][0]
        with socket.create_server((host if host in _LOOPBACK else "", port), family=family):
            socket.create_connection((host, port), cluster.PATIENCE_SECONDS / 3).close()
    except OSError as error:
        raise ConnectionError(
            f"rank 0 cannot serve at {host}:{port} ({error}); give --coordinator the name of its own node "
            "and a free port"
        ) from None


def _wait_for_coordinator(host: str, port: int) -> None:
    """Rank 0 may start late, so this warns soon and gives up only later. JAX would wait in silence."""
    start, warned = time.monotonic(), False
    warn_after, give_up_after = cluster.PATIENCE_SECONDS / 3, 2 * cluster.PATIENCE_SECONDS
    while True:
        try:
            return socket.create_connection((host, port), warn_after).close()
        except OSError as error:
            cause = f"cannot reach the coordinator at {host}:{port} ({error})"
        waited = time.monotonic() - start
        if waited >= give_up_after:
            raise ConnectionError(
                f"{cause}; start rank 0 on that host, and check --coordinator and firewalls"
            )
        if waited >= warn_after and not warned:
            logger.warning("This process %s. It will try for %.0f s more.", cause, give_up_after - waited)
            warned = True
        time.sleep(_RETRY_SECONDS)


@contextlib.contextmanager
def _explained() -> Iterator[Callable[[str], None]]:
    """Yields a function that sets the line to print should the connection break from then on."""
    command, lines = [sys.executable, "-c", _WITNESS], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as witness:

        def explain(line: str) -> None:
            lines.append(line)
            print(line, file=witness.stdin, flush=True)

        try:
            yield explain
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if isinstance(error, InputError) or not _BROKEN_CONNECTION.search(str(error)):
                raise
            raise ConnectionError(f"{lines[-1]} ({str(error).splitlines()[0]})") from error
        finally:
            witness.communicate("\n")

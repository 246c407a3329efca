"""The settings under which lattice programs run."""

import contextlib
import contextvars
import functools
import os
from collections.abc import Iterator
from typing import NamedTuple

import psutil

from lqcd_gan import BACKEND_VARIABLE, THREADS_VARIABLE, cgroups
from lqcd_gan.errors import InputError
from lqcd_gan.stencil.vector.native import host_vector_bits

OWN_BACKENDS = {"cpu": "vector", "cuda": "cuda"}  # by platform; every other one gets XLA


class Settings(NamedTuple):
    """How programs run; see `using`. Without a `backend`, the device decides."""

    backend: str | None
    threads: int
    vector_bits: int

    def backend_on(self, platform: str) -> str:
        own = OWN_BACKENDS.get(platform, "xla")
        if self.backend not in (None, "xla", own):
            raise InputError(f"the {self.backend} back end cannot run on {platform}; leave the choice out.")
        return self.backend or own


_chosen: contextvars.ContextVar[Settings | None] = contextvars.ContextVar("stencil", default=None)
_cpu_quota = functools.cache(cgroups.cpu_quota)


def _default_threads() -> int:
    asked = os.environ.get(THREADS_VARIABLE)
    if not asked:
        cores = len(os.sched_getaffinity(0)) if psutil.LINUX else os.cpu_count() or 1
        return max(1, int(min(cores, _cpu_quota())))  # waiting threads spin, and would use up a quota
    if not asked.strip().isdecimal() or int(asked) < 1:
        raise InputError(f"{THREADS_VARIABLE} is {asked!r}; set it to a whole number of at least 1.")
    return int(asked)


def _default_backend() -> str | None:
    asked = os.environ.get(BACKEND_VARIABLE, "").strip().lower() or "auto"
    if asked not in ("auto", "xla"):
        raise InputError(f"{BACKEND_VARIABLE} is {asked!r}; set it to auto or xla.")
    return None if asked == "auto" else asked


def settings() -> Settings:
    """The settings in force."""
    return _chosen.get() or Settings(_default_backend(), _default_threads(), host_vector_bits())


@contextlib.contextmanager
def using(
    backend: str | None = None, threads: int | None = None, vector_bits: int | None = None
) -> Iterator[None]:
    """Changes how the kernels that are called or traced inside the block run.

    Args:
        backend: "vector" (the default on a CPU), "cuda" (on an NVIDIA GPU) or "xla" (elsewhere, or with
            `LQCD_GAN_BACKEND=xla`). Asking for "cuda" skips its self-check.
        threads: threads of the vector back end. The default is `LQCD_GAN_THREADS`, or else the
            cores that this process may use, within its CPU quota. Results do not depend on it.
        vector_bits: 128, 256 or 512. The default is the processor's widest.
    """
    asked = {"backend": backend, "threads": threads, "vector_bits": vector_bits}
    chosen = settings()._replace(**{name: value for name, value in asked.items() if value is not None})  # type: ignore[arg-type]
    if (
        chosen.backend not in (None, "vector", "cuda", "xla")
        or chosen.threads < 1
        or chosen.vector_bits not in (128, 256, 512)
    ):
        raise InputError(
            f"{chosen} needs backend 'vector', 'cuda' or 'xla', threads ≥ 1 and 128, 256 or 512 bits."
        )
    token = _chosen.set(chosen)
    try:
        yield
    finally:
        _chosen.reset(token)

"""Compares the CUDA back end with XLA before its first use. It rests on a call that XLA does not document."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from lqcd_gan.stencil.options import using

_TOLERANCE = 1e-4

logger = logging.getLogger(__name__)
_probes: list[Callable[[], Any]] = []
_verdicts: dict[tuple[Callable[[], Any], str], bool] = {}  # by probe and kind of device
_lock = threading.Lock()


def probe(function: Callable[[], Any]) -> Callable[[], Any]:
    """Adds a small computation to the check. It takes no arguments and returns arrays of order one."""
    _probes.append(function)
    return function


def _fault(probe_fn: Callable[[], Any], device: Any) -> str | None:
    def result_on(backend: str) -> np.ndarray:
        with jax.default_device(device), using(backend):
            return np.concatenate([np.ravel(array) for array in jax.tree.leaves(probe_fn())])

    try:
        difference = abs(result_on("cuda") - result_on("xla")).max()
    except Exception as error:  # whatever the cause, XLA may still work
        return f"failed ({type(error).__name__}: {str(error).partition('\n')[0]:.200})"
    return None if difference < _TOLERANCE else f"differed from XLA by {difference:.2g}"


def _run_new_probes(devices: list[Any]) -> None:
    for device in devices:
        for probe_fn in _probes:
            if (key := (probe_fn, device.device_kind)) not in _verdicts and all(_verdicts.values()):
                _verdicts[key] = False
                if fault := _fault(probe_fn, device):
                    logger.warning(
                        "On %s the CUDA kernels %s, so the slower XLA back end is used.", key[1], fault
                    )
                _verdicts[key] = fault is None


def passes(platform: str) -> bool:
    """Whether every probe agrees on each kind of device that this process has of the platform."""
    try:
        devices = jax.local_devices(backend=platform)
    except RuntimeError:  # compiling for a device that is elsewhere
        return True
    with _lock:
        # We are called in the midst of a compilation. A new thread has none of its traces, meshes or modes.
        checker = threading.Thread(target=_run_new_probes, args=(devices,))
        checker.start()
        checker.join()
        return all(_verdicts.values())

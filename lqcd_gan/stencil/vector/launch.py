"""Calls a compiled kernel from inside `jit`, on XLA's own buffers."""

import ctypes
import mmap
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from lqcd_gan.stencil.vector import threads as helpers
from lqcd_gan.stencil.vector.native import MachineCode

_LIBC = ctypes.CDLL(None)
_WORTH_HUGE_PAGES = 4 * 2**20


class Pass(NamedTuple):
    """One run of a kernel. Threads share the parts between `bounds`, which count its rows."""

    bounds: np.ndarray
    tables: tuple[np.ndarray, ...]


def _ask_for_huge_pages(address: int, size: int) -> None:
    """Touching fresh memory in small pages costs more than a kernel's arithmetic. NumPy does the same."""
    if sys.platform == "linux" and size >= _WORTH_HUGE_PAGES:
        start = address - address % mmap.PAGESIZE
        _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(address + size - start), mmap.MADV_HUGEPAGE)


def call(
    kernel: MachineCode,
    passes: Sequence[Pass],
    threads: int,
    inputs: Sequence[Any],
    result: Any,
    reuse: int | None,
) -> jax.Array:
    """Runs the passes in turn, on the buffers `(*tables, result, *inputs)`.

    The result starts as input number `reuse`, in the same memory unless the caller still needs that.
    """
    tables = [[table.ctypes.data for table in each.tables] for each in passes]

    # XLA keeps this function as long as the executable, and with it the kernel and the passes' tables.
    def run(_context: Any, *buffers: Any) -> None:
        arrays = [np.asarray(buffer) for buffer in buffers]
        data = [array.ctypes.data for array in arrays]
        if reuse is None:
            _ask_for_huge_pages(data[0], arrays[0].nbytes)
        for each, fixed in zip(passes, tables, strict=True):
            addresses = (ctypes.c_void_p * (len(fixed) + len(data)))(*fixed, *data)
            helpers.run(kernel, ctypes.addressof(addresses), each.bounds, threads)

    aliases = {} if reuse is None else {reuse: 0}
    return buffer_callback(run, result, input_output_aliases=aliases, vmap_method="sequential")(*inputs)

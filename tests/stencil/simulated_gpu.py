"""The CUDA back end's own code, run thread by thread on the CPU, so that it is tested without a GPU too."""

import contextlib
import ctypes
import functools
import re
from unittest import mock

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from lqcd_gan import stencil
from lqcd_gan.stencil import options
from lqcd_gan.stencil.cuda import launch
from lqcd_gan.stencil.cuda.kernels import BLOCK_THREADS, NAME
from lqcd_gan.stencil.vector.native import MachineCode


@functools.cache
def on_host(code):
    """The kernel with its block and thread as two more parameters."""
    assert ".entry" in launch.ptx(code)
    code = code.replace(f'ptx_kernel void @"{NAME}"(', f'void @"{NAME}"(i32 %ctaid, i32 %tid, ')
    return MachineCode(re.sub(r'call i32 @"llvm.nvvm.read.ptx.sreg.(\w+).x"\(\)', r"add i32 %\1, 0", code))


def simulated_device(code, blocks, inputs, result, aliases):
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_int32] * 2, *[ctypes.c_void_p] * (len(inputs) + 1))
    kernel = signature(on_host(code).address(NAME))

    def run(_context, output, *buffers):
        addresses = [np.asarray(buffer).ctypes.data for buffer in (*buffers, output)]
        # Backwards, since the natural order hides races that a real GPU would lose.
        for block, thread in reversed(list(np.ndindex(blocks, BLOCK_THREADS))):
            kernel(block, thread, *addresses)

    return buffer_callback(run, result, input_output_aliases=aliases)(*inputs)


@contextlib.contextmanager
def as_gpu(device_fn=simulated_device):
    """Makes the CUDA back end the CPU's own."""
    with mock.patch.dict(options.OWN_BACKENDS, cpu="cuda"), mock.patch.object(launch, "on_device", device_fn):
        yield


def on_cuda(function, *arguments):
    with as_gpu() if jax.default_backend() == "cpu" else contextlib.nullcontext(), stencil.using("cuda"):
        return jax.block_until_ready(function(*arguments))


def _on(backend, function, *arguments):
    with stencil.using(backend, threads=3):
        return jax.block_until_ready(function(*arguments))


BACKENDS = {"own": functools.partial(_on, None), "xla": functools.partial(_on, "xla"), "cuda": on_cuda}

"""Shares a kernel's rows among threads.

A pass takes about a millisecond, and waking a sleeping thread a tenth of that. Helpers therefore wait for
the next pass in machine code, as OpenMP's do, and go to sleep only when none comes.
"""

import contextlib
import ctypes
import functools
import queue
import threading

import numpy as np

from lqcd_gan.stencil.vector.native import MachineCode

# `lead` posts a job on the board. Any thread claims a part by counting %unclaimed down.
_CODE = """
%job = type { ptr, ptr, ptr, i64 }  ; kernel, buffers, bounds, parts
declare i32 @sched_yield()

define void @work(ptr %board, ptr %unclaimed, ptr %unfinished) {
  br label %claim
claim:
  %left = atomicrmw sub ptr %unclaimed, i64 1 seq_cst
  %mine = icmp sgt i64 %left, 0
  br i1 %mine, label %run, label %done
run:
  %job = load %job, ptr %board
  %kernel = extractvalue %job %job, 0
  %buffers = extractvalue %job %job, 1
  %bounds = extractvalue %job %job, 2
  %parts = extractvalue %job %job, 3
  %part = sub i64 %parts, %left
  %start = getelementptr i64, ptr %bounds, i64 %part
  %end = getelementptr i64, ptr %start, i64 1
  %first = load i64, ptr %start
  %last = load i64, ptr %end
  call void %kernel(ptr %buffers, i64 %first, i64 %last)
  atomicrmw sub ptr %unfinished, i64 1 seq_cst
  br label %claim
done:
  ret void
}

define void @lead(ptr %board, ptr %unclaimed, ptr %unfinished, i64 %parts) {
  store atomic i64 %parts, ptr %unfinished seq_cst, align 8
  store atomic i64 %parts, ptr %unclaimed seq_cst, align 8
  call void @work(ptr %board, ptr %unclaimed, ptr %unfinished)
  br label %check
check:
  %left = load atomic i64, ptr %unfinished seq_cst, align 8
  %busy = icmp sgt i64 %left, 0
  br i1 %busy, label %wait, label %done
wait:
  call i32 @sched_yield()
  br label %check
done:
  ret void
}

define void @assist(ptr %board, ptr %unclaimed, ptr %unfinished, i64 %patience) {
  br label %help
help:
  call void @work(ptr %board, ptr %unclaimed, ptr %unfinished)
  br label %check
check:
  %polls = phi i64 [0, %help], [%more, %wait]
  %left = load atomic i64, ptr %unclaimed seq_cst, align 8
  %posted = icmp sgt i64 %left, 0
  br i1 %posted, label %help, label %wait
wait:
  call i32 @sched_yield()
  %more = add i64 %polls, 1
  %patient = icmp slt i64 %more, %patience
  br i1 %patient, label %check, label %done
done:
  ret void
}
"""
_PATIENCE = 3000  # polls, a millisecond or two
_KERNEL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


class ThreadPool:
    """The calling thread and `threads − 1` helpers, which keep the pool and its code alive."""

    def __init__(self, threads: int) -> None:
        self._code, self._lock = MachineCode(_CODE), threading.Lock()
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, ctypes.c_int64)
        self._job = (ctypes.c_int64 * 4)()
        board = self._job, ctypes.pointer(ctypes.c_int64()), ctypes.pointer(ctypes.c_int64())
        self._lead = functools.partial(signature(self._code.address("lead")), *board)
        self._assist = functools.partial(signature(self._code.address("assist")), *board, _PATIENCE)
        self._sleepers: list[queue.SimpleQueue[None]] = []
        # An executor would refuse all work once the interpreter begins to exit.
        with contextlib.suppress(RuntimeError):  # if no thread may start, the caller does all parts
            for _ in range(threads - 1):
                threading.Thread(target=self._help, name="stencil", daemon=True).start()

    def _help(self) -> None:
        alarm: queue.SimpleQueue[None] = queue.SimpleQueue()
        while True:
            self._assist()
            self._sleepers.append(alarm)
            alarm.get()

    def run(self, kernel: MachineCode, buffers: int, bounds: np.ndarray) -> None:
        """Shares out the parts between these bounds."""
        parts = len(bounds) - 1
        with self._lock:
            while self._sleepers:
                self._sleepers.pop().put(None)
            self._job[:] = [kernel.address("kernel"), buffers, bounds.ctypes.data, parts]
            self._lead(parts)


_pool_of = functools.cache(ThreadPool)


def run(kernel: MachineCode, buffers: int, bounds: np.ndarray, threads: int) -> None:
    """Returns when the kernel has done all rows. Callers take turns at a pool; lone threads do not wait."""
    if threads == 1:
        _KERNEL(kernel.address("kernel"))(buffers, bounds[0], bounds[-1])
    else:
        _pool_of(threads).run(kernel, buffers, bounds)

"""What every long job needs to survive: regular saves and a clean stop."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence

SAVE_INTERVAL_SECONDS = 30.0
# Batch systems send the last two before the time limit.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


class Interrupted(Exception):
    """A job saved its work and stopped because a signal asked it to."""

    def __init__(self, signal_number: int):
        name = signal.Signals(signal_number).name
        super().__init__(f"stopped by {name}; the work so far is saved, and the same command resumes it")
        self.signal_number = signal_number


@contextlib.contextmanager
def checkpoints(
    save_fn: Callable[[], None], agree_fn: Callable[[Sequence[int]], list[int]] = list
) -> Iterator[Callable[[], None]]:
    """Saves a job regularly, on any of `STOP_SIGNALS`, and when the block ends without an error.

    A second Ctrl-C stops at once and leaves the last checkpoint in place. Processes that work in step
    give an `agree_fn`, which returns the largest of each value among them, and so save and stop together.

    Example:
        with checkpoints(save) as safe_point:
            for step in steps:
                work(step)
                safe_point()

    Yields:
        The function to call wherever the job's state is fit to be saved. After a signal it saves and
        raises `Interrupted`.
    """
    received: list[int] = []
    last_save = time.monotonic()

    def on_signal(number: int, _frame: object) -> None:
        received.append(number)
        if signal.SIGINT in received[1:]:
            raise KeyboardInterrupt

    def safe_point() -> None:
        nonlocal last_save
        stop, due = agree_fn(
            [max(received, default=0), time.monotonic() - last_save >= SAVE_INTERVAL_SECONDS]
        )
        if stop or due:
            save_fn()
            last_save = time.monotonic()
        if stop:
            raise Interrupted(stop)

    with contextlib.ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for number in STOP_SIGNALS:
                restore.callback(signal.signal, number, signal.signal(number, on_signal))
        try:
            yield safe_point
        except Exception:
            if signal.SIGINT in received[1:]:  # JAX wraps a KeyboardInterrupt that strikes inside a kernel
                raise KeyboardInterrupt from None
            raise
        save_fn()
        if stop := agree_fn([max(received, default=0)])[0]:
            raise Interrupted(stop)

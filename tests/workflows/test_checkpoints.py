import signal
from pathlib import Path

import pytest

from lqcd_gan.errors import InputError
from lqcd_gan.workflows.runtime import checkpoints, resuming


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2])
def test_a_signal_saves_at_the_next_safe_point_and_stops(number):
    done, saved, handler = [], [], signal.getsignal(number)
    job = checkpoints.checkpoints(lambda: saved.append(len(done)))
    with pytest.raises(checkpoints.Interrupted, match=number.name), job as safe_point:
        for step in range(10):
            if step == 3:
                signal.raise_signal(number)
            done.append(step)
            safe_point()
    assert saved == [4]
    assert signal.getsignal(number) is handler


def test_a_second_ctrl_c_stops_at_once():
    with pytest.raises(KeyboardInterrupt), checkpoints.checkpoints(pytest.fail):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)


def test_a_second_ctrl_c_inside_a_kernel_is_still_an_interrupt():
    with pytest.raises(KeyboardInterrupt), checkpoints.checkpoints(pytest.fail):
        signal.raise_signal(signal.SIGINT)
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as error:
            raise RuntimeError("the callback failed") from error


def test_saves_follow_the_clock_and_the_end(monkeypatch):
    now, saved = [0.0], []
    monkeypatch.setattr(checkpoints.time, "monotonic", lambda: now[0])
    with checkpoints.checkpoints(lambda: saved.append(now[0])) as safe_point:
        for _ in range(7):
            now[0] += 10
            safe_point()
    assert saved == [30, 60, 70]


def test_other_flags_are_refused_by_name():
    stored = {"lattice": [8, 4, 4, 4], "beta": 6.0, "step_size": None}
    resuming.require_same_flags(Path("run"), stored, {"lattice": (8, 4, 4, 4), "beta": 6})
    with pytest.raises(
        InputError, match=r"--lattice=8x4x4x4 no --step_size, not --lattice=4x4x4x4 --step_size=0\.1"
    ):
        resuming.require_same_flags(Path("run"), stored, {"lattice": (4,) * 4, "beta": 6, "step_size": 0.1})

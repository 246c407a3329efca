import os
import platform
import subprocess
import sys
import time

import pytest

from lqcd_gan.io import storage

WRITER = """
import sys
from lqcd_gan.io import storage

with storage.atomic_write(sys.argv[1]):
    print("writing", flush=True)
    input()
"""


def write(path):
    with storage.atomic_write(path) as file:
        file.write(b"whole")


def test_the_next_write_removes_a_killed_writers_file_but_not_a_living_ones(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "samples.h5"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        assert writer.stdout.readline() == "writing\n"
        write(tmp_path / "other.txt")
        assert len(list(tmp_path.glob(".*.partial"))) == 1
        writer.kill()
    write(tmp_path / "other.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["other.txt"]


@pytest.mark.parametrize(
    ("name", "idle_seconds", "stays"),
    [("samples.h5", 5, True), ("samples.h5", 100, False), ("other", 3600, True), ("other", 10**5, False)],
)
def test_another_nodes_file_is_removed_once_it_lies_idle(tmp_path, monkeypatch, name, idle_seconds, stays):
    unfinished = storage.atomic_write(tmp_path / "samples.h5")
    with monkeypatch.context() as patch:
        patch.setattr(platform, "node", lambda: "another-node")
        unfinished.__enter__()
    (partial,) = tmp_path.iterdir()
    os.utime(partial, (time.time() - idle_seconds,) * 2)
    write(tmp_path / name)
    assert partial.exists() == stays


def test_a_file_with_a_random_name_from_an_earlier_version_is_removed(tmp_path):
    partial = tmp_path / f".{'f' * 32}.partial"
    partial.touch()
    os.utime(partial, (0, 0))
    write(tmp_path / "samples.h5")
    assert not partial.exists()

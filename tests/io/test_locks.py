"""Writers on file systems whose `flock` fails, as Lustre's and NFS's can."""

import errno
import fcntl
import os
import subprocess
import sys
import time

import pytest

from lqcd_gan import cli, io
from lqcd_gan.errors import InputError
from lqcd_gan.io import storage

SHORT_LEASE = 2.0
WRITER = f"""
import contextlib, fcntl, pathlib, socket, sys

def flock(*_):
    raise OSError(524, "Unknown error 524")

fcntl.flock = flock
if sys.argv[2] == "another node":
    socket.gethostname = lambda: "another-node"
from lqcd_gan.io import locks, storage

locks.LEASE_SECONDS = {SHORT_LEASE}
folder = pathlib.Path(sys.argv[1])
with storage.writer_lock(folder, "run.h5"), contextlib.ExitStack() as chains:
    (folder / "run.h5").touch()
    for number in range(8):
        chains.enter_context(storage.exclusive(folder / f"chain-{{number}}"))
    print("holding", flush=True)
    input()
"""


def break_flock(monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr("lqcd_gan.io.locks.LEASE_SECONDS", SHORT_LEASE)


def write(folder):
    with storage.writer_lock(folder, "run.h5"), storage.atomic_write(folder / "run.h5") as file:
        file.write(b"mine")


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS, 524])
def test_a_writer_starts_and_keeps_out_a_second(tmp_path, monkeypatch, short_lease, number):
    break_flock(monkeypatch, number)
    with storage.writer_lock(tmp_path, "run.h5"), pytest.raises(InputError, match="another process"):
        write(tmp_path)
    write(tmp_path)


def test_a_lock_that_holds_within_one_node_only_is_not_relied_on(tmp_path, monkeypatch, short_lease):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with storage.writer_lock(tmp_path, "run.h5"), pytest.raises(InputError, match="another process"):
        write(tmp_path)


@pytest.mark.parametrize("where", ["this node", "another node"])
def test_a_living_writer_is_respected_and_a_killed_one_replaced(tmp_path, monkeypatch, short_lease, where):
    break_flock(monkeypatch, errno.ENOLCK)
    command = [sys.executable, "-c", WRITER, tmp_path, where]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        assert writer.stdout.readline() == "holding\n"
        with pytest.raises(InputError, match="another process"):
            write(tmp_path)
        writer.kill()
    start = time.monotonic()
    write(tmp_path)
    assert where == "this node" or time.monotonic() - start >= SHORT_LEASE
    assert not list(tmp_path.rglob(".lease"))


def test_a_writer_whose_lease_was_taken_over_replaces_nothing(tmp_path):
    with storage.writer_lock(tmp_path, "run.h5"):
        (tmp_path / "run.h5").write_bytes(b"theirs")
        (tmp_path / ".lease").unlink()
        with pytest.raises(InputError, match="lost its lock"), storage.atomic_write(tmp_path / "run.h5"):
            pass
    assert (tmp_path / "run.h5").read_bytes() == b"theirs"


def test_a_run_starts_and_is_extended(tmp_path, monkeypatch):
    break_flock(monkeypatch, errno.ENOLCK)
    flags = "--lattice=4x4x4x4 --beta=5.8 --sweeps=2 --thermalization=1 --flow_time=0.5 --save=none"
    for configs in (2, 3):
        assert cli.main(["generate", *flags.split(), f"--configs={configs}", f"--out={tmp_path}"]) == 0
    assert len(io.read_run(tmp_path)) == 3

"""Jobs of two real processes, over loopback."""

import contextlib
import json
import logging
import os
import pathlib
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from lqcd_gan import cli, io
from lqcd_gan.workflows.runtime import cluster

ROOT = pathlib.Path(__file__).parents[2]
FLAGS = "--lattice=8x2x2x4 --beta=5.5 --sweeps=2 --overrelax=1 --thermalization=1 --flow_time=0.2"
GENERATE = ["generate", *FLAGS.split(), "--precision=double", "--save=densities,links"]
SETTLING = ["--chains=3", "--configs=5", "--thermalization=16"]
SCRIPT = """
import sys
from lqcd_gan import cli
from lqcd_gan.workflows.runtime import checkpoints
from lqcd_gan.workflows.runtime import cluster
checkpoints.SAVE_INTERVAL_SECONDS, cluster.PATIENCE_SECONDS = 0.2, 10
sys.exit(cli.main())
"""
ON_CPU = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "1", "LQCD_GAN_THREADS": "1"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def job(words, second=(), **variables):
    common = [*map(str, words), f"--coordinator=127.0.0.1:{free_port()}", "--processes=2"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", SCRIPT, *common, f"--rank={rank}", *more],
            env=ON_CPU | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank, more in enumerate(((), second))
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def run_job(words, second=(), status=0, **variables):
    with job(words, second, **variables) as processes:
        printed = [process.communicate(timeout=300) for process in processes]
        assert [process.returncode for process in processes] == [status] * 2, "\n".join(map("".join, printed))
    return printed


def run_alone(words):
    subprocess.run([sys.executable, "-c", SCRIPT, *map(str, words)], env=ON_CPU, check=True)


def assert_as_alone(out, scratch):
    run = io.read_run(out)
    run_alone([*GENERATE, f"--chains={run.flags['chains']}", f"--configs={len(run)}", f"--out={scratch}"])
    alone = io.read_run(scratch)
    np.testing.assert_array_equal([run.chain, run.number], [alone.chain, alone.number])
    np.testing.assert_allclose(run.energy, alone.energy, rtol=0, atol=1e-12)
    np.testing.assert_allclose(run.densities(), alone.densities(), rtol=0, atol=1e-13)
    np.testing.assert_allclose(
        *(io.read_gauge(each.links_file(-1)) for each in (run, alone)), rtol=0, atol=1e-12
    )


def wait_for_measurements(out, processes, chains):
    while not (io.is_run(out) and len(set(io.read_run(out).chain)) == chains):
        assert all(process.poll() is None for process in processes)
        time.sleep(0.1)


@pytest.mark.parametrize(("split", "chains"), [(1, 2), (2, 1)])
def test_two_processes_share_the_chains_or_one_lattice(tmp_path, split, chains):
    first, second = run_job(
        [*GENERATE, "--configs=5", f"--split={split}", "--json", f"--out={tmp_path / 'run'}"]
    )
    assert (json.loads(first[0])["flags"]["chains"], second[0]) == (chains, "")
    assert_as_alone(tmp_path / "run", tmp_path / "alone")


@pytest.mark.parametrize(("split", "victim"), [(1, 0), (1, 1), (2, 1)])
def test_when_one_dies_the_job_stops_and_resumes_without_loss(tmp_path, split, victim):
    out = tmp_path / "run"
    with job([*GENERATE, "--configs=1e6", f"--split={split}", f"--out={out}"]) as processes:
        wait_for_measurements(out, processes, 2 // split)
        saved = len(io.read_run(out))
        processes[victim].kill()
        complaint = processes[1 - victim].communicate(timeout=120)[1]
        assert processes[1 - victim].returncode != 0
    assert "lqcd-gan: a process of the job has died" in complaint
    assert "Traceback" not in complaint
    longest = np.bincount(io.read_run(out).chain).max()
    assert len(io.read_run(out)) >= saved
    run_alone([*GENERATE, f"--configs={2 // split * (longest + 1)}", f"--out={out}"])
    assert_as_alone(out, tmp_path / "alone")


def test_a_signal_to_one_part_of_a_lattice_saves_and_stops_both(tmp_path):
    with job([*GENERATE, "--configs=1e6", "--split=2", f"--out={tmp_path}"]) as processes:
        wait_for_measurements(tmp_path, processes, 1)
        processes[1].terminate()
        for process in processes:
            assert "the work so far is saved" in process.communicate(timeout=60)[1]
            assert process.returncode == 128 + signal.SIGTERM


def test_mistakes_stop_both_with_one_line(tmp_path):
    for _, complaint in run_job([*GENERATE, f"--out={tmp_path}"], ["--seed=1"], status=2):
        assert "different flags" in complaint.splitlines()[-1]
    (tmp_path / "thesis.tex").touch()
    for _, complaint in run_job([*GENERATE, f"--out={tmp_path}"], status=2):
        assert "holds other files" in complaint.splitlines()[-1]


def test_a_web_proxy_is_not_asked_for_the_coordinator(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as proxy:  # which never answers
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        variables = {"http_proxy": address, "https_proxy": address, "no_proxy": "", "no_grpc_proxy": ""}
        printed = run_job([*GENERATE, "--split=3", f"--out={tmp_path}"], status=2, **variables)
    assert all("does not divide" in complaint for _, complaint in printed)  # found after joining


def test_a_coordinator_that_is_not_there_is_named_soon(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.6)
    monkeypatch.setattr(logging.getLogger("lqcd_gan"), "setLevel", lambda _: None)
    address = f"127.0.0.1:{free_port()}"
    assert (
        cli.main([*GENERATE, f"--out={tmp_path}", f"--coordinator={address}", "--processes=2", "--rank=1"])
        == 1
    )
    warning, failure = capsys.readouterr().err.splitlines()
    assert f"cannot reach the coordinator at {address}" in warning
    assert "start rank 0" in failure


def test_a_rank_that_never_starts_is_named(tmp_path):
    impatient = "import jax, functools; d = jax.distributed\n"
    impatient += "d.initialize = functools.partial(d.initialize, initialization_timeout=2)"
    flags = f"--out={tmp_path} --coordinator=127.0.0.1:{free_port()} --processes=2 --rank=0"
    command = [sys.executable, "-c", impatient + SCRIPT, *GENERATE, *flags.split()]
    result = subprocess.run(command, env=ON_CPU, capture_output=True, text=True, timeout=120)
    assert result.returncode != 0
    assert "not all processes have joined" in result.stderr.splitlines()[-1]


def test_a_port_that_is_taken_is_named(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as other:
        flags = f"--coordinator=127.0.0.1:{other.getsockname()[1]} --processes=2 --rank=0"
        assert cli.main([*GENERATE, f"--out={tmp_path}", *flags.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "a free port" in line


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    """A run of one process whose chains were judged together, and which has kept its links."""
    out = tmp_path_factory.mktemp("settled")
    run_alone([*GENERATE, *SETTLING, f"--out={out}"])
    return io.read_run(out)


def test_two_processes_reach_the_verdict_of_one_on_the_charge(settled, tmp_path):
    run_job([*GENERATE, *SETTLING, f"--out={tmp_path}"])
    run = io.read_run(tmp_path)
    assert min(run.number) > 16
    np.testing.assert_array_equal([run.number, run.plaquette], [settled.number, settled.plaquette])


@pytest.mark.parametrize("split", [1, 2])
def test_two_processes_measure_files_as_one_does(settled, tmp_path, split):
    files = [tmp_path / f"cfg.{row}" for row in range(5)]
    for row, file in enumerate(files):
        file.write_bytes(settled.links_file(row).read_bytes())
    intact = files[1].read_bytes()
    files[1].write_bytes(intact[:9000] + bytes([intact[9000] ^ 1]) + intact[9001:])
    out = tmp_path / "run"
    flags = f"--flow_time=0.2 --precision=double --save=densities,links --split={split} --json --out={out}"
    with job(["measure", *files, *flags.split()]) as processes:
        printed = [process.communicate(timeout=300) for process in processes]
        assert [process.returncode for process in processes] == [1, 0], printed
    (failure,) = json.loads(printed[0][0])["failures"]
    assert "cfg.1" in failure
    run, sound = io.read_run(out), [0, 2, 3, 4]
    assert run.number.tolist() == sound
    np.testing.assert_allclose(run.densities(), settled.densities(sound), rtol=0, atol=1e-13)
    np.testing.assert_allclose(run.polyakov(), settled.polyakov(sound), rtol=0, atol=1e-13)
    np.testing.assert_allclose(io.read_gauge(run.links_file(2)), io.read_gauge(files[3]), rtol=0, atol=1e-13)


def test_two_processes_make_one_study(tmp_path):
    words = ["study", *FLAGS.split(), "--lattice=4x4x4x4", "--beta=4", "--flow_time=1", "--configs=60"]
    first, second = run_job([*words, "--steps=3", "--count=50", "--save=none", "--json", f"--out={tmp_path}"])
    result = json.loads(first[0])
    assert (result["n"], result["chains"], second[0]) == (60, 2, "")
    assert io.read_model(result["model"]).info.steps == 3
    assert pathlib.Path(result["report"]).is_file()


def test_training_on_two_processes_equals_that_on_one(tmp_path):
    words = ["train", ROOT / "examples/charges.txt", "--training_configs=300", "--steps=3"]
    with job([*words, f"--out={tmp_path / 'two'}"]) as processes:
        printed = [process.communicate(timeout=300) for process in processes]
        assert processes[1].returncode == 0, printed
    assert "3 steps" in printed[0][0], printed
    subprocess.run(
        [sys.executable, "-c", SCRIPT, *words, f"--out={tmp_path / 'one'}"], env=ON_CPU, check=False
    )
    two, one = (io.read_model(tmp_path / name) for name in ("two", "one"))
    np.testing.assert_allclose(two.losses, one.losses, rtol=1e-4)


def test_the_slurm_script_starts_each_task_with_its_rank(tmp_path):
    stand_ins = {
        "scontrol": "echo node7; echo node8",
        "srun": 'shift; for SLURM_PROCID in 0 1; do export SLURM_PROCID; "$@"; done',
        "lqcd-gan": 'echo "$@"',
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "123456", "SLURM_NTASKS": "2"}
    lines = subprocess.check_output(
        ["bash", ROOT / "examples/generate.slurm", "--seed=4"], env=slurm, text=True
    )
    for rank, line in zip("01", lines.splitlines(), strict=True):
        assert line.startswith(f"generate --coordinator=node7:23456 --processes=2 --rank={rank} ")
        assert line.endswith("--seed=4")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--rank=0", "go together"),
        ("--coordinator=127.0.0.1:1 --processes=2 --rank=2", "ranks run from 0 to 1"),
        ("--coordinator=node1", "HOST:PORT"),
    ],
)
def test_wrong_flags_are_named(tmp_path, capsys, flags, cause):
    assert cli.main([*GENERATE, f"--out={tmp_path}", *flags.split()]) == 2
    assert cause in capsys.readouterr().err

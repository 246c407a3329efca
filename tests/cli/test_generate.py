import errno
import functools
import itertools
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from lqcd_gan import cgroups, cli, gauge, io, stats
from lqcd_gan.io import storage
from lqcd_gan.workflows.runtime import checkpoints
from lqcd_gan.workflows.simulation import defaults, measurement, resources

FLAGS = "--lattice=4x4x4x4 --beta=5.5 --chains=2 --sweeps=3 --overrelax=1 --thermalization=1 --flow_time=0.5"


def command(out, configs, *more):
    return ["generate", *FLAGS.split(), f"--out={out}", f"--configs={configs}", *more]


def generate(out, configs, *more):
    assert cli.main(command(out, configs, *more)) == 0
    return io.read_run(out)


def assert_identical(run, other):
    for name in ("chain", "number", "plaquette", "energy", "charge"):
        np.testing.assert_array_equal(getattr(run, name), getattr(other, name))
    np.testing.assert_array_equal(run.densities(), other.densities())
    np.testing.assert_equal(run.thermalization, other.thermalization)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A run that nothing disturbed."""
    return generate(tmp_path_factory.mktemp("whole"), 5)


def test_a_run_records_what_it_is(whole):
    assert (whole.lattice, whole.beta, whole.seed, whole.precision) == ((4, 4, 4, 4), 5.5, 0, "single")
    assert whole.flags["overrelax"] == 1
    assert "jax" in whole.versions
    assert whole.chain.tolist() == [0, 0, 0, 1, 1]
    assert whole.number.tolist() == [4, 7, 10, 4, 7]
    np.testing.assert_allclose(whole.flow_times, np.linspace(0, 0.5, 21))
    np.testing.assert_allclose(whole.densities().sum((1, 2, 3, 4)), whole.charge[:, -1], atol=1e-5)


def test_chains_and_seeds_have_their_own_random_numbers(whole, tmp_path):
    other_seed = generate(tmp_path / "seed", 5, "--seed=1")
    assert len({*whole.plaquette, *other_seed.plaquette}) == 10
    alone = generate(tmp_path / "alone", 3, "--chains=1")
    np.testing.assert_array_equal(alone.charge, whole.charge[:3])


def test_the_default_protocol_thermalises_to_the_known_plaquette(tmp_path, capsys):
    words = f"generate --lattice=4x4x4x4 --beta=2 --configs=150 --flow_time=0 --json --out={tmp_path}"
    assert cli.main(words.split()) == 0
    assert json.loads(capsys.readouterr().out)["warnings"] == []
    run = io.read_run(tmp_path)
    (record,) = run.thermalization
    assert abs(record.hot[0]) < 0.03
    assert record.cold[0] == pytest.approx(1)
    plaquette = stats.gamma_method(run.plaquette).mean
    # Bonati's yang-mills on 10×4×6×8; at this coupling the volume does not matter.
    assert abs(plaquette.value - 0.12883) < 3 * plaquette.error < 0.002


def test_a_chain_that_fails_its_check_goes_on_and_then_says_so(tmp_path, monkeypatch, capsys):
    def passes_from_sweep_40(histories):
        return None if len(histories[0]) > 40 else stats.Notice("not_thermalised", "It drifts.")

    monkeypatch.setattr(stats, "check_thermalization", passes_from_sweep_40)
    run = generate(tmp_path / "enough", 2, "--thermalization=20")
    assert (run.number[0], run.thermalization[0].problem) == (40, "")
    assert "It drifts" not in capsys.readouterr().err
    run = generate(tmp_path / "short", 2, "--thermalization=5")
    assert (run.number[0], run.thermalization[0].problem) == (20, "It drifts.")
    assert "Warning: Chain 0: It drifts." in capsys.readouterr().err


def test_no_thermalisation_is_allowed_and_flagged(tmp_path):
    run = generate(tmp_path, 2, "--thermalization=0")
    assert run.number.tolist() == [0, 0]
    assert all(record.problem for record in run.thermalization)


def test_saved_links_and_loops_belong_to_their_row_and_take_the_size_announced(tmp_path):
    run = generate(tmp_path, 3, "--save=links,loops,densities")
    links = io.read_gauge(run.links_file(2))
    assert gauge.plaquette(links) == run.plaquette[2]
    loops = gauge.wilson_loops(links, run.loop_separations, run.loop_max_time, run.smearing_levels)
    np.testing.assert_array_equal(run.loops([2])[0], loops)
    on_disk = sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())
    assert resources.disk_needed(run, 3, chains=2) == pytest.approx(on_disk, rel=0.15)


def test_every_run_keeps_the_polyakov_loop_in_few_files(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SAVE_INTERVAL_SECONDS", 0)
    for configs in (3, 5):
        run = generate(tmp_path, configs, "--save=links")
    for row, loop in enumerate(run.polyakov()):
        in_time = functools.reduce(np.matmul, io.read_gauge(run.links_file(row))[0])
        assert loop == pytest.approx(np.trace(in_time, axis1=-2, axis2=-1).mean() / 3, abs=1e-6)
    np.testing.assert_array_equal(run.polyakov(), whole.polyakov())
    assert len(list(tmp_path.glob("chain-0000/fields-*"))) == 1


def test_extending_equals_running_at_once_and_fewer_configs_lose_nothing(whole, tmp_path):
    for configs in (2, 3, 5, 5, 2):
        run = generate(tmp_path, configs)
    assert_identical(run, whole)


def test_a_lost_checkpoint_is_rebuilt(whole, tmp_path):
    generate(tmp_path, 3)
    (tmp_path / "chain-0000" / "checkpoint.h5").unlink()
    assert_identical(generate(tmp_path, 5), whole)


def test_a_run_keeps_its_defaults_when_they_are_tuned(tmp_path, monkeypatch):
    words = [word for word in command(tmp_path, 2) if not word.startswith("--sweeps")]
    assert cli.main(words) == 0
    began_with = defaults.sweeps(5.5)
    monkeypatch.setattr(defaults, "_SWEEPS", 1000)
    assert cli.main([*words, "--configs=3"]) == 0
    assert np.diff(io.read_run(tmp_path).number)[0] == began_with


@pytest.mark.parametrize(
    "flag",
    [
        "--beta=5.6",
        "--lattice=6x4x4x4",
        "--seed=1",
        "--hits=2",
        "--flow_time=1.0",
        "--step_size=0.01",
        "--save=none",
    ],
)
def test_other_physics_is_refused_naming_the_flag(whole, flag, capsys):
    assert cli.main(command(whole.path, 9, flag)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"not {flag};" in line
    assert_identical(io.read_run(whole.path), whole)


def test_a_second_writer_is_refused_and_a_reader_is_not(whole, capsys):
    with storage.writer_lock(whole.path, "run.h5"):
        assert cli.main(command(whole.path, 9)) == 2
        assert len(io.read_run(whole.path)) == 5
    assert "another process is writing" in capsys.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2])
def test_a_signal_saves_every_finished_measurement(whole, tmp_path, monkeypatch, number):
    store = measurement.store

    def signal_then_measure(*arguments, **labels):
        if labels["number"] == 7:
            signal.raise_signal(number)
        store(*arguments, **labels)

    with monkeypatch.context() as patch:
        patch.setattr(measurement, "store", signal_then_measure)
        assert cli.main(command(tmp_path, 5)) == 128 + number
    assert len(io.read_run(tmp_path)) == 2
    assert_identical(generate(tmp_path, 5), whole)


def test_a_disk_that_fills_at_any_write_loses_nothing(whole, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(checkpoints, "SAVE_INTERVAL_SECONDS", 0)
    for room in itertools.count():
        writes = itertools.count()

        def fsync(_descriptor, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, "full")

        out = tmp_path / str(room)
        monkeypatch.setattr(os, "fsync", fsync)
        if cli.main(command(out, 2, "--chains=1")) == 0:
            break
        assert capsys.readouterr().err.endswith("No space left on device\n")
        monkeypatch.setattr(os, "fsync", lambda _descriptor: None)
        np.testing.assert_array_equal(generate(out, 3, "--chains=1").densities(), whole.densities(slice(3)))
    assert room > 20


def test_sigkill_at_random_moments_loses_nothing(tmp_path):
    script = (
        "import sys; from lqcd_gan import cli; from lqcd_gan.workflows.runtime import checkpoints\n"
        "checkpoints.SAVE_INTERVAL_SECONDS = 0; cli.main(sys.argv[1:])"
    )
    out, random, seen = tmp_path / "killed", np.random.default_rng(0), 0
    for _ in range(2):
        with subprocess.Popen([sys.executable, "-c", script, *command(out, 10**6, "--chains=1")]) as process:
            try:
                target = seen + random.integers(1, 6)
                while seen < target:  # this is also a reader beside a live writer
                    assert process.poll() is None
                    time.sleep(0.05)
                    seen = len(io.read_run(out)) if io.is_run(out) else 0
                time.sleep(random.uniform(0, 0.05))
            finally:
                process.kill()
        assert len(io.read_run(out).densities()) >= seen
    configs = len(io.read_run(out)) + 2
    assert_identical(
        generate(out, configs, "--chains=1"), generate(tmp_path / "whole", configs, "--chains=1")
    )
    assert not list(out.rglob("*.partial"))


def test_a_batch_systems_memory_limit_counts(tmp_path, monkeypatch, capsys):
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "job" / "memory.max").write_text("1000000\n")
    (tmp_path / "job" / "step" / "memory.max").write_text("max\n")
    (tmp_path / "own").write_text("0::/job/step\n")
    monkeypatch.setattr(cgroups, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cgroups, "_OWN_CGROUPS", tmp_path / "own")
    assert cli.main(command(tmp_path / "run", 2)) == 2
    assert "1.0 MB is available" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flow_time", "step", "count"), [(6, 0.01, 21), (1, 0.0625, 17), (0.07, 0.01, 8), (1, 0.15, 8)]
)
def test_recording_a_fixed_step_flow_leaves_its_steps_alone(flow_time, step, count):
    times = measurement.flow_times(flow_time, step, 20)
    assert (len(times), times[0], times[-1]) == (count, 0, flow_time)
    np.testing.assert_allclose(times[:-1] / step, np.round(times[:-1] / step))

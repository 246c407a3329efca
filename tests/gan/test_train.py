import dataclasses
import errno
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

from lqcd_gan import cli, gan, io, stats
from lqcd_gan.io.storage import writer_lock
from lqcd_gan.workflows.analysis.loading import load_charges
from lqcd_gan.workflows.generators import training as training_workflow
from lqcd_gan.workflows.runtime import checkpoints
from tests.gan.tiny import synthetic_charges

# The command line, with the narrow recipe and a checkpoint at every step, so that kills land in writes.
EAGER_SAVER = """
import sys
from lqcd_gan import cli, gan
from lqcd_gan.workflows.runtime import checkpoints
from tests.gan.tiny import tiny_recipe
gan.RECIPES["paper"] = tiny_recipe
checkpoints.SAVE_INTERVAL_SECONDS = 0
sys.exit(cli.main())
"""


def train(table, out, steps, *flags):
    return cli.main(["train", str(table), f"--out={out}", f"--steps={steps}", "--recipe=paper", *flags])


def steps_saved(out):
    checkpoint = out / "checkpoint.h5"
    return io.read_model(checkpoint).info.steps if checkpoint.exists() else 0


def assert_same_as_uninterrupted(table, out, steps):
    straight = out.with_name("straight")
    assert train(table, out, steps) == train(table, straight, steps) == 0
    assert sorted(path.name for path in out.glob("*.*") if path.name != ".lock") == [
        "checkpoint.h5",
        "model.h5",
    ]
    for name in ("checkpoint.h5", "model.h5"):
        found, expected = io.read_model(out / name), io.read_model(straight / name)
        assert found.info == expected.info and found.losses.shape == (steps, 2)
        np.testing.assert_equal((found.losses, found.arrays), (expected.losses, expected.arrays))


def at_step(monkeypatch, number, action_fn):
    """Passes the state after step `number` through `action_fn`, once."""
    step_fn, calls = gan.train_steps, []
    monkeypatch.setattr(training_workflow, "CALL_SECONDS", 0)

    def watched(*arguments):
        state, losses = step_fn(*arguments)
        calls.append(None)
        return action_fn(state) or state if len(calls) == number else state, losses

    monkeypatch.setattr(gan, "train_steps", watched)


def test_the_model_records_its_training_set_and_settings(table, tmp_path, capsys):
    flags = ["--seed=7", "--beta=6", "--lattice=24x12x12x12", "--spacing_fm=0.093", "--json"]
    assert train(table, tmp_path / "model", 5, *flags) == 0
    printed, info = json.loads(capsys.readouterr().out), io.read_model(tmp_path / "model").info
    charge, training = np.loadtxt(table), info.training
    assert (training.size, training.lattice, training.beta, training.spacing_fm) == (
        77,
        (24, 12, 12, 12),
        6,
        0.093,
    )
    assert training.q2 == pytest.approx(np.mean(charge**2))
    assert info.flags == {"target": "charge", "recipe": "paper", "seed": 7}
    assert info.transform["scale"] == pytest.approx(1.5 * np.abs(charge).max())
    assert info.versions["jax"] == jax.__version__
    assert printed["training_q2"] == {"value": training.q2, "error": training.q2_error}
    assert printed["bias"]["value"] == pytest.approx(info.generator.q2 - training.q2)
    assert not printed["passed"] and "failed its checks" in printed["warnings"][0]["message"]  # in five steps


def test_the_scale_and_its_error_survive_training_and_sampling(table, tmp_path):
    assert train(table, tmp_path / "model", 1, "--spacing_fm=0.093", "--spacing_error_fm=0.003") == 0
    assert cli.main(["sample", str(tmp_path / "model"), f"--out={tmp_path / 'q.txt'}"]) == 0
    assert load_charges(tmp_path / "q.txt").scale.spacing_fm == stats.Estimate(0.093, 0.003)


def test_the_recorded_error_includes_autocorrelation(table, tmp_path):
    charge = np.repeat(synthetic_charges(20), 4)
    np.savetxt(table, charge)
    assert train(table, tmp_path / "model", 1) == 0
    training = io.read_model(tmp_path / "model").info.training
    assert training.q2_error == pytest.approx(stats.gamma_method(charge**2).mean.error)
    assert training.q2_error > 1.3 * np.std(charge**2) / np.sqrt(80) and training.tau_int_q2 > 1
    assert training.warnings  # 80 values cannot pin such an autocorrelation down


def test_the_measured_generator_is_the_one_that_sample_draws_from(table, tmp_path):
    assert train(table, tmp_path / "model", 5) == 0
    assert cli.main(["sample", str(tmp_path / "model"), "--count=120000", f"--out={tmp_path / 'q.h5'}"]) == 0
    charge, provenance = io.read_samples(tmp_path / "q.h5")
    check, row_q2 = provenance.generator, np.mean(charge.reshape(1000, 120) ** 2, axis=1)
    assert check.row_length == 3 * 40
    assert abs(row_q2.mean() - check.q2) < 4 * np.hypot(check.q2_error, row_q2.std() / np.sqrt(1000))
    error_of_variance = np.std((row_q2 - row_q2.mean()) ** 2) / np.sqrt(1000)
    assert abs(row_q2.var() - check.row_scatter**2) < 4 * np.sqrt(2) * error_of_variance


def test_more_steps_extend_and_the_same_steps_change_nothing(table, tmp_path):
    out = tmp_path / "model"
    assert train(table, out, 4) == 0
    written = {path: path.stat().st_ino for path in out.glob("*.h5")}
    assert train(table, out, 4) == 0
    assert written == {path: path.stat().st_ino for path in out.glob("*.h5")}
    assert_same_as_uninterrupted(table, out, 9)


def test_the_result_depends_on_the_seed_and_not_on_the_callers_x64_mode(table, tmp_path):
    with jax.enable_x64():
        assert train(table, tmp_path / "model", 3) == 0
    assert_same_as_uninterrupted(table, tmp_path / "model", 3)
    assert train(table, tmp_path / "other", 3, "--seed=1") == 0
    assert not np.array_equal(*(io.read_model(tmp_path / name).losses for name in ("model", "other")))


@pytest.mark.parametrize(
    "flag",
    ["--seed=1", "--beta=6.1", "--lattice=8x8x8x8", "--spacing_fm=0.1", "--steps=1", "--recipe=default"],
)
def test_resuming_with_other_settings_is_refused_by_name(table, tmp_path, refusal, flag):
    out = tmp_path / "model"
    assert train(table, out, 2) == 0
    assert flag in refusal("train", table, f"--out={out}", "--recipe=paper", "--steps=3", flag)
    assert steps_saved(out) == 2


def test_resuming_on_other_data_is_refused(table, tmp_path, refusal):
    assert train(table, tmp_path / "model", 2) == 0
    np.savetxt(table, synthetic_charges(77, seed=1))
    assert "other charges" in refusal("train", table, f"--out={tmp_path / 'model'}")


@pytest.mark.parametrize(
    ("charge", "cause"),
    [(synthetic_charges(39), "39 charges, and training needs at least 40"), (np.zeros(100), "frozen")],
)
def test_unfit_data_is_refused_before_anything_is_written(table, tmp_path, refusal, charge, cause):
    np.savetxt(table, charge)
    assert cause in refusal("train", table, f"--out={tmp_path / 'model'}")
    assert not (tmp_path / "model").exists()


def test_generated_charges_cannot_be_laundered_by_training_on_them(tmp_path, refusal):
    samples = Path(__file__).parent / "stored" / "v1" / "samples.txt"
    assert "not measurements" in refusal("train", samples, f"--out={tmp_path / 'model'}")


def test_a_second_writer_and_a_foreign_folder_are_refused(table, tmp_path, refusal):
    with writer_lock(tmp_path / "model", "checkpoint.h5"):
        assert "another process" in refusal("train", table, f"--out={tmp_path / 'model'}")
    assert "other files" in refusal("train", table, f"--out={tmp_path}")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_stops(table, tmp_path, monkeypatch, refusal, number):
    out = tmp_path / "model"
    at_step(monkeypatch, 3, lambda state: signal.raise_signal(number))
    assert train(table, out, 8) == 128 + number
    assert steps_saved(out) == 3
    assert "has not finished" in refusal("sample", out, f"--out={tmp_path / 'q.txt'}")
    assert_same_as_uninterrupted(table, out, 8)


@pytest.mark.parametrize("good_writes", [0, 3, 6])  # the last leaves all but model.h5 written
def test_a_full_disk_loses_no_checkpoint(table, tmp_path, monkeypatch, refusal, good_writes):
    out, writes = tmp_path / "model", []

    def fsync(descriptor):
        if Path(f"/dev/fd/{descriptor}").is_file():
            writes.append(descriptor)
            if len(writes) > good_writes:
                os.ftruncate(descriptor, 1000)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "SAVE_INTERVAL_SECONDS", 0)
        patch.setattr(training_workflow, "CALL_SECONDS", 0)
        patch.setattr(os, "fsync", fsync)
        assert "No space left" in refusal("train", table, f"--out={out}", "--recipe=paper", "--steps=5")
    assert steps_saved(out) == min(good_writes, 5) and not (out / "model.h5").exists()
    assert_same_as_uninterrupted(table, out, 5)


def test_kills_at_random_moments_change_nothing(table, tmp_path):
    out, rng = tmp_path / "model", random.Random(0)
    command = [
        sys.executable,
        "-c",
        EAGER_SAVER,
        "train",
        table,
        f"--out={out}",
        "--recipe=paper",
        "--steps=1000000",
    ]
    environment = {**os.environ, "JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache")}
    for _ in range(3):
        saved = steps_saved(out)
        with subprocess.Popen(command, cwd=Path(__file__).parents[2], env=environment) as process:
            try:
                while steps_saved(out) == saved:
                    assert process.poll() is None
                    time.sleep(0.1)
                time.sleep(rng.uniform(0, 0.2))
            finally:
                process.kill()
        assert steps_saved(out) > saved
    assert_same_as_uninterrupted(table, out, steps_saved(out) + 3)


def with_output_kernel(state, change_fn):
    params = state.generator.params
    params = {**params, "up_2": {"kernel": change_fn(params["up_2"]["kernel"])}}
    return state._replace(generator=state.generator._replace(params=params))


@pytest.mark.parametrize(
    ("step", "factor", "symptom"),
    [
        (2, np.nan, "a loss is not finite"),
        (4, np.nan, "weights are not finite"),
        (4, 1e6, "ends of its range"),
    ],
)
def test_diverged_training_fails_and_leaves_no_model(
    table, tmp_path, monkeypatch, refusal, step, factor, symptom
):
    at_step(monkeypatch, step, lambda state: with_output_kernel(state, lambda kernel: kernel * factor))
    message = refusal("train", table, f"--out={tmp_path / 'model'}", "--recipe=paper", "--steps=4")
    assert "training failed" in message and symptom in message
    assert not (tmp_path / "model" / "model.h5").exists()


def test_a_run_resumes_with_its_own_recipe_when_the_defaults_have_changed(table, tmp_path, monkeypatch):
    assert train(table, tmp_path / "model", 2) == 0
    recipe_fn = gan.RECIPES["paper"]
    with monkeypatch.context() as patch:
        patch.setitem(gan.RECIPES, "paper", lambda shape: dataclasses.replace(recipe_fn(shape), momentum=0.9))
        assert train(table, tmp_path / "model", 4) == 0
    assert_same_as_uninterrupted(table, tmp_path / "model", 4)

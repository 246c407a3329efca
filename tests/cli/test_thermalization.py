"""Many short chains, whose charge settles later than their plaquette."""

import json
import shutil
import signal

import numpy as np
import pytest

from lqcd_gan import cli, io
from lqcd_gan.workflows.simulation import settling
from tests.cli.test_generate import assert_identical, command, generate

SETTLING = ("--chains=3", "--thermalization=16")


def test_short_chains_lose_the_charge_of_their_hot_start(tmp_path):
    # At 0.55 fm the box is far into the hot phase, where ⟨Q²⟩ is about 0.01. A hot start brings 1.6.
    flags = "--lattice=6x6x6x6 --beta=6.0 --overrelax=0 --thermalization=16 --flow_time=2 --save=none"
    assert cli.main(["generate", *flags.split(), "--chains=16", "--configs=16", f"--out={tmp_path}"]) == 0
    run = io.read_run(tmp_path)
    assert np.count_nonzero(np.rint(run.charge[:, -1])) <= 1
    assert not any(record.problem for record in run.thermalization)


@pytest.fixture
def settles_at_sweep_64(monkeypatch):
    """Also records the charges of each verdict."""
    judged = []

    def judge(charges, sweeps, is_last):
        judged.append(charges)
        return settling.Verdict(sweeps, "It remembers." * (sweeps < 64))

    monkeypatch.setattr(settling, "judge", judge)
    return judged


def test_the_verdict_survives_interruptions_and_lost_files(tmp_path, monkeypatch, settles_at_sweep_64):
    whole, charges = generate(tmp_path / "whole", 6, *SETTLING), settles_at_sweep_64[-1]
    assert whole.number.tolist() == [64, 67] * 3

    cooled_charge, calls, out = settling.cooled_charge, [], tmp_path / "stopped"

    def signal_now_and_then(links, settings):
        calls.append(None)
        if len(calls) % 11 == 0:
            signal.raise_signal(signal.SIGUSR1)
        return cooled_charge(links, settings)

    with monkeypatch.context() as patch:
        patch.setattr(settling, "cooled_charge", signal_now_and_then)
        while cli.main(command(out, 3, *SETTLING)) == 128 + signal.SIGUSR1:
            pass
    assert len(calls) == 3 * 17
    shutil.rmtree(out / "chain-0000")
    (out / "chain-0001" / "checkpoint.h5").unlink()
    (out / "chain-0002" / "thermalization.h5").unlink()
    assert_identical(generate(out, 6, *SETTLING), whole)
    np.testing.assert_array_equal(settles_at_sweep_64[-1], charges)


def test_a_charge_that_outlasts_the_limit_is_flagged(tmp_path, capsys, settles_at_sweep_64):
    run = generate(tmp_path, 3, *SETTLING, "--settling_limit=40", "--json")
    assert min(run.number) == 32
    assert json.loads(capsys.readouterr().out)["warnings"] == [
        {"code": "not_thermalised", "message": "Chain 0, 1, 2: It remembers."}
    ]

"""The commands on four devices."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from lqcd_gan import cli, io
from lqcd_gan.workflows.simulation import measurement, resources

FLAGS = "--lattice=8x2x2x4 --beta=5.5 --sweeps=2 --overrelax=1 --thermalization=1 --flow_time=0.2"


def words(out, *more):
    return ["generate", *FLAGS.split(), "--precision=double", "--save=densities,links", f"--out={out}", *more]


def generate(out, *more):
    assert cli.main(words(out, *more)) == 0
    return io.read_run(out)


def generate_on_one_device(out, *more):
    script = "import sys; from lqcd_gan import cli; sys.exit(cli.main())"
    subprocess.run(
        [sys.executable, "-c", script, *words(out, *more)],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": "1"},
        check=True,
    )
    return io.read_run(out)


def assert_same(run, other):
    np.testing.assert_array_equal([run.chain, run.number], [other.chain, other.number])
    np.testing.assert_allclose(run.plaquette, other.plaquette, rtol=0, atol=1e-13)
    np.testing.assert_allclose(run.densities(), other.densities(), rtol=0, atol=1e-13)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return generate_on_one_device(tmp_path_factory.mktemp("alone"), "--chains=5", "--configs=12")


@pytest.mark.parametrize("split", [1, 2, 4])
def test_chains_do_not_depend_on_how_they_are_spread(alone, tmp_path, split):
    assert_same(generate(tmp_path, "--chains=5", "--configs=12", f"--split={split}"), alone)


def test_a_run_resumes_on_other_devices_and_keeps_its_chains(alone, tmp_path):
    generate_on_one_device(tmp_path, "--chains=5", "--configs=6")
    (tmp_path / "chain-0001" / "checkpoint.h5").unlink()
    (tmp_path / "chain-0002" / "thermalization.h5").unlink()
    assert_same(generate(tmp_path, "--configs=12"), alone)


def test_by_default_the_chains_fill_the_devices(tmp_path, monkeypatch):
    assert generate(tmp_path / "cpu", "--configs=5").flags["chains"] == 4
    monkeypatch.setattr(resources, "_device_bytes", lambda: 10**10)  # as on an accelerator
    run = generate(tmp_path / "large", "--configs=400", "--save=none", "--flow_time=0")
    assert np.bincount(run.chain).tolist() == [50] * 8
    np.testing.assert_allclose(run.plaquette[:2], io.read_run(tmp_path / "cpu").plaquette[:2], atol=1e-13)


def test_measure_splits_a_file(alone, tmp_path):
    flags = ["--flow_time=0.2", "--precision=double", "--split=4", f"--out={tmp_path}"]
    assert cli.main(["measure", str(alone.links_file(0)), *flags]) == 0
    np.testing.assert_allclose(io.read_run(tmp_path).densities()[0], alone.densities()[0], atol=1e-13)


def test_measure_fills_an_accelerator_with_files(alone, tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_device_bytes", lambda: 10**10)
    sizes, measure_batch = [], measurement.measure_batch
    monkeypatch.setattr(
        measurement,
        "measure_batch",
        lambda fields, *rest: sizes.append(len(fields)) or measure_batch(fields, *rest),
    )
    for row in range(7):
        shutil.copy(alone.links_file(row), tmp_path / f"cfg.{row}")
    flags = ["--flow_time=0.2", "--precision=double", f"--out={tmp_path / 'run'}"]
    assert cli.main(["measure", str(tmp_path), *flags]) == 0
    assert sizes == [8]
    np.testing.assert_allclose(
        io.read_run(tmp_path / "run").densities(), alone.densities(slice(7)), atol=1e-13
    )


def test_the_scale_and_the_verdict_on_the_charge_do_not_depend_on_the_devices(tmp_path):
    runs = []
    for split in (1, 2):
        given = words(
            tmp_path / str(split), "--chains=5", "--configs=5", "--thermalization=16", f"--split={split}"
        )
        assert cli.main([word for word in given if "flow_time" not in word] + ["--settling_limit=32"]) == 0
        runs.append(io.read_run(tmp_path / str(split)))
    assert_same(*runs)


@pytest.mark.parametrize(
    ("split", "cause"), [(3, "does not divide the 8 time slices"), (8, "does not fit 4 device")]
)
def test_a_split_that_does_not_fit_is_refused(tmp_path, capsys, split, cause):
    assert cli.main(words(tmp_path / "run", f"--split={split}")) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()

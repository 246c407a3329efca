"""The defaults that follow the lattice spacing, where no formula gives it."""

import numpy as np
import pytest

from lqcd_gan import cli, io, stats

QUICK = "--lattice=4x4x4x4 --configs=1 --thermalization=1 --sweeps=1 --overrelax=1"


def generate(out, flags):
    assert cli.main(["generate", *flags.split(), f"--out={out}"]) == 0
    return io.read_run(out)


def measure(out, *words):
    assert cli.main(["measure", *map(str, words), f"--out={out}"]) == 0
    return io.read_run(out)


def t0_of(run):
    curve = run.flow_times**2 * run.energy.mean(0)
    return np.interp(0.3 * (run.colors**2 - 1) / run.colors / (8 / 3), curve, run.flow_times)


@pytest.mark.parametrize(("inside", "outside"), [(5.7, 5.69), (6.92, 6.93)])
def test_the_flow_time_does_not_jump_where_the_formula_ends(tmp_path, inside, outside):
    run = generate(tmp_path, f"{QUICK} --beta={outside}")
    assert run.flow_times[-1] == pytest.approx(stats.default_flow_time(inside), rel=0.06)  # t0 moves by 5%


def test_another_group_flows_for_the_same_multiple_of_t0_whatever_the_seed(tmp_path):
    flags = "--lattice=6x6x6x6 --colors=2 --beta=2.2 --configs=30 --sweeps=2 --thermalization=3"
    first, second = (generate(tmp_path / str(seed), f"{flags} --seed={seed}") for seed in (0, 1))
    # One field's t0 scatters by 10%, and so the median of 10 by 4%.
    assert first.flow_times[-1] == pytest.approx(6 / 3.2 * t0_of(first), rel=0.13)
    assert second.flow_times[-1] == first.flow_times[-1]


@pytest.fixture(scope="module")
def ensemble(tmp_path_factory):
    """A run at β = 5.6, and a folder of its fields that states no β."""
    folder = tmp_path_factory.mktemp("ensemble")
    flags = "--lattice=6x6x6x6 --beta=5.6 --configs=16 --thermalization=40 --flow_time=1.5 --save=links"
    run = generate(folder / "run", flags)
    for row in range(len(run)):
        io.write_gauge(folder / "files" / f"cfg.{row}", io.read_gauge(run.links_file(row)), format="milc")
    return run, folder / "files"


def test_files_without_beta_flow_for_that_multiple_too_and_keep_it(ensemble, tmp_path):
    run, files = ensemble
    flow_time = measure(tmp_path, *sorted(files.iterdir())[:12]).flow_times[-1]
    assert flow_time == pytest.approx(6 / 3.2 * t0_of(run), rel=0.13)
    extended = measure(tmp_path, files)
    assert (len(extended), extended.flow_times[-1]) == (16, flow_time)


def test_a_beta_that_the_plaquette_contradicts_does_not_set_the_flow_time(ensemble, tmp_path, capsys):
    run, files = ensemble
    flow_time = measure(tmp_path, files, "--beta=6.2").flow_times[-1]
    assert flow_time == pytest.approx(6 / 3.2 * t0_of(run), rel=0.13)
    assert "does not set the flow time" in capsys.readouterr().err


def test_a_beta_that_the_plaquette_confirms_does(tmp_path, capsys):
    run = generate(tmp_path / "run", f"{QUICK} --beta=5.8 --thermalization=10 --save=links")
    assert measure(tmp_path / "again", run.links_file(0)).flow_times[-1] == stats.default_flow_time(5.8)
    assert "find t0" not in capsys.readouterr().err


def test_unreadable_files_fix_no_flow_time(ensemble, tmp_path, capsys):
    intact = (ensemble[1] / "cfg.0").read_bytes()
    (tmp_path / "cfg.0").write_bytes(intact[:-1] + bytes([intact[-1] ^ 1]))
    assert cli.main(["measure", str(tmp_path / "cfg.0"), f"--out={tmp_path / 'run'}"]) == 1
    assert "cfg.0" in capsys.readouterr().err
    assert not io.is_run(tmp_path / "run")


def test_the_wilson_loops_follow_the_spacing_however_it_is_known(ensemble, tmp_path, monkeypatch):
    monkeypatch.setattr("lqcd_gan.workflows.files.file_batches.measure_files", lambda *_: [])
    flags = ensemble[1], "--save=loops", "--flow_time=0"
    assert measure(tmp_path / "t0", *flags).smearing_levels == (1, 4, 7)  # as at β = 5.7
    spacing = stats.necco_sommer_spacing(6.2).value
    assert measure(tmp_path / "given", *flags, f"--spacing_fm={spacing}").smearing_levels == (8, 23, 45)

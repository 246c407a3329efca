"""Choosing the group, the smoothing and the observables by flag, and never mixing them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from lqcd_gan import cli, gauge, io
from lqcd_gan.workflows.runtime.resuming import flag_text
from tests.stats import runs, synthetic
from tests.stats.runs import codes, json_of, refusal_of, text_of

TINY = "--lattice=4x4x4x4 --sweeps=1 --thermalization=1 --configs=2 --flow_intervals=2"


def generate(out, flags):
    assert cli.main(["generate", *TINY.split(), *flags.split(), f"--out={out}"]) == 0
    return io.read_run(out)


@pytest.mark.parametrize(
    ("flags", "time", "smooth_fn"),
    [
        ("--flow=symanzik --step_size=0.05", 0.7, lambda links: gauge.symanzik_flow(links, 0.05, 14)),
        ("--flow=cooling", 2 / 3, lambda links: gauge.cool(links, 2)),
        ("--flow=stout --step_size=0.12", 0.72, lambda links: gauge.stout_smear(links, 0.12, 6)),
        ("--flow=APE", 0.7, lambda links: gauge.ape_smear(links, 0.6, 7)),
    ],
)
def test_generate_and_measure_use_and_record_the_choice(tmp_path, flags, time, smooth_fn):
    flags += " --flow_time=0.7 --charge=5Li --energy=plaquette --save=links,polyakov"
    run = generate(tmp_path / "made", f"{flags} --colors=2 --beta=2.3")
    assert cli.main(["measure", str(run.links_file(1)), *flags.split(), f"--out={tmp_path / 'read'}"]) == 0
    links = io.read_gauge(run.links_file(1))
    smooth = smooth_fn(links)
    for each in (run, io.read_run(tmp_path / "read")):
        assert f"--flow={each.flow}" in flags.lower()
        assert (each.colors, each.charge_definition, each.energy_definition) == (2, "5li", "plaquette")
        assert each.flow_times[-1] == pytest.approx(time)
        assert each.charge[-1, -1] == pytest.approx(float(gauge.topological_charge(smooth, "5li")), abs=1e-4)
        assert each.energy[-1, -1] == pytest.approx(
            float(gauge.energy_density(smooth, "plaquette")), rel=1e-4
        )
        assert each.polyakov()[-1] == pytest.approx(complex(gauge.polyakov_loop(links)), abs=1e-6)


@pytest.mark.parametrize("flag", ["--flow=zeuthen", "--charge=rectangle", "--energy=plaquette", "--colors=2"])
def test_a_run_is_not_extended_with_another_definition(tmp_path, capsys, flag):
    generate(tmp_path, "--flow_time=0.1")
    capsys.readouterr()
    words = ["generate", *TINY.split(), "--flow_time=0.1", "--beta=6", flag, f"--out={tmp_path}"]
    assert f"not {flag};" in refusal_of(capsys, *words)


def test_a_run_from_before_these_flags_is_extended(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "io/run_samples/v1-generated", tmp_path / "run")
    old = io.read_run(tmp_path / "run")
    flags = [flag_text(name, value) for name, value in old.flags.items() if value is not None]
    assert cli.main(["generate", *flags, "--configs=5", f"--out={old.path}"]) == 0
    assert set(old.plaquette) < set(io.read_run(old.path).plaquette)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--colors=4", "the default --beta is for SU(3)"),
        ("--colors=9 --beta=50", "use 2 to 8"),
        ("--flow=symanzik --step_size=0.1", "unstable; use 1e-05 to 0.09"),
        ("--flow=cooling --step_size=0.1", "--step_size=0.1 cannot be used"),
        ("--flow=hyp", "one of wilson, symanzik"),
    ],
)
def test_wrong_flags_are_named(tmp_path, capsys, flags, cause):
    assert cause in refusal_of(capsys, "generate", *flags.split(), f"--out={tmp_path}")


def test_no_scale_of_su3_reaches_another_group(tmp_path, capsys):
    runs.write_run(tmp_path / "su3")
    runs.write_run(tmp_path / "su2", colors=2)
    assert "no_scale" in codes(json_of(capsys, "analyze", tmp_path / "su2"))
    given = json_of(capsys, "analyze", tmp_path / "su2", "--spacing_fm=0.03")
    assert "chi_quarter_mev" in given
    assert not {"r0_fm", "r0_4_chi"} & set(given) and not codes(given)

    su2, su3 = (json_of(capsys, "scale", tmp_path / name) for name in ("su2", "su3"))
    assert not [name for name in su2 if "fm" in name or "necco" in name]
    run = io.read_run(tmp_path / "su2")
    at_t0 = np.interp(su2["t0"]["value"], run.flow_times, run.flow_times**2 * run.energy.mean(0))
    assert at_t0 == pytest.approx(0.1125 * 3 / 2, rel=0.01)
    assert su2["t0"]["value"] < su3["t0"]["value"]

    runs.write_generated(tmp_path / "drawn.txt", np.ones(200), beta=None, colors=2)
    assert "chi_quarter_mev" not in json_of(capsys, "analyze", tmp_path / "drawn.txt", "--beta=6")


def test_smearing_gives_a_susceptibility_but_no_flow_scales(tmp_path, capsys):
    runs.write_run(tmp_path, flow="cooling", charge_definition="5li")
    assert "SU(3), cooling, 5Li charge" in text_of(capsys, "analyze", tmp_path)
    for command in ("analyze", "scale"):
        data = json_of(capsys, command, tmp_path)
        assert data["t0"] is None and "no_gradient_flow" in codes(data)


@pytest.mark.parametrize("other", [{"flow": "symanzik"}, {"charge_definition": "5li"}, {"colors": 4}])
def test_charges_of_different_definitions_are_not_compared(tmp_path, capsys, other):
    runs.write_run(tmp_path / "run", **other)
    runs.write_generated(tmp_path / "drawn.txt", synthetic.charges(np.random.default_rng(0), 200))
    assert "cannot be compared" in refusal_of(
        capsys, "plot", tmp_path / "run", f"--samples={tmp_path / 'drawn.txt'}"
    )


def test_analyze_gives_the_size_of_the_polyakov_loop(tmp_path, capsys):
    run = generate(
        tmp_path, "--lattice=2x4x4x4 --configs=30 --thermalization=10 --flow_time=0 --save=polyakov"
    )
    capsys.readouterr()
    assert json_of(capsys, "analyze", tmp_path)["polyakov"]["value"] == pytest.approx(
        abs(run.polyakov()).mean()
    )
    assert abs(run.polyakov()).mean() > 0.3  # deconfined: two time slices melt at β = 5.1

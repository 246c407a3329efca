import pathlib

import numpy as np
import pytest

from lqcd_gan import cli
from lqcd_gan.workflows.analysis.loading import load_charges
from lqcd_gan.workflows.analysis.scale import set_scale
from tests.stats import synthetic
from tests.stats.runs import codes, json_of, refusal_of, write_run


def scales(folder):
    return set_scale(load_charges(folder)).results.as_json()


def test_all_scales_side_by_side(tmp_path, capsys):
    write_run(tmp_path, loops=True)
    data = json_of(capsys, "scale", tmp_path)
    assert not codes(data)
    for name, exact in {"r0": synthetic.R0, "t0": synthetic.T0, "w0": synthetic.W0}.items():
        assert abs(data[name]["value"] - exact) < 3 * data[name]["error"]
    assert data["spacing_fm_from_r0"]["value"] == pytest.approx(0.49 / data["r0"]["value"])
    assert data["r0_necco_sommer"]["value"] == pytest.approx(5.368, abs=1e-3)
    figures = {path.stem for path in pathlib.Path(data["figures"]).iterdir()}
    assert figures == {"flowed_energy", "effective_potentials", "potential"}
    assert json_of(capsys, "analyze", tmp_path)["n"] == 200  # the figures do not disturb the run folder


def test_missing_data_names_the_flags_to_rerun_with(tmp_path):
    write_run(tmp_path, flow_time=2.0, saved=("densities",))
    data = scales(tmp_path)
    assert data["r0"] is data["t0"] is data["w0"] is data["spacing_fm_from_t0"] is None
    assert codes(data) == ["no_loops", "t0_not_reached", "w0_not_reached"]
    assert "--save=densities,loops" in data["warnings"][0]["message"]
    assert "--flow_time" in data["warnings"][1]["message"]


def test_a_frozen_run_has_doubtful_scales(tmp_path):
    write_run(tmp_path, frozen=True)
    assert scales(tmp_path)["spacing_fm_from_t0"]["unreliable"] == "frozen charge"


def test_other_groups_get_lattice_units_only(tmp_path):
    write_run(tmp_path, colors=2)
    assert not [name for name in scales(tmp_path) if "fm" in name or "necco" in name]


def test_a_table_is_refused(tmp_path, capsys):
    np.savetxt(tmp_path / "q.txt", np.arange(5.0) % 2)
    assert "folder of generate or measure" in refusal_of(capsys, "scale", tmp_path / "q.txt")


def test_numbers_are_printed_where_figures_cannot_be_written(tmp_path, capsys):
    write_run(tmp_path, n=30)
    assert cli.main(["scale", str(tmp_path), f"--out={tmp_path / 'run.h5'}"]) == 1
    printed = capsys.readouterr()
    assert "t0/a²" in printed.out and "--out" in printed.err

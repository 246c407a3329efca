"""A doubt about an ensemble reaches every number that is made from it."""

import csv
import dataclasses
import json
import re

import numpy as np
import pytest

from lqcd_gan import cli, stats
from lqcd_gan.report import tables
from lqcd_gan.workflows.analysis.loading import load_charges
from lqcd_gan.workflows.analysis.scale import set_scale
from lqcd_gan.workflows.analysis.susceptibility import analyze, by_sample_size
from tests.stats import synthetic
from tests.stats.runs import codes, json_of, text_of, write_generated, write_run

NOT_MEASURED = {"spacing_fm", "r0_necco_sommer", "spacing_fm_necco_sommer"}
FLAGS = ("--lattice=24x12x12x12", "--beta=6")


def unmarked(data, name=""):
    """The names of the estimates, at any depth of a JSON result, that carry no doubt."""
    if isinstance(data, dict) and "error" in data:
        return set() if data.get("unreliable") else {name}
    items = (
        data.items()
        if isinstance(data, dict)
        else [(name, x) for x in data]
        if isinstance(data, list)
        else []
    )
    return set().union(*(unmarked(value, key) for key, value in items))


@pytest.mark.parametrize("fault", [{"drift": 0.003}, {"problem": "No."}, {"n": 15}, {"frozen": True}])
def test_in_analyze_and_scale(tmp_path, capsys, fault):
    write_run(tmp_path / "run", loops=True, **fault)
    data = json_of(capsys, "analyze", tmp_path / "run", f"--out={tmp_path / 'r.csv'}")
    assert unmarked(data) == {"spacing_fm"}
    rows = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert {row["quantity"] for row in rows if row["error"] and not row["unreliable"]} == {"spacing_fm"}
    charges = load_charges(tmp_path / "run")
    scales = set_scale(charges)
    assert unmarked(scales.results.as_json()) < NOT_MEASURED and codes(scales.results.as_json())
    assert all(point.doubt for point in scales.energy.values())
    assert all(point.value.doubt for point in scales.potential if point.value)
    assert not unmarked([results.as_json() for results in by_sample_size(charges).values()])


def test_a_sound_run_has_no_mark(tmp_path, capsys):
    write_run(tmp_path)
    assert {"t0", "t0_2_chi", "plaquette", "t2_e"} < unmarked(json_of(capsys, "analyze", tmp_path))


def test_in_the_report(tmp_path, capsys):
    write_run(tmp_path, problem="No.")
    text_of(capsys, "plot", tmp_path)
    page = (tmp_path / "plots/report.html").read_text()
    cells = re.findall(r'<th scope="row">([^<]*)</th><td>([^<]*\d\([^<]*)</td>', page)
    assert len(cells) > 20
    assert all("unreliable" in value for label, value in cells if label != "a in fm" and "Necco" not in label)
    assert "at this lattice spacing" in page


def test_a_scale_from_t0_is_in_doubt_too(tmp_path, capsys):
    write_run(tmp_path, command="measure", beta=5.7, drift=0.003)
    data = json_of(capsys, "analyze", tmp_path)
    assert data["scale"] == "t0" and not unmarked(data)


def test_a_tables_other_columns_count(tmp_path):
    rng = np.random.default_rng(0)
    np.savetxt(tmp_path / "q.txt", synthetic.charges(rng, 1000))
    charges = load_charges(tmp_path / "q.txt")
    slow = dataclasses.replace(charges, evidence={"E": synthetic.autoregressive(rng, 30, 1000)})
    assert not analyze(charges)["q2"].doubt and not unmarked(analyze(slow).as_json())


def test_in_generated_charges(tmp_path, capsys):
    write_generated(tmp_path / "s.txt", synthetic.charges(np.random.default_rng(0), 400), warnings=("No.",))
    assert unmarked(json_of(capsys, "analyze", tmp_path / "s.txt")) == {"spacing_fm"}


def test_in_a_model_that_was_trained_on_the_sound_part(tmp_path, capsys):
    rng, table, model = np.random.default_rng(0), tmp_path / "q.txt", tmp_path / "model"
    np.savetxt(table, np.concatenate([synthetic.charges(rng, 200), synthetic.charges(rng, 400, q2=12)]))
    assert not stats.judge(np.loadtxt(table)[:200], stats.Timeline.regular([200])).doubt
    cli_flags = ("--training_configs=200", "--steps=1", f"--out={model}", "--json")
    cli.main(["train", str(table), *cli_flags])  # a single step fails its checks
    assert not unmarked(json.loads(capsys.readouterr().out))
    assert not unmarked(json_of(capsys, "sample", model, f"--out={tmp_path / 's.txt'}"))
    data = json_of(capsys, "evaluate", model, table)
    assert not unmarked(data) and any("held-out" in warning["message"] for warning in data["warnings"])


def test_rare_topology_gets_a_limit_in_mev(tmp_path, capsys):
    np.savetxt(tmp_path / "q.txt", np.isin(np.arange(2000), [300, 900, 1500]) * 1.0)
    data = json_of(capsys, "analyze", tmp_path / "q.txt", *FLAGS)
    growth = (data["q2_upper_limit"] / data["q2"]["value"]) ** 0.25
    assert codes(data) == ["rare"]
    assert data["chi_quarter_mev_upper_limit"] == pytest.approx(growth * data["chi_quarter_mev"]["value"])
    assert "χ^¼ in MeV, upper limit" in text_of(capsys, "analyze", tmp_path / "q.txt", *FLAGS)


def test_a_headline_shows_how_far_the_definitions_differ(tmp_path):
    np.savetxt(tmp_path / "q.txt", synthetic.charges(np.random.default_rng(0), 1000, spacing=0.85, blur=0.01))
    charges = load_charges(tmp_path / "q.txt", beta=6.0, lattice=(24, 12, 12, 12))
    raw, rescaled = analyze(charges), analyze(charges, "rescaled")["chi_quarter_mev"]
    assert rescaled.value / raw["chi_quarter_mev"].value == pytest.approx(0.85**-0.5, rel=1e-3)
    assert raw["chi_quarter_mev_rescaled"] == rescaled
    assert "at this lattice spacing" in tables.headline(raw) and rescaled.digits in tables.headline(raw)


def test_no_z_is_trusted_without_peaks(tmp_path, capsys):
    np.savetxt(tmp_path / "q.txt", 1.5 * np.random.default_rng(0).normal(size=1000))
    assert json_of(capsys, "analyze", tmp_path / "q.txt", *FLAGS)["chi_quarter_mev_rescaled"] is None
    data = json_of(capsys, "analyze", tmp_path / "q.txt", *FLAGS, "--charge=rescaled")
    assert codes(data) == ["no_peaks"] and data["chi_quarter_mev"]["unreliable"]

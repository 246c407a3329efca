"""Fields with the plaquette of β = 6.0 and, unless a test says otherwise, its t0."""

import math

import pytest

from lqcd_gan.workflows.analysis.loading import load_charges
from lqcd_gan.workflows.generators.training_set import describe_training_set
from tests.stats import synthetic
from tests.stats.runs import LATTICE, codes, json_of, write_run


def measured(folder, beta=None, **options):
    write_run(folder, command="measure", beta=beta, **options)
    return folder


def chi_quarter(data, t0):
    return (data["q2"]["value"] / math.prod(LATTICE)) ** 0.25 * 197.327 * math.sqrt(t0) / 0.1638


def test_the_true_beta_sets_the_scale(tmp_path, capsys):
    data = json_of(capsys, "analyze", measured(tmp_path), "--beta=6")
    assert data["scale"] == "Necco-Sommer" and "wrong_beta" not in codes(data)


@pytest.mark.parametrize(("stored", "flags"), [(None, ["--beta=6.25"]), (5.8, []), (2.6, [])])
def test_a_wrong_beta_gives_way_to_t0(tmp_path, capsys, stored, flags):
    data = json_of(capsys, "analyze", measured(tmp_path, stored), *flags)
    assert data["scale"] == "t0" and "wrong_beta" in codes(data)
    assert data["chi_quarter_mev"]["value"] == pytest.approx(chi_quarter(data, synthetic.T0), rel=0.01)


def test_t0_finds_out_an_action_whose_plaquette_happens_to_fit(tmp_path, capsys, monkeypatch):
    energy = synthetic.energy
    monkeypatch.setattr(synthetic, "energy", lambda times: 4 * energy(2 * times))  # t0 is halved
    data = json_of(capsys, "analyze", measured(tmp_path), "--beta=6")
    assert data["chi_quarter_mev"]["value"] == pytest.approx(chi_quarter(data, synthetic.T0 / 2), rel=0.01)


def test_without_t0_a_wrong_beta_gives_no_mev(tmp_path, capsys):
    data = json_of(capsys, "analyze", measured(tmp_path, flow_time=2.5), "--beta=6.25")
    assert "wrong_beta" in codes(data) and not data.get("chi_quarter_mev")


def test_a_given_spacing_stands(tmp_path, capsys):
    data = json_of(capsys, "analyze", measured(tmp_path), "--beta=6.25", "--spacing_fm=0.08")
    assert data["spacing_fm"]["value"] == 0.08


def test_a_model_inherits_the_scale_from_t0(tmp_path):
    training = describe_training_set(load_charges(measured(tmp_path), beta=6.25))
    assert training.beta is None and training.spacing_error_fm
    assert training.spacing_fm == pytest.approx(0.1638 / math.sqrt(synthetic.T0), rel=0.01)

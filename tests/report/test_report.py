import base64
import html
import re

import numpy as np
import pytest

from lqcd_gan import stats
from lqcd_gan.report import charge_figures
from lqcd_gan.workflows.analysis.loading import load_charges
from lqcd_gan.workflows.analysis.susceptibility import by_sample_size
from tests.stats import synthetic
from tests.stats.runs import json_of, refusal_of, text_of, write_generated, write_run

SMOOTH = np.random.default_rng(1).normal(size=1600) * 2.5**0.5


def cell(page, label):
    return re.search(f"{re.escape(label)}</th><td>(.*?)</td>", page)[1]


def test_the_whole_report(tmp_path, capsys):
    run = tmp_path / "<script>$x^$ & {{7*7}}"
    write_run(run)
    write_generated(tmp_path / "s.txt", SMOOTH, failures=("It copies its training set.",))
    text_of(capsys, "plot", run, f"--samples={tmp_path / 's.txt'}")
    page = (run / "plots" / "report.html").read_text()

    assert "<script" not in page and html.escape(run.name) in page
    sources = re.findall(r'(?:src|href)="(.*?)"', page)
    embedded = {base64.b64decode(source.removeprefix("data:image/png;base64,")) for source in sources}
    assert embedded == {path.read_bytes() for path in run.glob("plots/figures/*.png")}
    assert len(embedded) == len(list(run.glob("plots/figures/*.pdf"))) == 6
    for source in (run, tmp_path / "s.txt"):
        chi = json_of(capsys, "analyze", source)["chi_quarter_mev"]
        assert f"χ^¼ = {stats.value_with_error(chi['value'], chi['error'])} MeV" in page
    assert "copies its training set" in page
    assert float(cell(page, "Z, fitted to the real charges")) == pytest.approx(0.93, abs=0.005)
    share = float(cell(page, "Share near an integer, generated").partition("(")[0])
    assert abs(share - 0.4) < 3 * np.sqrt(0.24 / 1600)  # a smooth distribution, in windows of ±0.2


@pytest.mark.parametrize("settings", [{"frozen": True, "n": 30}, {"n": 1, "chains": 1, "flow_time": 0.0}])
def test_a_hopeless_run_still_gets_a_report_that_says_so(tmp_path, capsys, settings):
    write_run(tmp_path, **settings)
    text_of(capsys, "plot", tmp_path)
    assert "χ^¼ is not determined" in (tmp_path / "plots" / "report.html").read_text()


def test_only_our_own_files_are_replaced(tmp_path, capsys):
    write_generated(tmp_path / "s.txt", SMOOTH)
    page = tmp_path / "s.txt.plots" / "report.html"
    for _ in range(2):
        assert json_of(capsys, "plot", tmp_path / "s.txt") == {"report": str(page)}
    page.write_text("my own notes")
    assert "exists already" in refusal_of(capsys, "plot", tmp_path / "s.txt")
    assert page.read_text() == "my own notes"


def test_samples_must_be_generated_and_of_the_same_ensemble(tmp_path, capsys):
    write_run(tmp_path / "run", n=5)
    write_generated(tmp_path / "other.txt", SMOOTH, beta=6.2)
    np.savetxt(tmp_path / "plain.txt", SMOOTH)
    for name, cause in (("other.txt", "beta 6.2"), ("plain.txt", "not written by")):
        assert cause in refusal_of(capsys, "plot", tmp_path / "run", f"--samples={tmp_path / name}")


def test_the_generators_error_bars_stop_at_the_training_sets(tmp_path):
    write_generated(tmp_path / "s.h5", np.tile(SMOOTH, 50), lattice=None)
    panel = charge_figures.convergence({}, by_sample_size(load_charges(tmp_path / "s.h5"))).figure.axes[0]
    true, naive = ([np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()] for bars in panel.collections)
    assert true[-1] == pytest.approx(0.2, rel=0.01)
    assert naive[-1] == pytest.approx(np.std(SMOOTH**2) / np.sqrt(80_000), rel=0.01)


def test_histograms_are_normalised_and_centred_on_integers():
    real = synthetic.charges(np.random.default_rng(2), 300, blur=0)
    samples = (charge_figures.Sample(q, lambda x: stats.gamma_method(x).mean) for q in (real, 3 * SMOOTH))
    panel = charge_figures.histogram(*samples).figure.axes[0]
    for patch in panel.patches:
        density, edges, _ = patch.get_data()
        assert density @ np.diff(edges) == pytest.approx(1)
        assert np.abs(edges - np.rint(edges)).min() > 0.09

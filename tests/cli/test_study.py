import json
import re
import signal
from pathlib import Path

import pytest
from absl.flags import FlagValues

from lqcd_gan import cli, gan, io, stats
from lqcd_gan.cli import parsing
from lqcd_gan.cli.commands import study
from lqcd_gan.errors import InputError
from lqcd_gan.workflows.study import paper_report
from tests.gan.tiny import tiny_default, tiny_recipe

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
TINY = "--lattice=4x4x4x4 --sweeps=2 --thermalization=1 --flow_time=0.2 --steps=4 --count=200"


@pytest.fixture(autouse=True)
def tiny_networks(monkeypatch):
    monkeypatch.setitem(gan.RECIPES, "default", tiny_default)


def command(out, *more):
    return ["study", *TINY.split(), f"--out={out}", *more]


def parsed(*words):
    flags = FlagValues()
    study.define_flags(flags)
    parsing.parse("study", study, flags, list(words))
    return flags.flag_values_dict()


def test_the_quick_experiment_is_the_default_and_its_box_is_large_enough():
    flags = parsed()
    assert parsed(f"--flagfile={EXPERIMENTS}/quick.flags") == flags
    assert stats.box_notices(flags["lattice"], stats.choose_scale(flags["beta"])) == []


@pytest.mark.parametrize("name", ["quick", "paper", "paper_literal"])
def test_a_tiny_version_of_each_experiment_ends_with_its_result_and_report(name, tmp_path, capsys):
    assert (
        cli.main(
            [
                f"--flagfile={EXPERIMENTS}/{name}.flags",
                *command(tmp_path, "--configs=6", "--nowhole_paper")[1:],
            ]
        )
        == 0
    )
    *_, generator, result, report = capsys.readouterr().out.splitlines()
    assert "training needs at least" in generator
    assert result.startswith("Monte Carlo: χ^¼")
    assert report.endswith(str(tmp_path / "report.html"))
    assert "χ^¼" in (tmp_path / "report.html").read_text()
    assert io.read_run(tmp_path).beta == parsed(f"--flagfile={EXPERIMENTS}/{name}.flags")["beta"]


@pytest.mark.parametrize("name", ["ce_10", "ce_12", "potential", "precision"])
def test_a_tiny_version_of_each_ensemble_is_generated(name, tmp_path):
    tiny = [word for word in TINY.split() if not word.startswith(("--steps", "--count"))]
    words = ["generate", f"--flagfile={EXPERIMENTS}/{name}.flags", *tiny, "--configs=2", f"--out={tmp_path}"]
    assert cli.main(words) == 0
    assert len(io.read_run(tmp_path).charge) == 2


def test_the_whole_paper_in_miniature_has_every_figure_and_table(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(gan.RECIPES, "paper", tiny_recipe)
    tiny = "--lattice=8x8x4x4 --beta=4 --flow_time=1 --spacing_fm=0.3 --configs=96 --training_configs=50"
    words = command(tmp_path, "--whole_paper", "--count=96", "--json", *tiny.split())
    assert cli.main(words) == 0
    printed = capsys.readouterr()
    assert printed.err.startswith("This will take about")
    page = (tmp_path / "report.html").read_text()
    assert "is missing from this report" not in page
    for kind, numbers in (("Figure", (1, *range(3, 12))), ("Table", (1, 4, 5, 6))):
        assert set(re.findall(rf"<h2>.*{kind} (\d+)", page)) == set(map(str, numbers))
    chi_quarter = json.loads(printed.out)["chi_quarter_mev"]
    assert page.count(f"<td>{stats.value_with_error(chi_quarter['value'], chi_quarter['error'])}") >= 3
    assert "190.9(1.7)" in page and "Monte Carlo at that true error" in page and "not timed" not in page

    times = (tmp_path / "times.json").read_text()
    assert json.loads(times)["run"]["units"] == 96
    monkeypatch.setattr(paper_report, "write_page", lambda *_: tmp_path / "report.html")
    monkeypatch.setattr(paper_report, "_evaluations", lambda *_: [])
    assert cli.main(words) == 0
    assert "This will take" not in capsys.readouterr().err
    assert (tmp_path / "times.json").read_text() == times


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--configs=320", "tests on the other 20"),
        ("--save=none", "densities"),
        ("--lattice=10x12x12x12", "multiples of 4"),
        ("--beta=5", "--spacing_fm"),
    ],
)
def test_a_whole_paper_that_could_not_be_finished_is_refused_at_once(tmp_path, capsys, flag, cause):
    assert cli.main(["study", "--flagfile=paper", flag, f"--out={tmp_path / 'study'}"]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "study").exists()


def test_the_experiments_are_found_by_name_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        parsed("--flagfile=paper")
        == parsed("--flagfile=experiments/paper.flags")
        == parsed(f"--flagfile={EXPERIMENTS}/paper.flags")
    )
    (tmp_path / "paper").write_text("--configs=7")
    assert parsed("--flagfile=paper")["configs"] == 7
    with pytest.raises(InputError, match="one of ce_10"):
        parsed("--flagfile=papers")


def test_a_study_stops_in_training_resumes_and_extends(tmp_path, monkeypatch, capsys):
    words = command(
        tmp_path,
        "--beta=4",
        "--flow_time=1",
        "--spacing_fm=0.3",
        "--configs=60",
        "--training_configs=50",
        "--json",
    )
    train_step = gan.train_steps

    def signal_then_step(*arguments):
        signal.raise_signal(signal.SIGTERM)
        return train_step(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(gan, "train_steps", signal_then_step)
        assert cli.main(words) == 128 + signal.SIGTERM
    assert cli.main([*words, "--beta=5"]) == 2
    assert "not --beta=5" in capsys.readouterr().err

    assert cli.main([*words, "--configs=70"]) == 0
    result, charge = json.loads(capsys.readouterr().out), io.read_run(tmp_path).charge[:, -1]
    assert (result["n"], result["generator"]["n"]) == (70, 200)
    chi_quarter = (charge**2).mean() ** 0.25 / (4 * 0.3) * 197.327
    assert result["chi_quarter_mev"]["value"] == pytest.approx(chi_quarter)
    assert io.read_model(result["model"]).info.training.q2 == pytest.approx((charge[:50] ** 2).mean())
    assert Path(result["report"]).is_file()

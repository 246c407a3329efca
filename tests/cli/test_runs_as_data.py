"""Several runs, parts of runs and tables of runs, on synthetic measurements."""

import csv
import json
import shutil

import numpy as np
import pytest

from lqcd_gan import io
from lqcd_gan.workflows.analysis.loading import load_charges
from tests.stats.runs import codes, json_of, refusal_of, text_of, write_run


def without_source(data):
    return {name: value for name, value in data.items() if name != "source"}


def rounded(data):
    return json.loads(json.dumps(data), parse_float=lambda text: round(float(text), 9))


def split_by_chain(whole, parts):
    """Makes a run of its own of each chain."""
    for chain, part in enumerate(parts):
        write_run(part, n=1, chains=1, seed=chain, loops=True)
        shutil.rmtree(part / "chain-0000")
        shutil.copytree(whole / f"chain-{chain:04d}", part / f"chain-{chain:04d}")


def test_several_runs_are_the_chains_of_one(tmp_path, capsys):
    whole, *parts = (tmp_path / name for name in ("whole", "a", "b"))
    write_run(whole, n=150, loops=True)
    split_by_chain(whole, parts)
    for command in ("analyze", "scale"):
        joined, expected = json_of(capsys, command, *parts), json_of(capsys, command, whole)
        assert joined["source"] == f"{parts[0]}, {parts[1]}" and joined["chains"] == 2
        for data in (joined, expected):
            data.pop("figures", None)
        assert rounded(without_source(joined)) == rounded(without_source(expected))
    text_of(capsys, "plot", *parts)
    assert str(parts[1]) in (parts[0] / "plots" / "report.html").read_text()


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"beta": 6.1}, "--beta=6.1"),
        ({"lattice": (12, 12, 12, 12)}, "--lattice=12x12x12x12"),
        ({"colors": 4}, "--colors=4"),
        ({"flow": "zeuthen"}, "--flow=zeuthen"),
        ({"charge_definition": "5li"}, "--charge=5li"),
        ({"flow_time": 3.0}, "--flow_time=3.0"),
    ],
)
def test_runs_of_other_physics_are_refused_by_the_difference(tmp_path, capsys, other, named):
    write_run(tmp_path / "a", n=5, seed=0)
    write_run(tmp_path / "b", n=5, seed=1, **other)
    assert named in refusal_of(capsys, "analyze", tmp_path / "a", tmp_path / "b")


def test_runs_that_end_at_different_times_meet_at_one_that_both_recorded(tmp_path):
    write_run(tmp_path / "a", seed=0)
    write_run(tmp_path / "b", seed=1, flow_time=3.0)
    runs = [io.read_run(tmp_path / name) for name in "ab"]
    charges = load_charges([run.path for run in runs], flow_time=2.4)
    np.testing.assert_array_equal(charges.charge, [*runs[0].charge[:, 8], *runs[1].charge[:, 16]])


@pytest.mark.parametrize("settings", [{"seed": 3}, {"command": "measure"}], ids=["seed", "fields"])
def test_the_same_chains_count_once(tmp_path, capsys, settings):
    write_run(tmp_path / "long", n=150, chains=1, **settings)
    alone = json_of(capsys, "analyze", tmp_path / "long")
    shutil.copytree(tmp_path / "long", tmp_path / "copy")
    twice = json_of(capsys, "analyze", tmp_path / "long", tmp_path / "copy")
    assert (twice["n"], twice["q2"]) == (150, alone["q2"])
    assert {"repeated_stream", "duplicates"} & set(codes(twice))


def test_of_chains_with_one_seed_the_longest_counts(tmp_path, capsys):
    write_run(tmp_path / "a", n=20, chains=3, seed=3)
    write_run(tmp_path / "b", n=50, chains=2, seed=3)
    write_run(tmp_path / "c", n=7, chains=1, seed=3, start="cold")
    assert json_of(capsys, "analyze", *(tmp_path / name for name in "abc"))["n"] == 2 * 50 + 20 + 7


def test_a_doubt_about_one_run_marks_all(tmp_path, capsys):
    write_run(tmp_path / "a", seed=0)
    write_run(tmp_path / "b", seed=1, problem="It still drifts.")
    data = json_of(capsys, "analyze", tmp_path / "a", tmp_path / "b")
    assert data["t0"]["unreliable"] and str(tmp_path / "b") in data["warnings"][0]["message"]


def test_skip_and_flow_time_choose_the_measurements(tmp_path, capsys):
    write_run(tmp_path, n=200)
    run = io.read_run(tmp_path)
    data = json_of(capsys, "analyze", tmp_path, "--skip=30", "--flow_time=4.5")
    kept = run.charge.reshape(2, 200, -1)[:, 30:, 15]
    assert (data["n"], data["flow_time"]) == (340, 4.5)
    assert data["q2"]["value"] == pytest.approx(np.mean(kept**2))
    assert data["t0_2_chi"]["value"] == pytest.approx(data["t0"]["value"] ** 2 * data["chi"]["value"])
    early = json_of(capsys, "analyze", tmp_path, "--skip=30", "--flow_time=0.9")
    assert "short_flow" in codes(early) and early["t0"]["value"] == data["t0"]["value"]
    assert json_of(capsys, "scale", tmp_path, "--skip=30")["t0"]["value"] == data["t0"]["value"]
    assert "4.2 or 4.5" in refusal_of(capsys, "analyze", tmp_path, "--flow_time=4.4")
    assert "leaves nothing" in refusal_of(capsys, "analyze", tmp_path, "--skip=200")


def test_skip_and_flow_time_apply_to_tables(tmp_path, capsys):
    charge = np.random.default_rng(0).normal(size=(50, 3)).round(6)
    rows = (f"{config},{time},{charge[config, time]}" for config, time in np.ndindex(50, 3))
    (tmp_path / "flow.csv").write_text("\n".join(["config,flow_time,Q", *rows]))
    np.testing.assert_array_equal(
        load_charges(tmp_path / "flow.csv", skip=5, flow_time=1).charge, charge[5:, 1]
    )
    np.savetxt(tmp_path / "q.txt", charge[:, 0])
    assert "no column of flow times" in refusal_of(capsys, "analyze", tmp_path / "q.txt", "--flow_time=1")
    assert "only run folders" in refusal_of(capsys, "analyze", tmp_path / "q.txt", tmp_path / "flow.csv")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"problem": 'It drifts, "a lot"; go on.', "spacing_fm": 0.1},
        {"problem": "It drifts; go on."},
        {"colors": 4, "flow": "stout", "charge_definition": "5li"},
        {"command": "measure", "beta": None, "stated_beta": 4.4},
        {"flow_time": 0},
    ],
)
def test_a_runs_table_is_analysed_as_the_run_is(tmp_path, capsys, settings):
    run, table = tmp_path / "run", tmp_path / "run.csv"
    final = write_run(run, n=120, **settings)
    text_of(capsys, "convert", run, table)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    times = len(io.read_run(run).flow_times)
    np.testing.assert_allclose([float(row["Q"]) for row in rows[times - 1 :: times]], final, rtol=1e-12)
    for flags in ([], ["--skip=7", "--flow_time=0", "--charge=rounded"]):
        of_table, of_run = (without_source(json_of(capsys, "analyze", each, *flags)) for each in (table, run))
        assert json.dumps(of_table) == json.dumps(of_run)
    assert "exists already" in refusal_of(capsys, "convert", run, table)


def test_a_runs_table_may_be_sorted_but_not_mixed(tmp_path, capsys):
    for name, flow in (("a", "wilson"), ("b", "zeuthen")):
        write_run(tmp_path / name, n=30, flow=flow)
        text_of(capsys, "convert", tmp_path / name, tmp_path / f"{name}.csv")
    header, *rows = (tmp_path / "a.csv").read_text().splitlines()
    (tmp_path / "sorted.csv").write_text("\n".join([header, *sorted(rows)]))
    as_sorted, as_written = (json_of(capsys, "analyze", tmp_path / name) for name in ("sorted.csv", "a.csv"))
    assert without_source(as_sorted) == without_source(as_written)
    others = (tmp_path / "b.csv").read_text().splitlines()[1:]
    (tmp_path / "mixed.csv").write_text("\n".join([header, *rows[:630], *others[630:]]))
    assert "'flow' has several values" in refusal_of(capsys, "analyze", tmp_path / "mixed.csv")


def test_an_edited_table_keeps_its_doubts_and_gets_the_usual_checks(tmp_path, capsys):
    write_run(tmp_path / "run", n=100, problem="It drifts; go on.")
    text_of(capsys, "convert", tmp_path / "run", table := tmp_path / "run.csv")
    header, *rows = table.read_text().splitlines()

    def edited(lines):
        table.write_text("\n".join(lines))
        return table

    one_chain = json_of(capsys, "analyze", table, "--where=chain=1")
    assert one_chain["n"] == 100 and one_chain["t0"]["unreliable"] == "not in equilibrium"
    retyped = [line.replace(",", "\t") for line in ("A title", header.replace("_", " ").title(), *rows)]
    assert json_of(capsys, "analyze", edited(retyped))["t0"]["unreliable"] == "not in equilibrium"
    bare = json_of(capsys, "analyze", edited([header.replace("colors", "N"), *rows]))
    assert bare["q2"]["unreliable"] == "not in equilibrium"
    cut = json_of(capsys, "analyze", edited([header, *rows[:-2]]))
    assert cut["n"] == 199 and cut["t0"] and "incomplete_flow" in codes(cut)
    twice = json_of(capsys, "analyze", edited([header, *rows, *(f"7{row}" for row in rows)]))
    assert twice["n"] == 200 and "repeated_stream" in codes(twice)
    cells = rows[20].split(",")
    failed = ",".join([*cells[:3], "-99", *cells[4:]])
    assert "-99" in refusal_of(capsys, "analyze", edited([header, *rows[:20], failed, *rows[21:]]))


def test_a_run_lends_neither_its_coupling_nor_its_equilibrium(tmp_path, capsys):
    write_run(tmp_path / "ours", n=20, seed=0)
    write_run(tmp_path / "theirs", n=30, command="measure", beta=None)
    (tmp_path / "ours" / "chain-0001" / "thermalization.h5").unlink()
    words = "analyze", tmp_path / "ours", tmp_path / "theirs"
    assert {"no_scale", "not_thermalised"} <= set(codes(json_of(capsys, *words)))
    assert "state beta = 6" in refusal_of(capsys, *words, "--beta=6.1")

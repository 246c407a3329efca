"""Extending a run, starting from a field, measuring a run again, and adding observables and samplers."""

import pathlib
import shutil
import sys
import types

import h5py
import jax
import numpy as np
import pytest

from lqcd_gan import cli, gauge, io
from lqcd_gan.observables import OBSERVABLES, Observable
from lqcd_gan.workflows.analysis.loading import load_charges
from lqcd_gan.workflows.simulation import campaign, samplers, settling
from tests.gauge import plain
from tests.stats.runs import codes, json_of, refusal_of, text_of

FLAGS = "--lattice=4x4x4x4 --beta=5.5 --sweeps=1 --overrelax=1 --thermalization=2 --flow_time=0.2 --seed=5"
RELEASED = pathlib.Path(__file__).parents[1] / "io" / "run_samples" / "v1-polyakov"


def generate(out, flags):
    assert cli.main(["generate", f"--out={out}", *flags.split()]) == 0
    return io.read_run(out)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return generate(
        tmp_path_factory.mktemp("whole"), f"{FLAGS} --chains=3 --configs=9 --save=links,densities"
    )


def test_a_run_is_extended_and_gets_more_chains_without_its_flags(whole, tmp_path, capsys):
    generate(tmp_path, f"{FLAGS} --chains=2 --configs=2")
    assert len(generate(tmp_path, "--configs=6")) == 6
    assert "at least 7" in refusal_of(capsys, "generate", f"--out={tmp_path}", "--chains=3", "--configs=6")
    grown = generate(tmp_path, "--chains=3 --configs=9")
    np.testing.assert_array_equal(grown.chain, whole.chain)
    np.testing.assert_allclose(grown.charge, whole.charge, atol=1e-6)
    assert json_of(capsys, "info", tmp_path)["flags"]["chains"] == 3
    for flag in ("--chains=2", "--beta=6.0"):
        assert f"not {flag}" in refusal_of(capsys, "generate", f"--out={tmp_path}", flag)


@pytest.mark.parametrize(
    ("done", "configs", "expected"),
    [
        ([0, 0, 0], 8, [3, 3, 2]),
        ([50, 50, 0, 0], 120, [50, 50, 10, 10]),
        ([50, 50, 7, 0], 120, [50, 50, 10, 10]),
        ([5, 4], 3, [5, 4]),
    ],
)
def test_new_measurements_go_to_the_shortest_chains(done, configs, expected):
    assert campaign.quotas(done, configs) == expected


def format_of(run):
    with h5py.File(run / "run.h5") as file:
        return file.attrs["format_version"]


def test_a_released_run_changes_format_whole_or_not_at_all(tmp_path, monkeypatch):
    out = shutil.copytree(RELEASED, tmp_path / "run")
    before = io.read_run(out)
    more = f"--chains=3 --configs={len(before) + 1}"
    with monkeypatch.context() as patch:  # dies where the new settings are about to replace the old
        patch.setattr(pathlib.Path, "replace", lambda *_: sys.exit(9))
        with pytest.raises(SystemExit):
            generate(out, more)
    assert format_of(out) == 1 and io.read_run(out).flags == before.flags
    after = generate(out, more)
    assert (
        format_of(out) == 2
        and after.flags == before.flags | {"chains": 3}
        and after.versions == before.versions
    )
    np.testing.assert_array_equal(after.charge[:-1], before.charge)
    np.testing.assert_array_equal(after.polyakov()[:-1], before.polyakov())


def test_reading_a_released_run_writes_nothing(tmp_path, capsys):
    out = shutil.copytree(RELEASED, tmp_path / "run")
    for command in ("info", "analyze"):
        text_of(capsys, command, out)
    assert {path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()} == {
        path.relative_to(RELEASED): path.read_bytes() for path in RELEASED.rglob("*") if path.is_file()
    }


def test_a_cold_start_is_checked_against_a_hot_one(whole, tmp_path):
    (record,) = (run := generate(tmp_path, f"{FLAGS} --start=cold --configs=1")).thermalization
    assert record.hot[0] == pytest.approx(1) and abs(record.cold[0]) < 0.03
    assert run.flags["start"] == "cold"


def test_a_run_starts_from_a_file_and_goes_on_without_it(whole, tmp_path, capsys):
    start, out = shutil.copy(whole.links_file(4), tmp_path / "field"), tmp_path / "run"
    flags = f"{FLAGS.partition('5.5')[2]} --start={start} --chains=2"
    run = generate(out, f"{flags} --configs=2")
    assert (run.lattice, run.beta) == ((4, 4, 4, 4), 5.5)
    assert [record.hot[0] for record in run.thermalization] == pytest.approx(
        [whole.plaquette[4]] * 2, abs=1e-6
    )
    assert run.plaquette[0] != run.plaquette[1]
    assert len(generate(out, f"{flags} --configs=4")) == 4
    assert "--start" in refusal_of(capsys, "generate", f"--out={out}", f"--start={whole.links_file(5)}")
    start.unlink()
    shutil.rmtree(out / "chain-0001")
    np.testing.assert_array_equal(generate(out, "--configs=4").plaquette[::2], run.plaquette)
    assert json_of(capsys, "analyze", out, whole.path)["n"] == 13  # one seed, but other random numbers


def test_a_start_of_unknown_coupling_or_another_lattice_is_refused(whole, tmp_path, capsys):
    io.write_gauge(tmp_path / "field", io.read_gauge(whole.links_file(0)), "milc")
    words = "generate", f"--out={tmp_path / 'run'}", f"--start={tmp_path / 'field'}"
    assert "give --beta" in refusal_of(capsys, *words)
    assert "4x4x4x4" in refusal_of(capsys, *words, "--beta=6", "--lattice=8x4x4x4")
    assert not (tmp_path / "run").exists()


def test_a_runs_fields_are_measured_again(whole, tmp_path, capsys):
    text_of(capsys, "measure", whole.path, f"--out={tmp_path / 'same'}")
    text_of(capsys, "measure", whole.path, f"--out={tmp_path / 'other'}", "--energy=plaquette")
    same, other = io.read_run(tmp_path / "same"), io.read_run(tmp_path / "other")
    for run in (same, other):
        assert (run.chain.tolist(), run.number.tolist()) == (whole.chain.tolist(), whole.number.tolist())
        np.testing.assert_allclose(run.charge, whole.charge, atol=1e-5)
    np.testing.assert_allclose(other.energy[:, 0], 36 * (1 - whole.plaquette), rtol=1e-5)
    assert "not_thermalised" in codes(json_of(capsys, "analyze", other.path))
    assert json_of(capsys, "analyze", same.path, whole.path)["n"] == len(whole)
    assert json_of(capsys, "measure", whole.path, f"--out={other.path}")["n"] == len(whole)
    assert json_of(capsys, "info", other.path)["intact"]
    assert "--save=densities,links" in refusal_of(capsys, "measure", same.path, f"--out={tmp_path / 'new'}")
    assert "no other files" in refusal_of(capsys, "measure", whole.links_file(0), f"--out={same.path}")


def test_the_densities_of_several_runs_follow_their_charges(whole, tmp_path):
    other = generate(tmp_path, f"{FLAGS} --seed=6 --configs=2")
    expected = np.concatenate([other.densities(), whole.densities()])
    np.testing.assert_array_equal(load_charges([other.path, whole.path]).densities(), expected)


def test_an_observable_is_one_row(tmp_path, capsys, monkeypatch):
    row = Observable("Action", lambda gauge, links, history, run: gauge.total_action(links, run.beta))
    monkeypatch.setitem(OBSERVABLES, "action", row)
    run = generate(tmp_path / "run", f"{FLAGS} --configs=3 --save=action,links")
    expected = [5.5 * 6 * 4**4 * (1 - plain.plaquette(io.read_gauge(run.links_file(k)))) for k in range(3)]
    np.testing.assert_allclose(run.values("action"), expected, rtol=1e-5)
    text_of(capsys, "convert", run.path, tmp_path / "run.csv")
    of_run, of_table = (json_of(capsys, "analyze", each) for each in (run.path, tmp_path / "run.csv"))
    assert of_run["action"]["value"] == pytest.approx(np.mean(expected), rel=1e-5)
    assert of_table | {"source": ""} == of_run | {"source": ""}


def test_a_sampler_is_one_file_and_one_row(tmp_path, capsys, monkeypatch):
    def step(key, links, sweeps, settings):
        return gauge.overrelax(links, sweeps), {"acceptance": jax.numpy.full_like(sweeps, 1.0, "float32")}

    monkeypatch.setitem(samplers.SAMPLERS, "reflection", "Keeps the action")
    monkeypatch.setitem(sys.modules, f"{samplers.__name__}.reflection", types.SimpleNamespace(step=step))
    run = generate(tmp_path, f"{FLAGS} --configs=3 --algorithm=reflection")
    np.testing.assert_allclose(run.plaquette, run.thermalization[0].hot[0], atol=1e-5)
    assert len(set(run.charge[:, 0])) == 3 and "acceptance=1" in capsys.readouterr().err


def test_a_run_remembers_how_long_it_was_to_be(tmp_path):
    generate(tmp_path, f"{FLAGS} --chains=2 --configs=4")
    shutil.rmtree(tmp_path / "chain-0001")
    assert len(generate(tmp_path, "")) == 4


def test_added_chains_are_judged_as_those_of_a_new_run(tmp_path, monkeypatch):
    judged = []

    def judge(charges, sweeps, is_last):
        judged.append((len(charges), sweeps, is_last))
        return settling.Verdict(sweeps, "It remembers." * (len(charges) == 2 and sweeps < 32))

    monkeypatch.setattr(settling, "judge", judge)
    generate(tmp_path, f"{FLAGS} --thermalization=16 --configs=1")
    run = generate(tmp_path, "--chains=3 --configs=3")
    assert judged == [(1, 16, False), (2, 16, False), (2, 32, False)]
    assert all(len(record.hot) > 32 for record in run.thermalization[1:])


def test_files_that_were_measured_in_several_runs_are_one_chain_and_count_once(whole, tmp_path):
    files = [shutil.copy(whole.links_file(row), tmp_path / f"cfg.{10 * row:03d}") for row in range(9)]
    for name, share, flags in (("even", files[::2], []), ("rest", files[1:], ["--step_size=0.1"])):
        assert (
            cli.main(["measure", *map(str, share), "--flow_time=0.2", f"--out={tmp_path / name}", *flags])
            == 0
        )
    charges = load_charges([tmp_path / "even", tmp_path / "rest"])
    assert charges.timeline.lengths.tolist() == [9]
    np.testing.assert_allclose(charges.run.plaquette[charges.rows], whole.plaquette, atol=1e-6)


def test_a_second_run_is_not_measured_into_the_first_ones_folder(whole, tmp_path, capsys):
    other = generate(tmp_path / "other", f"{FLAGS} --hits=2 --configs=1 --save=links")
    (other.path / "chain-0000" / "thermalization.h5").unlink()
    text_of(capsys, "measure", other.path, out := f"--out={tmp_path / 'again'}")
    assert "use another --out" in refusal_of(capsys, "measure", whole.path, out)
    assert "leave those flags out" in refusal_of(capsys, "measure", other.path, out, "--beta=6")
    assert "lost the record" in text_of(capsys, "analyze", tmp_path / "again").replace("\n ", "")

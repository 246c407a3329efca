import json
import pathlib
import shutil

import numpy as np
import pytest

from lqcd_gan import io
from lqcd_gan.cli import main
from lqcd_gan.io.runs import chain_state, run_folder, run_writer
from lqcd_gan.settings import Settings
from tests.io import fields

LINKS = fields.random_links(0)
SHAPE = LINKS.shape[1:5]
STORED = pathlib.Path(__file__).parents[1] / "gan" / "stored" / "v1"


@pytest.fixture
def info(capsys):
    def run(*arguments):
        status = main(["info", *map(str, arguments), "--json"])
        captured = capsys.readouterr()
        return status, json.loads(captured.out), captured.err

    return run


@pytest.fixture
def run(tmp_path):
    folder = tmp_path / "study" / "run"
    saved = ("densities", "loops", "links")
    settings = Settings(
        command="generate",
        lattice=SHAPE,
        beta=6.0,
        flow_times=np.arange(2.0),
        saved=saved,
        sweeps=10,
    )
    run_writer.write_settings(folder, settings)
    stream = folder / "chain-0000"
    writer = run_writer.StreamWriter(stream, settings)
    rng = np.random.default_rng(0)
    for row in range(3):
        stored = {"densities": rng.random(SHAPE), "loops": rng.random((2, 2, 3, 4))}
        writer.append(run_writer.Measurement(0, 10 * row, 0.6, np.ones(2), np.zeros(2), stored))
        io.write_gauge(run_folder.links_path(stream, row), LINKS)
    writer.flush()
    run_writer.write_thermalization(stream, io.Thermalization(0, np.array([0.6]), np.array([0.6]), ""))
    chain_state.write_checkpoint(stream, {"hot": chain_state.ChainState(LINKS, 30, [0.6])})
    return folder


def damage(path):
    """Flips a bit in every eighth byte of the last third, so that more than padding is hit."""
    data = np.fromfile(path, np.uint8)
    data[2 * len(data) // 3 :: 8] ^= 1
    data.tofile(path)


def test_gauge_file(info, tmp_path):
    io.write_gauge(tmp_path / "field", LINKS, beta=6.0, number=40)
    status, facts, _ = info(tmp_path / "field")
    expected = {"intact": True, "format": "ildg", "lattice": list(SHAPE), "beta": 6.0, "number": 40}
    assert (status, facts | expected) == (0, facts)
    assert facts["plaquette"] == pytest.approx(fields.plaquette(LINKS), abs=1e-14)
    assert "checksum" in facts["verified"]


def test_a_missing_checksum_is_not_called_verified(info, tmp_path):
    (tmp_path / "field").write_bytes(fields.nersc_bytes(LINKS, CHECKSUM=None))
    assert info(tmp_path / "field")[1]["verified"] == ["size", "plaquette", "links in SU(3)"]


def test_among_many_paths_each_bad_one_is_reported(info, tmp_path):
    paths = [tmp_path / name for name in ("bad", "good", "absent", "empty", ".")]
    for path in paths[:2]:
        io.write_gauge(path, LINKS, "milc")
    damage(paths[0])
    paths[3].touch()
    status, data, errors = info(*paths)
    assert (status, data["intact"]) == (1, False)
    assert [item["intact"] for item in data["items"]] == [False, True, False, False, False]
    causes = ["checksum", "does not exist", "is empty", "no run and no model"]
    assert all(cause in line for cause, line in zip(causes, errors.splitlines(), strict=True))


def test_names_stay_on_their_line(capsys, tmp_path):
    io.write_gauge(tmp_path / "a\n\x1b[2Jb", LINKS)
    assert main(["info", str(tmp_path / "a\n\x1b[2Jb")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith(r"a\n\x1b[2Jb: gauge field, intact")
    assert ["lattice", "2x4x2x6"] in [line.split() for line in lines]


def test_run_and_study(info, run):
    shutil.copytree(STORED / "model", run.parent / "model")
    status, facts, _ = info(run)
    assert (status, facts["kind"], facts["n"], facts["flow_time"]) == (0, "run", 3, 1.0)
    assert info(run.parent)[1]["models"] == {"model": "model"}


@pytest.mark.parametrize("name", ["run.h5", "measurements-*", "fields-*", "checkpoint.h5", "cfg.2.ildg"])
def test_damage_to_any_file_of_a_run_is_found(info, run, name):
    (path,) = run.rglob(name)
    damage(path)
    status, facts, _ = info(run)
    assert status == 1
    assert path.name in facts["problem"]


def test_model_finished_unfinished_and_damaged(info, tmp_path):
    model = shutil.copytree(STORED / "model", tmp_path / "model")
    assert info(model)[1]["kind"] == info(model / "model.h5")[1]["kind"] == "model"
    (model / "model.h5").unlink()
    assert info(model)[1]["kind"] == "unfinished model"
    damage(model / "checkpoint.h5")
    assert "damaged" in info(model)[1]["problem"]


def test_table(info, tmp_path):
    (tmp_path / "table").write_text("chain,config,Q\n0,10,-1.5\n1,20,2\n")
    facts = info(tmp_path / "table")[1]
    assert (facts["kind"], facts["n"], facts["chains"], facts["smallest"]) == ("table of charges", 2, 2, -1.5)


def test_generated_charges_are_named_so_and_counted(info, tmp_path):
    assert info(STORED / "samples.h5")[1]["kind"] == "generated charges"
    (tmp_path / "cut.txt").write_text("".join((STORED / "samples.txt").read_text().splitlines(True)[:-1]))
    assert "that were generated" in info(tmp_path / "cut.txt")[1]["problem"]

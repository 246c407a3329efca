import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from lqcd_gan import cli, io
from lqcd_gan.io import storage
from lqcd_gan.io.runs import run_folder, run_writer
from tests.stats.runs import json_of

FLAGS = "--lattice=4x4x4x4 --beta=5.8 --sweeps=2 --thermalization=1 --flow_time=0.5 --chains=2 --configs=6"


def generate(out):
    assert cli.main(["generate", *FLAGS.split(), "--save=densities", f"--out={out}"]) == 0


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    generate(out := tmp_path_factory.mktemp("whole"))
    return out


@pytest.fixture
def run(whole, tmp_path, capsys):
    capsys.readouterr()
    return shutil.copytree(whole, tmp_path / "run")


def missing_data_warning(capsys, path):
    warnings = json_of(capsys, "analyze", path)["warnings"]
    return " ".join(warning["message"] for warning in warnings if warning["code"] == "missing_data")


def test_a_whole_run_lacks_nothing(run, capsys):
    assert json_of(capsys, "info", run)["intact"]
    assert not missing_data_warning(capsys, run)


@pytest.mark.parametrize("chain", [0, 1])
def test_a_deleted_chain_is_named_and_made_again(run, whole, capsys, chain):
    shutil.rmtree(run / f"chain-{chain:04d}")
    assert cli.main(["info", str(run)]) == 1
    assert f"chain {chain} (1 of its 2 chains)" in capsys.readouterr().err
    assert f"chain {chain} (1 of its 2 chains)" in missing_data_warning(capsys, run)
    generate(run)
    np.testing.assert_array_equal(io.read_run(run).charge, io.read_run(whole).charge)


@pytest.mark.parametrize("command", ["scale RUN", "train RUN --out=model", "convert RUN q.vtkhdf"])
def test_other_commands_name_a_deleted_chain(run, capsys, caplog, monkeypatch, command):
    monkeypatch.chdir(run.parent)
    shutil.rmtree(run / "chain-0001")
    cli.main(command.replace("RUN", run.name).split())
    assert "missing the measurements of chain 1" in "".join(capsys.readouterr()) + caplog.text


def test_an_analysis_names_lost_last_measurements(run, capsys):
    path = run / "chain-0001" / "measurements-0000000000.h5"
    rows = run_folder.read_block(path)
    run_writer.write_block(path, {name: column[:1] for name, column in rows.items()})  # as from an old backup
    assert "chain-0001 has lost its last measurements" in missing_data_warning(capsys, run)


def test_a_run_that_stopped_before_its_second_chain_is_intact_but_unfinished(run, tmp_path, capsys):
    stopped = tmp_path / "stopped"
    with pytest.raises(KeyboardInterrupt), storage.writer_lock(stopped, "run.h5"):
        shutil.copy(run / "run.h5", stopped)
        shutil.copytree(run / "chain-0000", stopped / "chain-0000")
        raise KeyboardInterrupt
    assert (
        "unfinished, and has no measurements of chain 1"
        in json_of(capsys, "info", stopped)["warnings"][0]["message"]
    )
    assert "unfinished" in missing_data_warning(capsys, stopped)
    generate(stopped)
    capsys.readouterr()
    assert not missing_data_warning(capsys, stopped)


def test_info_names_a_deleted_checkpoint(run, capsys):
    (run / "chain-0001" / "checkpoint.h5").unlink()
    assert "checkpoint.h5 is missing" in str(json_of(capsys, "info", run)["warnings"])


def test_info_names_a_deleted_stage_of_a_study(run, capsys):
    (run.parent / "times.json").write_text(json.dumps({"model-6": {"seconds": 1, "units": 10}}))
    assert cli.main(["info", str(run.parent)]) == 1
    assert "lost its stage model-6" in capsys.readouterr().err


def test_measured_files_that_are_gone_are_named(tmp_path, capsys):
    shutil.copy(Path(__file__).parents[1] / "io" / "run_samples" / "v1-measured" / "run.h5", tmp_path)
    assert cli.main(["info", str(tmp_path)]) == 1
    assert "missing the measurements" in capsys.readouterr().err


def test_an_analysis_names_samples_that_were_cut_off(tmp_path, capsys):
    lines = (Path(__file__).parents[1] / "gan" / "stored" / "v1" / "samples.txt").read_text().splitlines(True)
    (tmp_path / "cut.txt").write_text("".join(lines[:31]))
    assert "holds 30 of the 50" in missing_data_warning(capsys, tmp_path / "cut.txt")

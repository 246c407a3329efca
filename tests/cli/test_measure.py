import json
import shutil
import signal
from pathlib import Path

import jax
import numpy as np
import pytest

from lqcd_gan import cli, gauge, io
from lqcd_gan.workflows.simulation import measurement
from tests.stats.runs import codes, json_of, refusal_of

NUMBERS = (9, 10, 100)


@pytest.fixture(scope="module")
def fields():
    return {number: np.asarray(gauge.hot_start(jax.random.key(number), (4, 4, 4, 4))) for number in NUMBERS}


@pytest.fixture
def files(tmp_path, fields):
    """cfg.9, cfg.10 and cfg.100, in the order of a shell's glob."""
    for (number, links), format in zip(fields.items(), ("ildg", "nersc", "milc"), strict=True):
        io.write_gauge(tmp_path / "data" / f"cfg.{number}", links, format=format)
    return sorted((tmp_path / "data").iterdir())


def measure(out, *words):
    return cli.main(["measure", "--flow_time=0.5", f"--out={out}", *map(str, words)])


def assert_holds(out, fields, numbers=NUMBERS):
    run = io.read_run(out)
    assert run.number.tolist() == list(numbers)
    assert not run.chain.any()
    assert [Path(source).name for source in run.source] == [f"cfg.{number}" for number in numbers]
    np.testing.assert_allclose(
        run.plaquette, [gauge.plaquette(fields[number]) for number in numbers], atol=1e-6
    )
    np.testing.assert_allclose(run.densities().sum((1, 2, 3, 4)), run.charge[:, -1], atol=1e-5)


def test_milcs_flow_table_is_reproduced(reference, tmp_path, capsys):
    file = reference / "public" / "milc_lat.sample.l4448"
    assert measure(tmp_path, file, "--flow_time=1", "--step_size=0.0625", "--precision=double", "--json") == 0
    run, table = io.read_run(tmp_path), np.loadtxt(f"{file}.flow.txt")
    np.testing.assert_allclose(
        np.array([run.flow_times, run.energy[0], run.charge[0]]).T, table, rtol=0, atol=1e-9
    )
    assert json.loads(capsys.readouterr().out)["measurements"][0]["charge"] == run.charge[0, -1]


def test_a_file_without_metadata_is_measured_once_told_its_lattice(reference, tmp_path, capsys):
    file = reference / "public" / "latticeqcdjl_su2_heatbath.ildg"
    assert measure(tmp_path, file, "--flow_time=0") == 1
    assert "--lattice" in capsys.readouterr().err
    assert measure(tmp_path, file, "--flow_time=0", "--lattice=4x4x4x4") == 0
    run = io.read_run(tmp_path)
    assert run.colors == 2
    np.testing.assert_allclose([run.plaquette[0], run.charge[0, 0]], [0.4776413, 0.0899116], atol=1e-5)


def test_files_are_ordered_by_number(files, fields, tmp_path):
    assert measure(tmp_path / "run", *files, "--beta=6") == 0
    assert_holds(tmp_path / "run", fields)
    assert io.read_run(tmp_path / "run").beta == 6


def test_a_folder_stands_for_its_gauge_files(files, fields, tmp_path, capsys):
    (tmp_path / "data" / "cfg.9.info").write_text("notes")
    assert measure(tmp_path / "run", tmp_path / "data") == 0
    assert "cfg.9.info" in capsys.readouterr().err
    assert_holds(tmp_path / "run", fields)


def test_bad_files_are_reported_and_the_others_measured(files, fields, tmp_path, capsys):
    data, intact = tmp_path / "data", files[0].read_bytes()
    files[0].write_bytes(intact[:-99] + bytes([intact[-99] ^ 1]) + intact[-98:])
    (data / "cfg.11").write_bytes(intact[:-8])
    (data / "cfg.12").touch()
    io.write_gauge(data / "cfg.13", np.asarray(gauge.cold_start((2, 2, 2, 2))), format="ildg")
    assert measure(tmp_path / "run", data) == 1
    lines = [line for line in capsys.readouterr().err.splitlines() if line.startswith("lqcd-gan:")]
    causes = {"cfg.10": "corrupt", "cfg.11": "truncated", "cfg.12": "empty", "cfg.13": "2x2x2x2"}
    assert len(lines) == len(causes)
    for name, cause in causes.items():
        assert any(f"{name}:" in line and cause in line for line in lines)
    assert_holds(tmp_path / "run", fields, (9, 100))

    files[0].write_bytes(intact)
    assert measure(tmp_path / "run", *files) == 0
    assert_holds(tmp_path / "run", fields)


def test_a_stopped_run_resumes_after_its_files_have_moved(files, fields, tmp_path, monkeypatch):
    measured, store = [], measurement.store

    def stop_after_the_first(*arguments, **labels):
        store(*arguments, **labels)
        measured.append(labels["number"])
        if len(measured) == 1:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(measurement, "store", stop_after_the_first)
    assert measure(tmp_path / "run", *files) == 128 + signal.SIGTERM
    moved = shutil.move(tmp_path / "data", tmp_path / "moved")
    assert measure(tmp_path / "run", moved, f"{moved}/cfg.9") == 0
    assert measured == list(NUMBERS)
    assert_holds(tmp_path / "run", fields)


def test_a_second_file_corrects_the_number_of_the_first(files, tmp_path):
    for file in files[:2]:
        assert measure(tmp_path / "run", file.rename(f"{file}_b6")) == 0
        if file == files[0]:
            assert io.read_run(tmp_path / "run").number.tolist() == [6]
    assert io.read_run(tmp_path / "run").number.tolist() == [10, 100]


def test_a_changed_file_and_other_flags_are_refused(files, tmp_path, capsys):
    assert measure(tmp_path / "run", files[0]) == 0
    assert measure(tmp_path / "run", *files, "--flow_time=2") == 2
    assert "--flow_time=0.5, not --flow_time=2" in capsys.readouterr().err
    assert cli.main(["generate", f"--out={tmp_path}/run"]) == 2
    assert "made by measure" in capsys.readouterr().err
    shutil.copy(files[1], files[0])
    assert measure(tmp_path / "run", files[0]) == 1
    assert "changed since it was measured" in capsys.readouterr().err
    assert len(io.read_run(tmp_path / "run")) == 1


def test_measuring_saved_links_repeats_the_generated_run(tmp_path, capsys):
    flags = (
        "--lattice=4x4x4x4 --beta=5.8 --configs=3 --sweeps=1 --thermalization=1 --flow_time=0.5 --save=links"
    )
    assert cli.main(["generate", *flags.split(), f"--out={tmp_path}/a"]) == 0
    links = tmp_path / "a" / "chain-0000" / "links"
    assert measure(tmp_path / "b", links) == 0
    generated, measured = io.read_run(tmp_path / "a"), io.read_run(tmp_path / "b")
    np.testing.assert_allclose(measured.charge, generated.charge, atol=1e-4)
    assert measured.beta == 5.8
    assert measure(tmp_path / "c", links, "--beta=6") == 1
    assert "states beta = 5.8" in capsys.readouterr().err


def test_one_field_in_two_formats_counts_once(fields, tmp_path, capsys):
    for number, links in fields.items():
        io.write_gauge(tmp_path / "x" / f"cfg.{number}", links, format="nersc")
        io.write_gauge(tmp_path / "y" / f"cfg.{number}", links * np.float32(1 + 1e-7), format="openqcd")
    (tmp_path / "empty").mkdir()
    assert measure(tmp_path / "run", *(tmp_path / name for name in ("x", "empty", "y"))) == 1
    capsys.readouterr()
    data = json_of(capsys, "analyze", tmp_path / "run")
    assert (data["n"], data["chains"]) == (3, 1)
    assert "duplicates" in codes(data)


def test_a_beta_that_files_state_binds_later_commands(fields, tmp_path, capsys):
    for number, beta in ((9, 5.7), (10, 6.2)):
        path = tmp_path / f"cfg.{number}"
        io.write_gauge(path, fields[number], format="nersc", beta=beta)
        path.write_bytes(path.read_bytes().replace(b"WILSON_QUENCHED", b"IWASAKI"))
    assert measure(tmp_path / "run", tmp_path / "cfg.9") == 0
    assert measure(tmp_path / "run", tmp_path / "cfg.10") == 1
    assert "states beta = 6.2 and the run has 5.7" in capsys.readouterr().err
    assert "state beta = 5.7" in refusal_of(capsys, "analyze", tmp_path / "run", "--beta=6.0")
    assert json_of(capsys, "analyze", tmp_path / "run", "--beta=5.7")["n"] == 1

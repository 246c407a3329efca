"""Terminals whose encoding lacks Greek letters."""

import io
import os
import pathlib
import subprocess
import sys

import pytest

from lqcd_gan import cli
from lqcd_gan.cli import dispatch
from tests.stats.runs import write_run

ROOT = pathlib.Path(__file__).parents[2]


def printed(monkeypatch, encoding, *words):
    terminal = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    assert cli.main(list(map(str, words))) == 0
    return terminal.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize(("encoding", "power"), [("latin-1", "chi^¼"), ("ascii", "chi^(1/4)")])
def test_symbols_are_spelled_out(tmp_path, monkeypatch, encoding, power):
    write_run(tmp_path)
    texts = [printed(monkeypatch, encoding, name, tmp_path) for name in ("analyze", "scale", "info")]
    texts += [printed(monkeypatch, encoding, name, "--help") for name in dispatch.COMMANDS]
    assert power in texts[0]
    assert not any("\\" in text for text in texts)


def test_a_power_keeps_its_meaning(monkeypatch):
    monkeypatch.setattr(dispatch, "_overview", lambda: "⟨Q²⟩ = 3 × 10⁻⁴ ± τ₀")
    assert printed(monkeypatch, "ascii", "--help") == "<Q^2> = 3 x 10^-4 +- tau0\n"


def test_a_result_and_a_mistake_come_out_in_the_c_locale(tmp_path):
    def run(*words):
        locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        command = [sys.executable, ROOT / "run_experiment.py", *words]
        return subprocess.run(command, env=os.environ | locale, capture_output=True, encoding="ascii")

    flags = ["--beta=6", "--lattice=24x12x12x12"]
    assert "chi^(1/4)" in run("analyze", ROOT / "examples/charges.txt", *flags).stdout
    (tmp_path / "my.flags").write_text(f"--out={tmp_path}/β6", encoding="utf-8")
    (line,) = run("generate", f"--flagfile={tmp_path}/my.flags").stderr.splitlines()
    assert "letters that the locale has" in line

import os
import subprocess
import sys

import pytest
from absl.flags import FlagValues

from lqcd_gan import BACKEND_VARIABLE, cli
from lqcd_gan.cli import dispatch, parsing
from lqcd_gan.cli.command import Output
from lqcd_gan.cli.commands import generate
from lqcd_gan.stencil import options as stencil_options


def parsed(*words):
    flags = FlagValues()
    generate.define_flags(flags)
    parsing.parse("generate", generate, flags, list(words))
    return flags.flag_values_dict()


def test_no_help_loads_a_heavy_library():
    script = (
        "import sys; from lqcd_gan import cli\n"
        f"assert not any(cli.main([name, '--help']) for name in {list(dispatch.COMMANDS)})\n"
        "assert not {'jax', 'scipy', 'matplotlib', 'pandas'} & set(sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_help_shows_only_the_commands_own_flags(capsys):
    assert cli.main(["measure", "--help"]) == 0
    text = capsys.readouterr().out
    assert "--flow_time" in text
    assert "--configs" not in text
    assert cli.main(["--help"]) == 0
    overview = capsys.readouterr().out
    assert all(name in overview for name in dispatch.COMMANDS)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("generat", "no command 'generat'"),
        ("generate", "--out is required"),
        ("generate --out=run --bta=6", "did you mean --beta?"),
        ("generate --out=run --beta", "--beta"),
        ("generate --out=run 6.0", "unexpected argument '6.0'"),
        ("generate --out --configs=3", "--out"),
        ("generate --out=run --beta=nan", "--beta=nan"),
        ("generate --out=run --beta=-1", "--beta=-1"),
        ("generate --out=run --beta=1e300", "--beta=1e+300"),
        ("generate --out=run --configs=-3", "--configs=-3"),
        ("generate --out=run --configs=2.5", "--configs=2.5"),
        ("generate --out=run --configs=2 --chains=3", "--chains=3"),
        ("generate --out=run --lattice=8x8x8", "--lattice=8x8x8"),
        ("generate --out=run --lattice=8x8x8x7", "odd extent"),
        ("generate --out=run --lattice=512x512x512x512", "TB of memory"),
        ("generate --out=run --step_size=0.2", "--step_size=0.2 is unstable"),
        ("generate --out=run --step_size=1e-12", "--step_size=1e-12"),
        ("generate --out=run --flow_time=inf", "--flow_time=inf"),
        ("generate --out=run --flow_time=1e9", "--flow_time"),
        ("generate --out=run --save=link", "densities, loops, links"),
        ("generate --out=run --backend=cuda", "auto, xla"),
        ("generate --out=run --precision=half", "single, double"),
        ("generate --out=run --flagfile=absent.flags", "absent.flags"),
        ("measure --out=run", "FILE... is missing"),
        ("measure --out=run absent.lime", "absent.lime"),
        ("--out=run --lattice=8x8x8x7", "odd extent"),
        ("--out=run --steps=0", "--steps=0"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(words, named, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(words.split()) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert named in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", ["generate", "study", "measure cfg.1"])
@pytest.mark.parametrize(
    ("variable", "flag", "expected"),
    [("auto", "--backend=xla", "xla"), ("xla", "--backend=auto", None), ("xla", "--threads=1", "xla")],
)
def test_the_backend_flag_overrides_the_variable_while_the_command_runs(
    words, variable, flag, expected, monkeypatch
):
    seen = []

    def run(*_):
        seen.append(stencil_options.settings().backend)
        return Output("", {})

    monkeypatch.setenv(BACKEND_VARIABLE, variable)
    monkeypatch.setattr(f"lqcd_gan.cli.commands.{words.split()[0]}.run", run)
    assert cli.main([*words.split(), "--out=run", flag]) == 0
    assert (seen, os.environ[BACKEND_VARIABLE]) == ([expected], variable)


def test_a_flagfile_as_people_save_it_equals_the_command_line(tmp_path):
    (tmp_path / "base.flags").write_text("--beta=5.7\n--seed=4\n")
    text = (
        f'\ufeff# mine\r\n--flagfile {tmp_path}/base.flags\r\n\r\n--beta 5.9  # finer\r\n--out="my run#2"\r\n'
    )
    (tmp_path / "my.flags").write_bytes(text.encode())
    expected = parsed("--beta=5.9", "--seed=5", "--out=my run#2")
    assert parsed(f"--flagfile={tmp_path}/my.flags", "--seed=5") == expected


def test_a_hash_inside_a_flagfiles_value_is_no_comment(tmp_path):
    (tmp_path / "my.flags").write_text("--out=run#2 # isn't run\n")
    assert parsed(f"--flagfile={tmp_path}/my.flags") == parsed("--out=run#2")


def test_a_flagfile_that_includes_itself_is_refused(tmp_path, capsys):
    (tmp_path / "loop.flags").write_text(f"--flagfile={tmp_path}/loop.flags")
    assert cli.main(["generate", f"--flagfile={tmp_path}/loop.flags"]) == 2
    assert "includes itself" in capsys.readouterr().err


def test_a_file_name_cannot_break_the_line_or_drive_the_terminal(tmp_path, capsys):
    assert cli.main(["measure", str(tmp_path / "a\n\x1b[2Jb"), f"--out={tmp_path}/run"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert r"a\n\x1b[2Jb" in line

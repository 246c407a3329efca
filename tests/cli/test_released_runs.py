"""Runs that version 0.2 began go on by its rules."""

import functools
import pathlib
import shutil

import numpy as np

from lqcd_gan import cli, io

SAMPLES = pathlib.Path(__file__).parents[1] / "io" / "run_samples"
FLAGS = "--lattice=4x2x2x2 --beta=5.5 --chains=2 --sweeps=1 --overrelax=1 --thermalization=16"


def loop_round(links, axis):
    lines = functools.reduce(np.matmul, np.moveaxis(links[axis], axis, 0))
    return np.trace(lines, axis1=-2, axis2=-1).mean() / 3


def generate(out, save):
    assert cli.main(["generate", *FLAGS.split(), f"--save={save}", "--configs=4", f"--out={out}"]) == 0
    return io.read_run(out)


def assert_loops_go_round(run, axis):
    expected = [loop_round(io.read_gauge(run.links_file(row)), axis) for row in range(4)]
    np.testing.assert_allclose(run.polyakov(), expected, atol=1e-6)
    assert run.polyakov_axis == axis


def test_a_new_run_takes_the_polyakov_loop_round_the_shortest_axis(tmp_path):
    assert_loops_go_round(generate(tmp_path, "links"), 1)


def test_an_old_run_keeps_its_axis_and_says_so(tmp_path, capsys):
    shutil.copytree(SAMPLES / "v1-polyakov", tmp_path, dirs_exist_ok=True)
    assert_loops_go_round(generate(tmp_path, "links,polyakov"), 0)
    assert "not the shortest axis" in capsys.readouterr().err


def test_an_old_run_keeps_its_flow_time_and_needs_no_polyakov_loop(tmp_path):
    shutil.copytree(SAMPLES / "v1-plain", tmp_path, dirs_exist_ok=True)
    run = generate(tmp_path, "none")
    assert (len(run), run.flow_times[-1], run.saved) == (4, 6, ())

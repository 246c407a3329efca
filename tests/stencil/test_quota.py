"""The default number of threads keeps within a container's CPU quota."""

import os

import pytest

from lqcd_gan import cgroups, stencil
from lqcd_gan.stencil import options

VERSION_1 = "cpu,cpuacct/job/cpu.cfs_quota_us", "cpu,cpuacct/job/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("groups", "files", "threads"),
    [
        ("0::/", {"cpu.max": "400000 100000"}, 4),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "9000000 100000"}, 64),
        ("0::/pod/job", {"pod/cpu.max": "300000 100000", "pod/job/cpu.max": "max 100000"}, 3),
        ("4:memory:/job\n3:cpu,cpuacct:/job", dict(zip(VERSION_1, ("300000", "50000"), strict=True)), 6),
        ("3:cpu,cpuacct:/job", dict(zip(VERSION_1, ("-1", "100000"), strict=True)), 64),
    ],
)
def test_threads_follow_the_quota(tmp_path, monkeypatch, groups, files, threads):
    for name, text in {**files, "own": groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cgroups, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cgroups, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(options, "_cpu_quota", cgroups.cpu_quota)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.delenv("LQCD_GAN_THREADS", raising=False)
    assert stencil.settings().threads == threads

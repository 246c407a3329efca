"""The GPUs that JAX is left with, in the environments that launchers give their tasks."""

import os
import socket
from unittest import mock

import jax
import pytest
from jax._src import distributed

from lqcd_gan import cli

FOUR = "CUDA_VISIBLE_DEVICES=0,1,2,3"
STEP = "SLURM_JOB_ID=7 SLURM_STEP_NODELIST=localhost SLURM_NTASKS=8 SLURM_PROCID=0"


def slurm(tasks, local):
    return f"{STEP} SLURM_STEP_TASKS_PER_NODE={tasks} SLURM_LOCALID={local}"


class Connecting(Exception):
    """Ends `initialize` once it has chosen its devices, before it opens a socket."""


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (f"{slurm('4(x2)', 2)} {FOUR} SLURM_GPUS_ON_NODE=4", "2"),  # examples/generate.slurm
        (f"{slurm('1(x8)', 0)} {FOUR} SLURM_GPUS_ON_NODE=4", "all"),
        (f"{slurm('2(x4)', 1)} {FOUR}", "2,3"),
        (f"{slurm('4,2(x2)', 1)} {FOUR} SLURM_NODEID=2", "2,3"),
        (f"{slurm('8', 5)} {FOUR}", "1"),
        (f"{slurm('4(x2)', 3)} CUDA_VISIBLE_DEVICES=0", "all"),  # each task sees only its own
        (f"{slurm('4(x2)', 3)} ROCR_VISIBLE_DEVICES=3", "all"),
        (f"{slurm('2(x4)', 1)} CUDA_VISIBLE_DEVICES=0,1 SLURM_GPUS_PER_TASK=a100:2", "all"),
        (f"{slurm('2(x4)', 1)} CUDA_VISIBLE_DEVICES=0,1 SLURM_TRES_PER_TASK=cpu=8,gres/gpu=2", "all"),
        (f"{slurm('2(x4)', 1)} CUDA_VISIBLE_DEVICES=2,3 SLURM_GPUS_ON_NODE=4", "all"),
        (f"{slurm('4(x2)', 3)} {FOUR} SLURM_GPUS_PER_TASK=1", "3"),  # with --gpu-bind=none
        (f"{slurm('4(x2)', 3)} SLURM_TRES_PER_TASK=cpu=8", "3"),  # SLURM does not manage the GPUs
        (f"{STEP} SLURM_LOCALID=0 SLURM_STEP_NUM_NODES=8 {FOUR}", "all"),
        (f"{slurm('4(x2)', 3)} {FOUR} JAX_LOCAL_DEVICE_IDS=0,1", "0,1"),
        (f"{slurm('1(x8)', 0)} {FOUR} OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=4", "1"),
        (f"SLURM_JOB_ID=7 SLURM_TASKS_PER_NODE=4 SLURM_LOCALID=0 {FOUR}", "all"),  # without srun
    ],
)
def test_each_task_gets_its_own_gpus(variables, expected, tmp_path, monkeypatch):
    options = {}
    monkeypatch.setattr(os, "environ", dict(word.split("=", 1) for word in variables.split()))
    monkeypatch.setattr(jax.config, "update", options.__setitem__)
    monkeypatch.setattr(distributed.config, "update", options.__setitem__)
    monkeypatch.setattr(distributed, "global_state", distributed.State())
    monkeypatch.setattr(distributed.xla_bridge, "backends_are_initialized", lambda: False)
    monkeypatch.setattr(
        distributed._jax, "get_distributed_runtime_service", mock.Mock(side_effect=Connecting)
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        coordinator = f"--coordinator=127.0.0.1:{probe.getsockname()[1]}"
    with pytest.raises(Connecting):
        cli.main(["generate", f"--out={tmp_path}", coordinator, "--processes=8", "--rank=0"])
    assert options.get("jax_cuda_visible_devices", "all") == expected

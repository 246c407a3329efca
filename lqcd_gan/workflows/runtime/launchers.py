"""Which of a node's GPUs belong to this process, from what SLURM or Open MPI tell it."""

import math
import re
from collections.abc import Mapping

_VISIBLE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def own_gpus(variables: Mapping[str, str]) -> list[int] | None:
    """This process's share of the GPUs that it sees; None for all of them.

    JAX's own guess is the one GPU with the process's number on its node. That leaves GPUs idle where a node
    has fewer processes, and names a GPU that does not exist where each process sees only its own.

    Args:
        variables: The environment.
    """
    rank, processes = _place_on_node(variables)
    if processes == 1 or variables.get("JAX_LOCAL_DEVICE_IDS"):
        return None
    on_node = int(variables.get("SLURM_GPUS_ON_NODE", 0))
    listed = (len(variables[name].split(",")) for name in _VISIBLE_VARIABLES if variables.get(name))
    visible = next(listed, on_node or processes)
    if visible <= max(1, _gpus_per_task(variables), on_node // processes):
        return None  # it sees only its own
    share = max(1, visible // processes)
    return [(rank * share + offset) % visible for offset in range(share)]


def _place_on_node(variables: Mapping[str, str]) -> tuple[int, int]:
    """This process's number among those on its node, and how many they are."""
    if "OMPI_COMM_WORLD_LOCAL_RANK" in variables:  # first, since mpirun may itself run under SLURM
        return int(variables["OMPI_COMM_WORLD_LOCAL_RANK"]), int(variables["OMPI_COMM_WORLD_LOCAL_SIZE"])
    if "SLURM_STEP_NODELIST" not in variables:  # not started by srun
        return 0, 1
    rank = int(variables["SLURM_LOCALID"])
    if tasks := variables.get("SLURM_STEP_TASKS_PER_NODE") or variables.get("SLURM_TASKS_PER_NODE"):
        groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", tasks)  # 4(x2),3 stands for 4, 4 and 3
        by_node = [int(count) for count, nodes in groups for _ in range(int(nodes or 1))]
        return rank, by_node[int(variables.get("SLURM_NODEID", 0))]
    nodes = variables.get("SLURM_STEP_NUM_NODES") or variables.get("SLURM_NNODES", "1")
    return rank, math.ceil(int(variables["SLURM_NTASKS"]) / int(nodes))


def _gpus_per_task(variables: Mapping[str, str]) -> int:
    """The N of --gpus-per-task=[TYPE:]N or --tres-per-task=gres/gpu[:TYPE]=N; zero without either."""
    asked = f"gpu:{variables.get('SLURM_GPUS_PER_TASK', '')},{variables.get('SLURM_TRES_PER_TASK', '')}"
    found = re.search(r"gpu[^,]*[:=](\d+)(?:,|$)", asked)
    return int(found[1]) if found else 0

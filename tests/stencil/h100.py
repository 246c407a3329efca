"""XLA's CUDA compiler takes our kernels for an H100. `make h100` installs it and runs this, with no GPU."""

import pathlib
import re
import subprocess

import jax
import nvidia
import pytest
from jax.experimental import topologies

from lqcd_gan.stencil.cuda import launch
from tests.gauge.kernels import KERNELS

H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448  shared_memory_per_core: 233472
  device_memory_size: 85000000000  memory_bandwidth: 3352000000000  l2_cache_size: 52428800
}
"""


@pytest.mark.parametrize(
    ("name", "dtype"), [*((name, "complex64") for name in KERNELS), ("heatbath", "complex128")]
)
def test_compiles_for_an_h100(name, dtype, monkeypatch, tmp_path):
    modules, ptx_fn = set(), launch.ptx
    monkeypatch.setattr(launch, "ptx", lambda code: modules.add(ptx_fn(code)) or ptx_fn(code))
    (device,) = topologies.get_topology_desc("h100", "cuda", target_config=H100, topology="1x1x1").devices
    with jax.enable_x64(dtype == "complex128"):
        sharding = jax.sharding.make_single_device_sharding(device)
        batch = jax.ShapeDtypeStruct((3, 4, 4, 4, 4, 4, 3, 3), dtype, sharding=sharding)
        compiled = jax.jit(jax.vmap(KERNELS[name])).lower(batch).compile().as_text()
    assert set(re.findall(r'custom_call_target="(.*?)"', compiled)) == {"__gpu$xla.gpu.ptx"}
    # XLA hands our PTX to the driver as it is, so NVIDIA's assembler must judge it here.
    assembler = next(pathlib.Path(nvidia.__path__[0]).glob("*/bin/ptxas"))
    assert modules
    for module in modules:
        (tmp_path / "kernel.ptx").write_text(module)
        subprocess.run([assembler, "--gpu-name=sm_90", "kernel.ptx"], cwd=tmp_path, check=True)

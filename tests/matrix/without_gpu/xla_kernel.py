"""Compiles a function with JAX's XLA for each capability given. Prints what it made for each."""

# ruff: noqa: E402

import glob
import json
import os
import re
import sys
import tempfile
from pathlib import Path

DUMP = tempfile.TemporaryDirectory()
os.environ.update(
    JAX_SKIP_CUDA_CONSTRAINTS_CHECK="1",
    JAX_PLATFORMS="cpu",
    XLA_FLAGS=f"--xla_dump_to={DUMP.name} --xla_gpu_autotune_level=0 --xla_dump_emitter_re=ptx",
)

import jax
import jax.numpy as jnp
from jax.experimental import serialize_executable, topologies

# Limits that every GPU meets.
DEVICE = """platform_name: "CUDA" device_description_str: "absent" dnn_version_info { major: 9 minor: 10 }
gpu_device_info {
  cuda_compute_capability { major: %s minor: %s } core_count: 40 fpus_per_core: 64 clock_rate_ghz: 1.5
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 1024
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 49152 shared_memory_per_core: 65536
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
  device_memory_size: 8000000000 memory_bandwidth: 300000000000 l2_cache_size: 2000000
}"""


def compile_for(capability):
    description = DEVICE % tuple(capability.split("."))
    topology = topologies.get_topology_desc("absent", "cuda", target_config=description, topology="1x1x1")
    sharding = jax.sharding.SingleDeviceSharding(topology.devices[0])
    step = jax.jit(jax.grad(lambda x: jnp.sum(jnp.sin(x) * jnp.exp(x)) ** 2))
    earlier = set(glob.glob(f"{DUMP.name}/*.ptx"))
    compiled = step.lower(jax.ShapeDtypeStruct((1024,), "float32", sharding=sharding)).compile()
    ptx = "".join(Path(path).read_text() for path in set(glob.glob(f"{DUMP.name}/*.ptx")) - earlier)
    return {
        "targets": sorted(set(re.findall(r"\.target sm_(\d+)", ptx))),
        "has_machine_code": b"\x7fELF" in serialize_executable.serialize(compiled)[0],
    }


jax.devices()
print(json.dumps({capability: compile_for(capability) for capability in sys.argv[1:]}))

"""The probe in real images, on the CPU."""

import json
import subprocess
from pathlib import Path

import pytest

from envbuild.manifest.project import load_project
from envbuild.model import image_paths
from envbuild.model.image_paths import IN_IMAGE
from envbuild.runtime import docker as engine
from envbuild.workflows.build import build_image
from tests.support.rig import docker

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600), pytest.mark.usefixtures("docker_engine")]

TF1 = "tf1.15-cu10.0"
CONVOLUTIONS = {
    TF1: ("tensorflow", "tensorflow.nn.conv2d"),
    "torch1.13-cu11.7": ("torch", "torch.nn.functional.conv2d"),
    "jax0.11-cu13": ("jax", "jax.lax.conv_general_dilated"),
}
OFF_BY_ONE_PERCENT = """
import sys
if b"--worker" in open("/proc/self/cmdline", "rb").read():
    import {0}
    right = {1}
    {1} = lambda *arguments, **options: right(*arguments, **options) * 1.01
"""


def run_in(name, options, *command):
    engine.load(build_image(load_project(name)).image, image_paths.local_tag(name))
    done = docker(
        "run", "--rm", "--network=none", *options, image_paths.local_tag(name), *command, check=False
    )
    return json.loads(done.stdout)


def check(name, *options):
    report = run_in(name, options, "envbuild-check", "--cpu", "--json")
    return [one["cause"] for one in report["findings"]], {
        one["name"]: one["status"] for one in report["checks"]
    }


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_it_passes_for_any_user_on_a_read_only_file_system(name):
    causes, statuses = check(name, "--read-only", "--user=4321:4321")
    assert (causes, set(statuses.values())) == ([], {"pass"})


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_a_convolution_that_is_off_by_one_percent_fails(tmp_path, name):
    (tmp_path / "sitecustomize.py").write_text(OFF_BY_ONE_PERCENT.format(*CONVOLUTIONS[name]))
    causes, statuses = check(name, f"--volume={tmp_path}:/patch", "--env=PYTHONPATH=/patch")
    assert (causes, statuses["conv"], statuses["lstm"]) == (["wrong-numbers"], "fail", "pass")


@pytest.mark.parametrize("folder", ["/usr/lib/x86_64-linux-gnu", "/usr/local/nvidia/lib64"])
def test_libcuda_so_resolves_for_any_user_on_a_read_only_file_system(tmp_path, folder):
    driver = tmp_path / "libcuda.so.1"
    source = "int cuInit(int flags) { return 100; }"
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", driver], input=source, text=True, check=True)
    options = ["--read-only", "--user=4321:4321", f"--volume={driver}:{folder}/libcuda.so.1:ro"]
    start = "import ctypes; print(ctypes.CDLL('libcuda.so').cuInit(0))"
    assert run_in(TF1, options, "python", "-c", start) == 100


def test_xla_without_its_tools_fails():
    causes, statuses = check("jax0.11-cu13", "--env=XLA_FLAGS=--xla_gpu_cuda_data_dir=/tmp")
    assert (causes, statuses["toolchain"]) == (["cuda-library-missing"], "fail")


def test_the_gpu_graphs_of_tensorflow_1_have_gpu_kernels_and_never_fall_back():
    script = Path(__file__).with_name("gpu_graphs.py")
    found = run_in(TF1, [f"--volume={script}:/graphs.py"], "python", "/graphs.py", IN_IMAGE.own)
    assert {"Conv2DBackpropFilter", "CudnnRNNV3", "CudnnRNNBackpropV3"} <= set(found["operations"])
    assert found["lacking"] == []
    assert len(found["refusals"]) == 4

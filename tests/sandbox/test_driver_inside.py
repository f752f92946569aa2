"""The driver as real frameworks meet it: a stand-in that fails, and the real one where there is a GPU."""

import pytest

from envbuild.matrix.hosts import detect_host
from tests.doctor.failing_driver import failing_driver
from tests.doctor.made_up_nvml import made_up_nvml
from tests.support.cli import causes_in, envbuild, envbuild_json

pytestmark = pytest.mark.timeout(1800)

NAME = "tf1.15-cu10.0"
START_TENSORFLOW = "import tensorflow as tf; print(tf.test.is_gpu_available())"


@pytest.mark.heavy
@pytest.mark.parametrize("runtime_name", ["sandbox", "host"])
def test_a_driver_that_fails_is_loaded_and_its_failure_reported(tmp_path, monkeypatch, runtime_name):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(failing_driver(tmp_path / "driver", [803])))
    chosen = NAME, f"--runtime={runtime_name}"
    code, result = envbuild_json("validate", *chosen, cwd=tmp_path)
    assert (code, causes_in(result)) == (1, ["driver-not-loaded"])
    assert "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" in str(result["findings"])

    made_up_nvml(tmp_path / "driver")  # `run` starts nothing on a host that lists no GPU.
    done = envbuild("run", *chosen, "--ignore-fit", "--", "python", "-c", START_TENSORFLOW, cwd=tmp_path)
    assert "failed call to cuInit" in done.stderr
    assert "803" in done.stderr
    assert done.stdout.split() == ["False"]


@pytest.mark.gpu
def test_the_real_driver_passes_the_check_and_only_the_chosen_gpu_is_there(tmp_path):
    uuids = detect_host().uuids
    assert uuids, "NVML finds no GPU."
    name = envbuild_json("resolve", "torch")[1]["environment"]["name"]
    code, result = envbuild_json("validate", name, "--runtime=sandbox")
    assert (code, result["device"], result["runtime"]) == (0, "gpu", "sandbox"), result["findings"]

    run = "run", name, "--runtime=sandbox", f"--gpus={uuids[-1]}", "--"
    listed = envbuild(*run, "nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader", cwd=tmp_path)
    assert uuids[-1] in listed.stdout, listed.stderr
    counted = envbuild(*run, "python", "-c", "import torch; print(torch.cuda.device_count())", cwd=tmp_path)
    assert counted.stdout.split() == ["1"], counted.stderr

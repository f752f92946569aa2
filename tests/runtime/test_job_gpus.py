"""A job's GPU 0 is not the machine's GPU 0, so an engine must be told the UUID."""

from types import SimpleNamespace

import pynvml

from envbuild.matrix import hosts
from envbuild.workflows.containers import choose_gpus


def test_an_index_becomes_the_uuid_that_nvml_gives_for_it(monkeypatch):
    answers = {
        "nvmlInit": None,
        "nvmlShutdown": None,
        "nvmlSystemGetDriverVersion": "550.54",
        "nvmlDeviceGetCount": 1,
        "nvmlDeviceGetHandleByIndex": object(),
        "nvmlDeviceGetCudaComputeCapability": (8, 0),
        "nvmlDeviceGetMemoryInfo": SimpleNamespace(total=40 << 30),
        "nvmlDeviceGetName": "NVIDIA A100",
        "nvmlDeviceGetUUID": "GPU-5d2e",
    }
    for name, answer in answers.items():
        monkeypatch.setattr(pynvml, name, lambda *_, answer=answer: answer)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert choose_gpus(None, hosts.detect_host()) == ("GPU-5d2e",)

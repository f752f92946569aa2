"""Through the real bindings, on a stand-in for NVML."""

import os
import subprocess
import sys

from envbuild.check.report import GpuFound, ProbeReport, nothing_ran
from envbuild.matrix.hosts import Gpu, Host
from tests.doctor.made_up_nvml import made_up_nvml
from tests.support.cli import envbuild_json


def test_a_lost_gpu_shifts_no_other(tmp_path):
    code = (
        "from envbuild.matrix.hosts import detect_host; host = detect_host(); one = host.only(['GPU-102']); "
        "print(host.indexes, host.uuids, one.indexes, len(one.gpus))"
    )
    variables = os.environ | {"LD_LIBRARY_PATH": str(made_up_nvml(tmp_path))}
    printed = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert printed == "(0, 2) ('GPU-100', 'GPU-102') (2,) 1\n"


def test_a_name_that_is_not_text_stops_no_command(tmp_path):
    folder = made_up_nvml(tmp_path, name=r"\xf8\x95\xa0", driver="555.85")
    variables = {"LD_LIBRARY_PATH": str(folder), "DOCKER_HOST": f"unix://{tmp_path}/no-engine"}
    code, report = envbuild_json("memory", "--cells", 320, "--features", 40, env=variables)
    assert (code, report.get("memory_bytes")) == (0, 40 << 30)
    _, report = envbuild_json("doctor", env=variables)
    assert {link["name"]: link["detail"] for link in report["links"]}["GPU 0"].startswith("NVIDIA GPU, ")


def test_a_gpu_that_cuda_does_not_see_is_not_judged():
    from envbuild.check.on_host import visible_part

    host = Host((Gpu("GeForce GT 710", "3.5"), Gpu("Tesla T4", "7.5")), "470", ("GPU-a", "GPU-b"), (0, 1))
    cuda = ProbeReport(True, (), None, (), gpus=(GpuFound(0, "Tesla T4", "7.5", uuid="GPU-b"),))
    assert visible_part(host, cuda).gpus == host.gpus[1:]
    assert visible_part(host, nothing_ran()) == host

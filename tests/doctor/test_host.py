"""The links, on made-up /sys, /proc and /dev trees and made-up readings."""

import getpass
import socket

import pynvml
import pytest

from envbuild.base.findings import finding
from envbuild.doctor.checks import probe_options
from envbuild.doctor.engines import cdi_check, docker_check
from envbuild.doctor.gpus import Card, card_check
from envbuild.doctor.kernel import Kernel
from envbuild.doctor.report import HostCheck, findings_of, summarise

CARD = "sys/bus/pci/devices/0000:01:00.0"
HEALTHY = {
    f"{CARD}/vendor": "0x10de\n",
    f"{CARD}/class": "0x030200\n",
    "proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19\n",
    "dev/nvidia0": "",
    "dev/nvidiactl": "",
    "dev/nvidia-uvm": "",
}


def kernel(root, without="nothing", extra=None, gpu_answers=False):
    for name, text in (HEALTHY | (extra or {})).items():
        if not name.startswith(without):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
    return Kernel(root, gpu_answers=gpu_answers)


def faults(kernel, library="535.104.05"):
    return findings_of([kernel.card(), kernel.module(library), kernel.device_nodes()])


def test_a_healthy_kernel_has_no_fault(tmp_path):
    assert faults(kernel(tmp_path)) == []


@pytest.mark.parametrize(
    ("without", "extra", "cause", "command"),
    [
        (("sys", "proc", "dev"), {}, "gpu-not-exposed", "lspci"),
        (("proc", "dev"), {}, "driver-not-loaded", "modprobe nvidia"),
        ("dev/nvidia-uvm", {}, "driver-not-loaded", "nvidia-modprobe -u"),
        ("dev", {".dockerenv": ""}, "gpu-not-exposed", "--gpus all"),
        (
            ("proc", "dev"),
            {"sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c": "\6\0\0\0\1"},
            "driver-not-loaded",
            "mokutil",
        ),
    ],
)
def test_the_lowest_broken_link_leads(tmp_path, without, extra, cause, command):
    first = faults(kernel(tmp_path, without, extra))[0]
    assert first.cause == cause
    assert command in first.fix


def test_nouveau_is_named(tmp_path):
    found = kernel(tmp_path, ("proc", "dev"))
    (tmp_path / CARD / "driver").symlink_to("../../drivers/nouveau")
    assert "nouveau" in faults(found)[0].message


def test_libraries_that_differ_from_the_module_are_a_fault_unless_they_work(tmp_path):
    (found,) = faults(kernel(tmp_path), "550.54.15")
    assert found.cause == "driver-not-loaded"
    assert "535.104.05" in found.message
    assert "550.54.15" in found.message
    assert faults(kernel(tmp_path, gpu_answers=True), "550.54.15") == []


def test_a_gpu_that_answers_in_a_sandbox_is_not_doubted(tmp_path):
    assert faults(Kernel(tmp_path, gpu_answers=True)) == []


@pytest.mark.parametrize(
    ("log", "status"),
    [
        (None, "not-run"),
        (b"[1.0] nvidia: loading out-of-tree module taints kernel.\n", "pass"),
        (b"[9.0] NVRM: Xid (PCI:0000:01:00): 13, Graphics Exception\n", "warn"),
        (b"[9.0] Out of memory: Killed process 12 (python)\n", "warn"),
        (b"[9.0] NVRM: API mismatch: the client has the version 550.54.15\n", "warn"),
        (b"[9.0] NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.\n", "fail"),
    ],
)
def test_only_the_cards_own_events_fail_a_working_host(tmp_path, log, status):
    assert kernel(tmp_path, gpu_answers=True).events(log).status == status


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ({"slowdowns": 0x5, "ecc_errors": 0}, []),  # Idle, and at its power cap.
        ({"compute_mode": pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS}, []),
        (
            {"compute_mode": pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS, "processes": 1},
            [("gpu-busy", "warning")],
        ),
        ({"compute_mode": pynvml.NVML_COMPUTEMODE_PROHIBITED}, [("gpu-not-exposed", "error")]),
        ({"trouble": "GPU is lost"}, [("gpu-unstable", "error")]),
        ({"ecc_errors": 2}, [("gpu-unstable", "error")]),
        ({"repair_failed": True}, [("gpu-unstable", "error")]),
        ({"repair_pending": True}, [("gpu-unstable", "warning")]),
        ({"slowdowns": 0x88}, [("gpu-unstable", "warning")]),
        ({"used_bytes": 95, "total_bytes": 100}, [("out-of-memory", "warning")]),
    ],
)
def test_a_cards_health(readings, expected):
    findings = card_check(Card(1, "Tesla T4", **readings)).findings
    assert [(one.cause, one.severity) for one in findings] == expected
    assert all("GPU 1" in one.message and "`" in one.fix for one in findings)


def test_the_checks_get_more_time_where_the_driver_has_to_compile():
    compiling = HostCheck(
        "packages", "", (finding("compiled-at-start", "It has PTX only.", severity="warning"),)
    )

    def patience(checks):
        return [flag for flag in probe_options(checks).flags if flag != "--json"]

    assert (patience([HostCheck("card", "")]), patience([compiling])) == ([], ["--timeout=1800"])


def test_docker_needs_a_runtime_a_hook_or_cdi_that_it_reads():
    assert docker_check({"Runtimes": {"nvidia": {}}}, has_cdi=False, has_hook=False).status == "pass"
    assert docker_check({}, has_cdi=False, has_hook=True).status == "pass"
    assert docker_check({"CDISpecDirs": ["/etc/cdi"]}, has_cdi=True, has_hook=False).status == "pass"
    assert docker_check({"Runtimes": {"runc": {}}}, has_cdi=True, has_hook=False).status == "warn"


def test_cdi_goes_stale_with_an_upgrade():
    spec = "hostPath: /usr/lib/libcuda.so.535.104.05\nlink: libcuda.so.1"
    assert [cdi_check(spec, driver).status for driver in ("535.104.05", "550.54.15")] == ["pass", "warn"]


def test_the_summary_keeps_versions_and_loses_what_is_private(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")
    monkeypatch.setattr(socket, "gethostname", lambda: "lab-7")
    message = (
        "ada on lab-7: /srv/Client Work/ada2/libcudnn.so.7 with GPU-8f6e1c0a-77aa, HF_TOKEN=hf_abc, "
        "tcp://me:pw@10.1.2.3:2375 and /dev/nvidia0 at 7.6.5.32"
    )
    text = summarise("", [finding("cudnn-missing", message, evidence=["secret line"])])
    assert "<user> on <host>: .../libcudnn.so.7 with <uuid>, HF_TOKEN=<secret> <address> and" in text
    assert "/dev/nvidia0 at 7.6.5.32" in text
    assert "secret line" not in text

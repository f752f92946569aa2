"""A newer CUDA library on an older kernel module. The libraries are stand-ins, and run no check."""

import sys
from pathlib import Path

import pytest

from envbuild.base.findings import finding
from envbuild.check.report import DriverFound, GpuFound, ProbeReport
from envbuild.doctor import checks
from envbuild.doctor.kernel import Kernel
from envbuild.matrix.hosts import Host
from tests.doctor.failing_driver import failing_driver

HOST = Host((), "470.57.02")
NOT_FOR_THIS_GPU = 804


def install(root, cuda, release, error):
    (root / f"usr/local/cuda-{cuda}").mkdir(parents=True)
    folder = failing_driver(root / f"usr/local/cuda-{cuda}/compat", [error])
    (folder / "libcuda.so.1").rename(folder / f"libcuda.so.{release}")
    (folder / "libcuda.so.1").symlink_to(f"libcuda.so.{release}")
    return folder


def test_the_newest_package_that_starts_is_found(tmp_path):
    from envbuild.matrix.hosts import find_compat_package

    install(tmp_path, "11.0", "450.80.02", 0)
    install(tmp_path, "13.0", "580.65.06", NOT_FOR_THIS_GPU)
    assert find_compat_package(HOST, tmp_path) is None
    install(tmp_path, "12.0", "525.60.13", 0)
    folder = install(tmp_path, "12.2", "535.104.05", 0)
    found = find_compat_package(HOST, tmp_path)
    assert (found.folder, found.driver) == (folder, "535.104.05")


@pytest.mark.parametrize("starts, judged_by", [(True, "535.104.05"), (False, "470.57.02")])
def test_packages_are_judged_by_the_library_in_use(monkeypatch, starts, judged_by):
    monkeypatch.setattr(checks, "detect_host", lambda: HOST)
    monkeypatch.setattr(checks, "audit_python", lambda _, host: [finding("not-checked", host.driver)])
    gpus = (GpuFound(0, "Tesla T4", "7.5"),) if starts else ()
    cuda = ProbeReport(starts, (), None, (), driver=DriverFound("535.104.05", "12.2"), gpus=gpus)
    assert checks.check_packages(Path(sys.executable), cuda).findings[0].message == judged_by


def test_a_package_that_would_help_is_offered(monkeypatch, tmp_path):
    monkeypatch.setenv(
        "LD_LIBRARY_PATH", f"/usr/lib:{(folder := install(tmp_path, '12.2', '535.104.05', 0))}"
    )
    monkeypatch.setattr(checks, "detect_host", lambda: HOST)
    monkeypatch.setattr(checks, "audit_python", lambda *_: [finding("driver-too-old", "It needs 525.")])
    [found] = checks.check_packages(Path(sys.executable), ProbeReport(False, (), None, ())).findings
    assert str(folder) in found.fix


def test_doctor_names_a_package_that_works_and_one_that_the_gpu_refuses(tmp_path):
    (tmp_path / "proc/driver/nvidia").mkdir(parents=True)
    (tmp_path / "proc/driver/nvidia/version").write_text("NVRM version: Kernel Module  470.57.02\n")
    assert "forward-compatibility" in Kernel(tmp_path, gpu_answers=True).module("535.104.05").detail
    assert "cuda-compat" in Kernel(tmp_path, gpu_answers=False).module("535.104.05").findings[0].fix

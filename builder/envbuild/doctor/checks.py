"""Runs `doctor`'s checks in their order, from the card up to the framework."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from envbuild.audit import audit_python
from envbuild.base.findings import Finding, causes
from envbuild.base.terminal import say
from envbuild.check.on_host import (
    ProbeOptions,
    find_python,
    query_driver,
    run_probe,
    started_by,
    visible_part,
)
from envbuild.check.report import ProbeReport
from envbuild.doctor.gpus import cards
from envbuild.doctor.kernel import Kernel, read_kernel_log
from envbuild.doctor.report import HostCheck, findings_of
from envbuild.matrix.hosts import Host, detect_host, find_compat_package, is_newer_branch


def check_machine(
    python: str | None, framework: str | None, soak_seconds: int, *, with_engines: bool
) -> tuple[list[HostCheck], ProbeReport | None]:
    """The probe runs, and so gives a report, only for a Python or a soak."""
    interpreter = None if python is None else find_python(python)
    cuda = query_driver()
    checks = check_host(cuda, with_engines=with_engines)
    if interpreter:
        say("Reading the environment's packages.")
        checks.append(check_packages(interpreter, cuda))
    elif not soak_seconds:
        return checks, None
    say(f"Running the checks{f', then a soak of {soak_seconds} s' if soak_seconds else ''}.")
    report = run_probe(interpreter or Path(sys.executable), probe_options(checks, framework, soak_seconds))
    return [*checks, probe_check(report, checks)], report


def check_host(cuda: ProbeReport, root: Path = Path("/"), *, with_engines: bool = True) -> list[HostCheck]:
    kernel = Kernel(root, gpu_answers=bool(cuda.gpus))
    checks = [
        kernel.card(),
        kernel.module(cuda.driver.version if cuda.driver else None),
        kernel.device_nodes(),
        kernel.events(read_kernel_log()),
        *cards(),
        _cuda_check(cuda, kernel.in_container),
    ]
    if with_engines:
        from envbuild.doctor.engines import check_engines  # Docker's client is needed for nothing else.

        checks += check_engines(root, kernel.module_version)
    return checks


def _cuda_check(cuda: ProbeReport, in_container: bool) -> HostCheck:
    parts = [f"GPUs in sight: {len(cuda.gpus)}"]
    if cuda.driver:
        parts.append(f"driver {cuda.driver.version or 'of unknown version'}, up to CUDA {cuda.driver.cuda}")
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        parts.append(f"CUDA_VISIBLE_DEVICES={visible!r}")
    findings = cuda.findings
    if not (cuda.driver or in_container):
        general = causes()["gpu-not-exposed"].fix
        fix = "Install the driver with its CUDA library. `ldconfig -p | grep libcuda.so.1` must find it."
        findings = tuple(replace(one, fix=fix) if one.fix == general else one for one in findings)
    return HostCheck("CUDA", ", ".join(parts), findings)


def check_packages(python: Path, cuda: ProbeReport) -> HostCheck:
    host = visible_part(detect_host(), cuda)
    library = cuda.driver.version if cuda.driver and cuda.gpus else None
    if is_newer_branch(library, host.driver):  # It started, so it is a forward-compatibility package.
        host = replace(host, driver=library)
    findings = [_with_idle_package(one, host) for one in audit_python(started_by(python), host)]
    # A wrong cuDNN asks for libraries of its own, whose absence is then only a symptom.
    findings.sort(key=lambda one: one.cause != "cudnn-version-mismatch")
    return HostCheck("packages", str(python), tuple(findings))


def _with_idle_package(found: Finding, host: Host) -> Finding:
    if found.cause != "driver-too-old" or not (package := find_compat_package(host)):
        return found
    offer = f"This host also has the CUDA library of driver {package.driver}, for forward compatibility:"
    return replace(found, fix=f"{found.fix} {offer} try {package.folder} at the front of LD_LIBRARY_PATH.")


def probe_options(
    earlier: Sequence[HostCheck], framework: str | None = None, soak_seconds: int = 0
) -> ProbeOptions:
    compiles = any(one.cause == "compiled-at-start" for one in findings_of(earlier))
    return ProbeOptions(soak_seconds=soak_seconds, framework=framework, compiles_ptx=compiles)


def probe_check(report: ProbeReport, earlier: Sequence[HostCheck]) -> HostCheck:
    """Leaves out the probe's findings that an earlier check has already reported."""
    said = {one.message for one in findings_of(earlier)}
    proved = {one.cause for one in earlier[-1].findings if one.severity == "error"}
    if "no-framework" in proved:
        proved.add("python-package-conflict")
    findings = tuple(one for one in report.findings if one.message not in said and one.cause not in proved)
    ran = [check.status for check in report.checks if check.status != "not-run"]
    detail = f"{ran.count('pass')} of {len(ran)} passed" if ran else "no convolution or LSTM ran"
    if report.framework:
        detail = f"{report.framework.name} {report.framework.version}: {detail}"
    return HostCheck("checks", detail, findings, checked=bool(ran) and "fail" not in ran)

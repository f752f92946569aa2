"""The sandbox and the container engines: whether each is usable. None is needed to train on the host."""

import re
import shutil
from pathlib import Path
from typing import Any

from envbuild.base.errors import CannotDo
from envbuild.base.findings import finding
from envbuild.doctor.kernel import read_text_or_empty
from envbuild.doctor.report import HostCheck
from envbuild.runtime.docker import client, engine_errors
from envbuild.sandbox.bubblewrap import find_bubblewrap

_CDI_FOLDERS = ("etc/cdi", "var/run/cdi")
_GENERATE_CDI = "`sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`"


def check_engines(root: Path, driver: str | None) -> list[HostCheck]:
    specs = (path for folder in _CDI_FOLDERS for path in (root / folder).glob("*"))
    cdi = "".join(filter(lambda text: "nvidia.com/gpu" in text, map(read_text_or_empty, specs)))
    checks = [_sandbox(), _docker(bool(cdi))]
    if shutil.which("podman"):
        checks.append(_podman(bool(cdi)))
    if shutil.which("apptainer"):
        checks.append(HostCheck("apptainer", "installed; it needs no toolkit"))
    if cdi:
        checks.append(cdi_check(cdi, driver))
    return checks


def _sandbox() -> HostCheck:
    try:
        bubblewrap = find_bubblewrap(overlay=True)
    except CannotDo as error:
        found = finding(error.cause, error.message, error.fix, severity="warning")
        return HostCheck("sandbox", "cannot be used", (found,))
    way = "in a user namespace" if bubblewrap.has_user_namespace else "as root"
    return HostCheck("sandbox", f"works, {way}; it needs no toolkit")


def _docker(has_cdi: bool) -> HostCheck:
    try:
        with engine_errors("describe itself"):
            info = client().info()
    except CannotDo as error:
        installed = shutil.which("docker")
        found = finding(error.cause, error.message, error.fix, severity="warning" if installed else "note")
        return HostCheck(
            "docker", "does not answer" if installed else "not installed", (found,), checked=False
        )
    return docker_check(info, has_cdi, has_hook=bool(shutil.which("nvidia-container-runtime-hook")))


def docker_check(info: dict[str, Any], has_cdi: bool, has_hook: bool) -> HostCheck:
    version = info.get("ServerVersion", "")
    # The hook alone is enough for --gpus, and Docker Desktop brings its own under WSL.
    if "nvidia" in (info.get("Runtimes") or ()) or has_hook or (has_cdi and info.get("CDISpecDirs")):
        return HostCheck("docker", f"{version}, with the NVIDIA Container Toolkit")
    message = "Docker has no NVIDIA Container Toolkit, so `--gpus all` fails."
    fix = (
        "Install nvidia-container-toolkit, then run "
        "`sudo nvidia-ctk runtime configure --runtime=docker && sudo systemctl restart docker`."
    )
    found = finding("gpu-not-exposed", message, fix, severity="warning")
    return HostCheck("docker", f"{version}, without the NVIDIA Container Toolkit", (found,))


def _podman(has_cdi: bool) -> HostCheck:
    if has_cdi:
        return HostCheck("podman", "installed")
    fix = f"Install nvidia-container-toolkit, then run {_GENERATE_CDI}."
    found = finding("gpu-not-exposed", "Podman has no CDI description of the GPUs.", fix, severity="warning")
    return HostCheck("podman", "installed, without CDI", (found,))


def cdi_check(spec: str, driver: str | None) -> HostCheck:
    """A description names the driver's files by version, so an upgrade leaves it stale."""
    versions = set(re.findall(r"libcuda\.so\.(\d{3}(?:\.\d+)+)", spec))
    if not driver or versions <= {driver}:
        return HostCheck("CDI", "describes the GPUs")
    message = f"The CDI description of the GPUs is for driver {min(versions - {driver})}, not {driver}."
    return HostCheck(
        "CDI", "stale", (finding("gpu-not-exposed", message, f"Run {_GENERATE_CDI}.", severity="warning"),)
    )

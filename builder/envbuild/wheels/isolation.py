"""The one place where a package's own code runs on this machine."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from envbuild.base import http
from envbuild.base.errors import CannotDo
from envbuild.base.permissions import permissions
from envbuild.base.process import run_program
from envbuild.base.terminal import without_credentials


def require_permission(package: str) -> None:
    if not permissions.run_package_code:
        message = f"{package} has no wheel. Building it would run its code on this machine."
        raise CannotDo(message, cause="needs-source-build")


def run_foreign(
    package: str, command: Sequence[str | Path], scratch: Path, variables: Mapping[str, str]
) -> subprocess.CompletedProcess[str]:
    """Runs with its home in `scratch` and no credential. Nothing stops it from opening files."""
    require_permission(package)
    clean = {name: without_credentials(value) for name, value in http.proxy_variables().items()}
    if bundle := http.ca_bundle():
        clean |= http.ca_variables(bundle)
    for name, folder in ("HOME", scratch / "home"), ("TMPDIR", scratch / "tmp"):
        folder.mkdir(exist_ok=True)
        clean[name] = str(folder)
    clean |= {
        "PATH": f"{scratch}/venv/bin:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONNOUSERSITE": "1",
        "PIP_NO_INDEX": "1",  # What a build needs is installed for it, as of the lock's date.
    }
    return run_program(command, cwd=scratch, env=clean | dict(variables), merge_stderr=True, umask=0o022)

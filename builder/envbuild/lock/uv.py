"""Runs uv's solver with this user's mirror, proxy and CA settings, and none of their other uv settings."""

import os
import re
import subprocess
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

import tomli_w
from uv import find_uv_bin

from envbuild.base import http
from envbuild.base.terminal import without_credentials
from envbuild.fetch import mirrors
from envbuild.fetch.downloads import cache_folder
from envbuild.matrix.base_system import base_system
from envbuild.model.environment import Environment

_PASSED_ON = {
    "HOME",
    "NETRC",
    "SSH_AUTH_SOCK",
    "SSL_CERT_DIR",
    "TMPDIR",
    "UV_HTTP_TIMEOUT",
    "XDG_CONFIG_HOME",
}

# uv holds the user's logins, so it must start no package's build. Its --no-build would hide source-only
# releases from the solver. Instead, any Python that it starts for a build loads this first, and exits.
_BUILD_STOPPED = "envbuild stopped this build"
_STOP_BUILDS = f"import os\nos.write(2, b{_BUILD_STOPPED!r})\nos._exit(1)\n"


class UvFailed(Exception):
    @property
    def wanted_build(self) -> tuple[str, str | None] | None:
        """The name of the package that uv could read only by building it, and its version if on an index."""
        found = re.search(r"Failed to (?:download and )?build `([\w.-]+)(?:==([^`]+))?", str(self))
        return (found[1], found[2]) if found and _BUILD_STOPPED in str(self) else None

    @property
    def is_network(self) -> bool:
        signs = "Failed to fetch", "error sending request", "Git operation failed", "Failed to download `"
        return any(sign in str(self) for sign in signs)


def end_of(day: date) -> str:
    """uv reads a bare date in the local time zone, which would give each user another lock."""
    return f"{day}T23:59:59Z"


def date_settings(as_of: date) -> dict[str, Any]:
    backends = end_of(max(as_of, base_system().build_backends_from))
    exceptions = {"pip": False, "setuptools": backends, "wheel": backends}
    return {"exclude-newer": end_of(as_of), "exclude-newer-package": exceptions}


def run_uv(environment: Environment, arguments: list[str], folder: Path, settings: Mapping[str, Any]) -> None:
    (guard := folder / "guard").mkdir(exist_ok=True)
    (guard / "sitecustomize.py").write_text(_STOP_BUILDS)
    (folder / "settings.toml").write_text(tomli_w.dumps({**settings, "no-build-isolation": True}))
    variables = {
        name: value for name, value in os.environ.items() if name in _PASSED_ON or name.startswith("GIT_")
    }
    variables |= http.proxy_variables() | {
        "PATH": os.environ.get("PATH", os.defpath),
        "LANG": "C.UTF-8",
        "GIT_TERMINAL_PROMPT": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONNOUSERSITE": "1",
        "PYTHONPATH": str(guard),
        "UV_CACHE_DIR": str(cache_folder() / "uv"),
        "UV_DEFAULT_INDEX": mirrors.pypi(),
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_NO_WRAP": "1",
    }
    if bundle := http.ca_bundle():
        variables["SSL_CERT_FILE"] = bundle
    for index in environment.indexes:
        if login := mirrors.index_login(index):
            stem = f"UV_INDEX_{mirrors.index_variable(index)}"
            variables[f"{stem}_USERNAME"], variables[f"{stem}_PASSWORD"] = login
    done = subprocess.run(
        [find_uv_bin(), *arguments, "--config-file=settings.toml", "--no-progress", "--color=never"],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        umask=0o022,
        check=False,
    )
    if done.returncode:
        raise UvFailed(shortened(done.stderr))


def shortened(output: str) -> str:
    lines = without_credentials(output).replace(str(cache_folder()), "…").strip().splitlines()
    return "\n".join(lines if len(lines) <= 40 else [*lines[:8], "…", *lines[-30:]])

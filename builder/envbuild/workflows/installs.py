"""Packages that were installed during `run`. They last, and come before the image's own."""

import shlex
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from packaging.utils import canonicalize_name

from envbuild.files import write_whole
from envbuild.matrix.environment import Environment

_HOOK = "envbuild_run"
_MODULES = {
    "tensorflow": ("tensorflow", "tensorflow_core"),
    "torch": ("torch",),
    "jax": ("jax", "jaxlib"),
}


def _user_site(kept: Path, environment: Environment) -> Path:
    return kept / f"python/lib/python{environment.python}/site-packages"


def guard_framework(kept: Path, environment: Environment) -> None:
    modules = ", ".join(map(repr, _MODULES.get(environment.framework, ())))
    contents = {
        f"{_HOOK}.py": files("envbuild.image.guest").joinpath(f"{_HOOK}.py").read_bytes(),
        f"{_HOOK}.pth": f"import {_HOOK}; {_HOOK}.keep({modules})\n".encode(),
    }
    for name, content in contents.items():
        path = _user_site(kept, environment) / name
        if not path.exists() or path.read_bytes() != content:
            write_whole(path, content, durable=False)


def installed(kept: Path, environment: Environment) -> dict[str, str]:
    return versions_in(path.name for path in _user_site(kept, environment).glob("*"))


def versions_in(file_names: Iterable[str]) -> dict[str, str]:
    """By package, from the names in a site-packages folder."""
    versions: dict[str, str] = {}
    for stem, _, suffix in (name.rpartition(".") for name in file_names):
        if suffix in ("dist-info", "egg-info", "egg-link", "egg"):
            name, version, *_ = *stem.split("-"), ""
            versions[canonicalize_name(name)] = version
    return versions


def describe_differences(own: dict[str, str], locked: dict[str, str], kept: Path) -> str | None:
    differing = [
        f"{name} {version}".strip() + (f" (locked: {locked[name]})" if name in locked else "")
        for name, version in sorted(own.items(), key=lambda pair: (pair[0] not in locked, pair))
        if locked.get(name) != version
    ]
    if not differing:
        return None
    return (
        f"Packages installed during `run` differ from the lock: {', '.join(differing)}.\n"
        "  To lock them, add them to `pip:` in envbuild.yaml. "
        f"To go back to the lock: rm -r {shlex.quote(str(kept / 'python'))}"
    )

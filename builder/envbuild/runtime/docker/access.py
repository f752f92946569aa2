"""Lets a container use the caller's folders, however the engine is confined."""

import os
import shlex
import stat
from typing import Any

from envbuild.runtime.base import Container
from envbuild.runtime.docker.engine import client


def confinements() -> set[str]:
    """Such as "rootless", "userns" and "selinux"."""
    options = client().info().get("SecurityOptions") or ()
    return {option.partition(",")[0].removeprefix("name=") for option in options}


def host_settings(container: Container, confined: set[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    has_mounts = bool(container.mounts or container.home)
    if "userns" in confined and has_mounts:  # With remapped ids, the container would be a stranger to them.
        settings["userns_mode"] = "host"
    if "selinux" in confined and (has_mounts or container.gpus):  # Relabelling would change them for good.
        settings["security_opt"] = ["label=disable"]
    return settings


def fix_for_refusal(container: Container, words: str) -> str | None:
    """The engine finds a mount's source as root, whom NFS with root_squash treats as anyone else."""
    if "mount" not in words or "permission denied" not in words.lower():
        return None
    mounts = filter(None, (*container.mounts, container.home))
    parents = {parent for mount in mounts for parent in mount.source.resolve().parents}
    if not (closed := sorted(str(one) for one in parents if not os.stat(one).st_mode & stat.S_IXOTH)):
        return None
    return (
        "Docker's root cannot reach the folder, as on NFS with root_squash. Use --runtime podman or "
        f"apptainer, or let others pass through: chmod o+x {shlex.join(closed)}"
    )

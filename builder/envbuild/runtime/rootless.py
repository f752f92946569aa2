"""Rootless Podman: the caller's own user and groups, with no copy of the image."""

import json
import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from envbuild.base.errors import CannotDo
from envbuild.base.terminal import say
from envbuild.runtime.base import Container
from envbuild.runtime.programs import read_output

# The container's root is the caller, seen from inside. A user namespace within it gives back the caller's
# ids. Podman's `keep-id` would do so by copying every file of the image, and needs subordinate ids.
_AS_CALLER = """\
become="unshare --map-user={uid} --map-group={gid}"
$become true 2>/dev/null && exec $become "$@"
exec "$@"
"""


@cache
def _info() -> Any:
    return json.loads(read_output("podman", "info", "--format=json"))


def with_callers_ids(command: list[str]) -> list[str]:
    """In an image with no `unshare`, the command sees itself as root. Its files are still the caller's."""
    return ["sh", "-c", _AS_CALLER.format(uid=os.getuid(), gid=os.getgid()), "sh", *command]


def _has_one_id() -> bool:
    return len(_info()["host"]["idMappings"]["uidmap"] or ()) < 2


def loading_options() -> list[str]:
    """With no subordinate ids, every file must become the caller's, whoever owns it in the image."""
    if not os.geteuid() or not _has_one_id():
        return []
    store = _info()["store"]
    options = {f"{store['graphDriverName']}.ignore_chown_errors": "true"}
    # One option on the command line replaces all those of storage.conf.
    for name, value in (store.get("graphOptions") or {}).items():
        options.setdefault(name, value["Executable"] if isinstance(value, dict) else value)
    return [f"--storage-opt={name}={value}" for name, value in options.items()]


def group_options(container: Container) -> list[str]:
    """Only crun lets a process keep groups that its namespace has no ids for."""
    keep = ["--group-add=keep-groups"]
    if not _second_groups() or _has_one_id():  # With one id, the kernel lets no runtime drop them.
        return keep
    runtime = Path(_info()["host"]["ociRuntime"]["path"]).name
    if "crun" in runtime:
        return keep
    if runtime == "runc" and (crun := shutil.which("crun")):
        with suppress(CannotDo):  # It may be too old for this Podman, or not know this host's cgroups.
            trial = "--rm", "--pull=never", "--network=none", "--entrypoint=true", container.image
            read_output("podman", "run", f"--runtime={crun}", *trial)
            return [f"--runtime={crun}", *keep]
    warn_of_lost_groups(container, "Install a current crun, which keeps them.")
    return keep


def warn_of_lost_groups(container: Container, fix: str) -> None:
    """Names the mounts that are the caller's to use only through a second group."""
    for mount in container.mounts:
        status = mount.source.stat()
        group_may_do_more = status.st_mode >> 3 & ~status.st_mode & 0o7
        if status.st_uid != os.getuid() and status.st_gid in _second_groups() and group_may_do_more:
            say(f"This engine drops your second groups, and {mount.source} needs one of them. {fix}")


def _second_groups() -> set[int]:
    return set(os.getgroups()) - {os.getgid()}

"""The user who runs envbuild, as a container should know them."""

import grp
import os
import pwd

from envbuild.base.files import write_whole
from envbuild.base.terminal import say
from envbuild.runtime.base import Container, Mount


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"user{os.getuid()}"


def groups() -> dict[int, str]:
    """Shared data is often readable through a group other than the first."""
    return {gid: _group_name(gid) for gid in (os.getgid(), *os.getgroups())}


def account_mounts(home: Mount) -> list[Mount]:
    """/etc/passwd and /etc/group that name the caller: git, ssh and PyTorch fail for a user with no name."""
    if os.getuid() == 0:
        return []
    name = user_name()
    passwd = [
        "root:x:0:0::/root:/bin/bash",
        f"{name}:x:{os.getuid()}:{os.getgid()}::{home.target}:/bin/bash",
        "nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin",
    ]
    group = ["root:x:0:", *(f"{group}:x:{gid}:{name}" for gid, group in groups().items() if gid)]
    mounts = []
    for file, lines in (("passwd", passwd), ("group", group)):
        path, content = home.source.parent / file, "".join(f"{line}\n" for line in lines).encode()
        if not path.exists() or path.read_bytes() != content:
            write_whole(path, content, durable=False)
        mounts.append(Mount(path, f"/etc/{file}", read_only=True))
    return mounts


def _group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return f"group{gid}"


def warn_of_lost_groups(container: Container, fix: str) -> None:
    """Names the mounts that are the caller's to use only through a second group."""
    for mount in container.mounts:
        status = mount.source.stat()
        group_may_do_more = status.st_mode >> 3 & ~status.st_mode & 0o7
        if status.st_uid != os.getuid() and status.st_gid in second_groups() and group_may_do_more:
            say(f"This engine drops your second groups, and {mount.source} needs one of them. {fix}")


def second_groups() -> set[int]:
    return set(os.getgroups()) - {os.getgid()}

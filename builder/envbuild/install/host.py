"""What the host must have before an environment is installed on it."""

import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from envbuild.base.errors import BadInput, CannotDo
from envbuild.matrix.base_system import base_system
from envbuild.model.environment import Base, Environment
from envbuild.model.lock import Lock

if TYPE_CHECKING:
    from envbuild.fetch.downloads import Downloads

Glibc = tuple[int, ...]

_OLD_TAGS = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
}
_ELSEWHERE = "Use the sandbox or a container engine, which bring their own system."


def parse_glibc(text: str) -> Glibc:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def read_glibc() -> Glibc:
    """Empty if the host has another C library."""
    try:
        return parse_glibc(os.confstr("CS_GNU_LIBC_VERSION") or "")
    except (ValueError, OSError):
        return ()


def is_older_than_locked(glibc: Glibc) -> bool:
    return glibc < parse_glibc(base_system().glibc)


def refuse_base(environment: Environment) -> None:
    if environment.base_kind is not Base.NONE:
        what = (
            f"the image {environment.base}" if environment.base else f"an image with CUDA {environment.cuda}"
        )
        message = f"{environment.name} is built on {what}, and an image cannot become a plain folder."
        raise BadInput(message, _ELSEWHERE, cause="host-unsuitable")


def check_host(downloads: "Downloads", environment: Environment, lock: Lock, prefix: Path) -> None:
    """Names all that is lacking at once. It writes nothing but downloads."""
    glibc, lacking = read_glibc(), []
    if platform.machine() != environment.platform.machine or not glibc:
        lacking.append(f"It is not {environment.platform.machine} Linux with glibc.")
    elif is_older_than_locked(glibc):
        newer = [f"{name} needs {_text(need)}" for name, need in _read_needs(downloads, lock) if need > glibc]
        lacking += [f"Its glibc is {_text(glibc)}, and {', '.join(newer)}."] if newer else []
    if not os.access("/bin/bash", os.X_OK):
        lacking.append("It has no /bin/bash.")
    disk = next(folder for folder in (prefix, *prefix.parents) if folder.exists())
    if os.statvfs(disk).f_flag & os.ST_NOEXEC:
        lacking.append(f"No program may run from {disk}, which is mounted noexec.")
    if lacking:
        message = " ".join([f"{environment.name} cannot be installed on this host.", *lacking])
        raise CannotDo(message, cause="host-unsuitable")


def _read_needs(downloads: "Downloads", lock: Lock) -> Iterator[tuple[str, Glibc]]:
    """The oldest glibc that each conda package and wheel runs on. Their programs start on the host's."""
    from envbuild.fetch.tools import fetch_conda_archive
    from envbuild.packages.conda import conda_info

    downloads.fetch_all("conda", list(lock.conda))
    for package in lock.conda:
        for spec in conda_info(*fetch_conda_archive(downloads, package)).index.get("depends", ()):
            if floor := re.match(r"__glibc\s*>=\s*([\d.]+)", spec):
                yield f"{package.name} {package.version}", parse_glibc(floor[1])
    for package in lock.pip:
        tags = re.sub("|".join(_OLD_TAGS), lambda old: _OLD_TAGS[old[0]], package.filename)
        if floors := re.findall(r"manylinux_(\d+_\d+)", tags):
            yield f"{package.name} {package.version}", min(map(parse_glibc, floors))


def _text(glibc: Glibc) -> str:
    return ".".join(map(str, glibc))

"""Copies out what a command wrote outside its mounts, before its container is removed."""

import fcntl
import os
import shutil
import tarfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol

from envbuild.base.errors import CannotDo
from envbuild.base.terminal import say
from envbuild.runtime.base import Container
from envbuild.sandbox.writes import report_rescue

# Engines and NVIDIA's hooks write these in every container.
_NOT_THE_COMMANDS = (
    *("/dev", "/proc", "/sys", "/run", "/etc/ld.so.cache", "/etc/ld.so.conf.d", "/var/cache/ldconfig"),
    *("/etc/passwd", "/etc/group", "/etc/nvidia"),
)
# They also leave links and empty mount points here.
_SYSTEM = ("bin", "etc", "lib", "lib64", "sbin", "usr")


@dataclass(frozen=True)
class ContainerState:
    """What the engine knows of a container."""

    running: bool
    mounts: tuple[str, ...]  # Where the host's files were mounted.
    volumes: tuple[str, ...]  # The image's VOLUMEs, which go with the container.


class ContainerFiles(Protocol):
    """Each engine has a module with these functions. They raise CannotDo."""

    PROGRAM: str

    def inspect(self, name: str) -> ContainerState | None: ...

    def stop(self, name: str) -> None: ...

    def changes(self, name: str) -> Mapping[str, str]:
        """Each path that differs from the image: "added", "changed" or "deleted"."""

    def archive(self, name: str, path: str) -> AbstractContextManager[IO[bytes]]:
        """A tar stream of the file or folder, under its own name."""

    def remove(self, name: str) -> None: ...


@contextmanager
def rescuing(container: Container, files: ContainerFiles) -> Iterator[str]:
    """Gives a name for the container, and removes it afterwards.

    A locked file stands for each container. If envbuild is killed, a later run finds that file unlocked.
    """
    name = f"envbuild-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"
    if not (folder := container.rescue_to):
        try:
            yield name
        finally:
            with suppress(CannotDo):
                files.remove(name)
        return
    (pending := folder / f".pending-{files.PROGRAM}").mkdir(parents=True, exist_ok=True)
    _finish_abandoned(pending, files)
    with (draft := pending / f".{name}").open("w") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        draft.rename(pending / name)
        try:
            yield name
        finally:
            _finish(pending / name, files, is_ours=True)


def _finish_abandoned(pending: Path, files: ContainerFiles) -> None:
    for path in sorted(pending.glob("envbuild-*")):
        with suppress(BlockingIOError, FileNotFoundError), path.open("r+") as marker:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _finish(path, files, is_ours=False)


def _finish(marker: Path, files: ContainerFiles, *, is_ours: bool) -> None:
    name, destination = marker.name, marker.parents[1] / marker.name.removeprefix("envbuild-")
    try:
        if not (state := files.inspect(name)):
            if is_ours:  # Another's may be on another machine that shares this home.
                marker.unlink()
            return
        if state.running:
            if not is_ours:
                return
            files.stop(name)
        paths = _copy_out(name, state, files, destination)
        files.remove(name)
        marker.unlink(missing_ok=True)
    except (CannotDo, OSError, tarfile.TarError) as error:
        say(
            f"warning: Could not copy out what the command wrote outside its mounts: {error}\n"
            f"  The next run tries again. `{files.PROGRAM} diff {name}` lists it, and `rm` gives it up."
        )
        return
    if paths:
        report_rescue("The command" if is_ours else "An earlier run", paths, destination)


def _copy_out(name: str, state: ContainerState, files: ContainerFiles, destination: Path) -> list[str]:
    """The paths that held something. The system's come last."""
    changes = dict(files.changes(name)) | dict.fromkeys(state.volumes, "added")
    copied = []
    for path in written_paths(changes, state.mounts):
        with files.archive(name, path) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            first = tar.next()
            if not first or (first.isdir() and changes[path] == "changed"):
                continue  # A file came and went in one of the image's folders.
            is_named = first.name.strip("./")  # Podman gives a volume's content without its folder.
            if _unpack(tar, PurePosixPath(path).parent if is_named else PurePosixPath(path), destination):
                copied.append(path)
    return sorted(copied, key=lambda path: (path.split("/")[1] in (*_SYSTEM, "var", "opt"), path))


def written_paths(changes: Mapping[str, str], mounts: Iterable[str]) -> list[str]:
    """The fewest paths that cover every change and hold no mount, nor a folder of the image's."""
    left_out = {*mounts, *_NOT_THE_COMMANDS}
    above_mounts = {parent for path in left_out for parent in _parents(path)}
    above_changes = {parent for path in changes for parent in _parents(path)}
    chosen: set[str] = set()
    for path, kind in sorted(changes.items()):
        family = {path, *_parents(path)}
        if kind == "deleted" or path in above_mounts or (kind == "changed" and path in above_changes):
            continue
        if not (family & left_out or family & chosen or "__pycache__" in path.split("/")):
            chosen.add(path)
    return sorted(chosen)


def _parents(path: str) -> Iterator[str]:
    return map(str, PurePosixPath(path).parents)


def _unpack(tar: tarfile.TarFile, parent: PurePosixPath, destination: Path) -> bool:
    """Whether there was anything to keep. The copies are the caller's, and all land in `destination`."""

    def place_of(name: str) -> Path:
        path = destination / parent.relative_to("/") / name.lstrip("/")
        if not path.parent.resolve().is_relative_to(destination.resolve()):
            raise tarfile.TarError(f"{name} leads out of its folder.")
        return path

    found = False
    for member in tar:
        in_system = (parent / member.name.lstrip("/")).parts[1] in _SYSTEM
        if not (member.isfile() or member.issym() or member.islnk()) or (in_system and not member.size):
            continue
        (path := place_of(member.name)).parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # From a copy that was cut short.
        if member.issym():
            path.symlink_to(member.linkname)
        elif member.islnk():
            os.link(place_of(member.linkname), path, follow_symlinks=False)
        elif content := tar.extractfile(member):
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(member.mode & 0o777 | 0o600)
            os.utime(path, (member.mtime, member.mtime))
        found = True
    return found


def state_from(description: Mapping[str, Any]) -> ContainerState:
    """From what Docker and Podman both answer to `container inspect`."""
    mounts = description.get("Mounts") or ()
    return ContainerState(
        description["State"]["Running"],
        tuple(one["Destination"] for one in mounts if one["Type"] != "volume"),
        tuple(one["Destination"] for one in mounts if one["Type"] == "volume"),
    )

"""Keeps what a command wrote outside its mounts. That lands in the upper folder of the sandbox's overlay.

A new folder at the top, such as /data, is there again in later runs. A change to the environment's own
folders is moved aside, so that it never overrides the lock.
"""

import fcntl
import os
import shlex
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from envbuild.base.terminal import say

_PENDING = ".pending-sandbox"
_PATHS_NAMED = 4
_NEVER_LASTING = {"dev", "proc", "sys", "run", "tmp", "var"}


@dataclass(frozen=True)
class Overlay:
    upper: Path
    work: Path
    lock: int  # For the command to inherit. While it is held, the folders are left alone.


@dataclass(frozen=True)
class KeptWrites:
    root: Path  # The environment's files.
    outside: Path  # Lasting folders, by their paths in the sandbox.
    rescued: Path  # Everything else, in a folder for each run.

    def list_lasting(self) -> list[Path]:
        """What to mount at the top of the sandbox."""
        found = sorted(self.outside.iterdir()) if self.outside.is_dir() else []
        return [path for path in found if self._can_last(path.name) and not path.is_symlink()]

    @contextmanager
    def overlay(self, mount_points: Iterable[str]) -> Iterator[Overlay]:
        """Folders for one run. Those that a killed run has left are dealt with first."""
        (pending := self.rescued / _PENDING).mkdir(parents=True, exist_ok=True)
        for abandoned in sorted(pending.glob("[0-9]*")):
            with suppress(OSError), (abandoned / "lock").open("r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._keep(abandoned, (abandoned / "mounts").read_bytes(), "An earlier run")
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"
        for part in ("upper", "work"):
            (pending / f".{name}" / part).mkdir(parents=True)
        (pending / f".{name}/upper").chmod(0o755)
        (pending / f".{name}/mounts").write_bytes(mounts := b"\0".join(map(os.fsencode, mount_points)))
        with (pending / f".{name}/lock").open("wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            folder = (pending / f".{name}").rename(pending / name)
            try:
                yield Overlay(folder / "upper", folder / "work", lock.fileno())
            finally:
                try:
                    self._keep(folder, mounts, "The command")
                except OSError as error:
                    say(
                        f"warning: What the command wrote outside its mounts stays in {folder}/upper: {error}"
                    )

    def _can_last(self, name: str) -> bool:
        """Not if mounting it would hide any of the environment's own files."""
        own = self.root / name
        is_free = not os.path.lexists(own) or (not own.is_symlink() and own.is_dir() and not os.listdir(own))
        return is_free and name not in _NEVER_LASTING

    def _keep(self, folder: Path, mounts: bytes, who: str) -> None:
        upper, aside = folder / "upper", self.rescued / folder.name
        points = set(map(os.fsdecode, mounts.split(b"\0")))
        if upper.exists():
            made = (
                path for path in sorted(upper.iterdir()) if _is_the_commands(path, f"/{path.name}", points)
            )
            if lasting := [f"/{path.name}" for path in made if self._make_lasting(path)]:
                where = f"On this host, look in {self.outside}"
                say(f"envbuild: The next run finds {listed(lasting)} in the same place. {where}")
            if written := sorted(set(self._find_written(upper, "", points))):
                remove_mount_points(upper, points)
                upper.rename(aside)
                report_rescue(who, written, aside)
        # Deleting waits for the disk, which is being synced just now, so it is left to a bystander.
        finished = folder.rename(folder.with_name(f".{folder.name}"))
        subprocess.Popen(
            ["/bin/sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', finished],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _make_lasting(self, path: Path) -> bool:
        """Not if another run has taken the name meanwhile. It is then moved aside with the rest."""
        if self._can_last(path.name) and path.is_dir() and not path.is_symlink():
            self.outside.mkdir(exist_ok=True)
            with suppress(OSError):
                path.rename(self.outside / path.name)
                return True
        return False

    def _find_written(self, upper: Path, inside: str, points: set[str]) -> Iterator[str]:
        """The fewest paths that cover every new or changed file. Deletions and bytecode do not count."""
        for one in os.scandir(f"{upper}{inside}"):
            path = f"{inside}/{one.name}"
            if one.is_dir(follow_symlinks=False) and one.name != "__pycache__":
                if not os.access(one.path, os.R_OK | os.X_OK):
                    os.chmod(one.path, 0o700)
                found = list(self._find_written(upper, path, points))
                yield from found if os.path.lexists(f"{self.root}{path}") else [path] * bool(found)
            elif (one.is_symlink() or one.is_file()) and path not in points:
                yield path


def _is_the_commands(place: Path, path: str, points: set[str]) -> bool:
    """False if it holds nothing but the empty files and folders that bubblewrap made to mount on."""
    if not any(point.startswith(f"{path}/") for point in points):
        return path not in points
    return place.is_symlink() or any(
        _is_the_commands(one, f"{path}/{one.name}", points) for one in place.iterdir()
    )


def remove_mount_points(upper: Path, targets: Iterable[str]) -> None:
    """bubblewrap makes an empty file or folder for each mount, with its parents."""
    for target in sorted(map(PurePosixPath, filter(None, targets)), reverse=True):
        for part in (target, *target.parents[:-1]):
            path = upper / part.relative_to("/")
            with suppress(OSError):
                if path.resolve() != upper.resolve() / part.relative_to("/"):
                    continue  # A link that the command made leads elsewhere.
                if part == target and path.is_file() and not path.stat().st_size:
                    path.unlink()
                else:
                    path.rmdir()


def report_rescue(who: str, paths: list[str], destination: Path) -> None:
    """The engines say it in the same words."""
    say(
        f"envbuild: {who} wrote outside its mounts, to {listed(paths)}. That is kept in {destination}\n"
        f"  To see it in the next run: -v {shlex.quote(f'{destination}{paths[0]}:{paths[0]}')}"
    )


def listed(paths: list[str]) -> str:
    more = len(paths) - _PATHS_NAMED
    return ", ".join(paths[:_PATHS_NAMED]) + (f" and {more} more" if more > 0 else "")

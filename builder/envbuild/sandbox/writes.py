"""Keeps what a command wrote outside its mounts. That lands in the upper folder of the sandbox's overlay.

A new folder at the top, such as /data, is there again in later runs. A change to the environment's own
folders is moved aside, so that it never overrides the lock.
"""

import fcntl
import os
import shlex
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from envbuild.base.terminal import say

_PENDING = ".pending-sandbox"
_NEVER_LASTING = {"dev", "proc", "sys", "run", "tmp", "var"}
_PATHS_NAMED = 4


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
        if upper.exists():
            remove_mount_points(upper, map(os.fsdecode, mounts.split(b"\0")))
            lasting = [f"/{path.name}" for path in sorted(upper.iterdir()) if self._make_lasting(path)]
            if lasting:
                where = f"On this host, look in {self.outside}"
                say(f"envbuild: The next run finds {_listed(lasting)} in the same place. {where}")
            if written := sorted(self._find_written(upper, "")):
                upper.rename(aside)
                say(
                    f"envbuild: {who} wrote outside its mounts, to {_listed(written)}. "
                    f"That is kept in {aside}\n"
                    f"  To see it in the next run: -v {shlex.quote(f'{aside}{written[0]}:{written[0]}')}"
                )
        with suppress(FileNotFoundError):
            (folder / "work/work").chmod(0o700)  # The kernel makes it with no rights at all.
        shutil.rmtree(folder, ignore_errors=True)

    def _make_lasting(self, path: Path) -> bool:
        """Not if another run has taken the name meanwhile. It is then moved aside with the rest."""
        if self._can_last(path.name) and path.is_dir() and not path.is_symlink():
            self.outside.mkdir(exist_ok=True)
            with suppress(OSError):
                path.rename(self.outside / path.name)
                return True
        return False

    def _find_written(self, upper: Path, inside: str) -> Iterator[str]:
        """The fewest paths that cover every new or changed file. Deletions and bytecode do not count."""
        for one in os.scandir(f"{upper}{inside}"):
            path = f"{inside}/{one.name}"
            if one.is_dir(follow_symlinks=False) and one.name != "__pycache__":
                os.chmod(one.path, one.stat().st_mode | 0o700)
                found = list(self._find_written(upper, path))
                yield from found if os.path.lexists(f"{self.root}{path}") else [path] * bool(found)
            elif one.is_symlink() or one.is_file():
                yield path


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


def _listed(paths: list[str]) -> str:
    more = len(paths) - _PATHS_NAMED
    return ", ".join(paths[:_PATHS_NAMED]) + (f" and {more} more" if more > 0 else "")

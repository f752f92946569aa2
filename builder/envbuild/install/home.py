"""The folders that `--runtime host` installs in envbuild's home, and their pruning."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from envbuild.base.blobs import key_of
from envbuild.base.files import delete, find_named, is_older, locked
from envbuild.base.paths import cache_home
from envbuild.install.layout import read_owner
from envbuild.manifest.project import Project
from envbuild.runtime.host import usage_lock


def folders_root() -> Path:
    return cache_home().resolve() / "folders"


@contextmanager
def project_folders(project: Project) -> Iterator[Iterator[Path]]:
    """Its usual folder, then spares for while a command runs in that one. Other envbuilds wait meanwhile."""
    key = key_of(project.environment.name, ascii(project.folder))[:16]
    (root := folders_root()).mkdir(mode=0o700, parents=True, exist_ok=True)
    waiting = f"Waiting for another envbuild that is installing {project.environment.name}"
    with locked(root / f"{key}.lock", waiting=waiting):
        yield (root / f"{key}-{number}" for number in count())


def hold_folder(folder: Path) -> BinaryIO:
    """While the file is open, the folder is neither pruned nor changed by another envbuild."""
    usage = usage_lock(folder).open("a+b")
    fcntl.flock(usage, fcntl.LOCK_SH)
    return usage


def take_folder(usage: BinaryIO) -> bool:
    """False if a command runs in it. Otherwise nobody else can hold it until `usage` is shared or closed."""
    try:
        fcntl.flock(usage, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def share_folder(usage: BinaryIO) -> None:
    fcntl.flock(usage, fcntl.LOCK_SH)
    os.utime(usage.name)  # `prune` goes by the last use.


def list_folder_names() -> list[str]:
    return sorted({owner.name for folder in _list_folders() if (owner := read_owner(folder))})


def prune_folders(names: Iterable[str], days: int) -> int:
    """Deletes the named ones, and those that did not run within `days`. Returns the bytes freed."""
    dropped, freed = set(names), 0
    for folder in _list_folders():
        with usage_lock(folder).open("a+b") as usage:
            owner = read_owner(folder)
            if (not owner or owner.name in dropped or is_older(usage_lock(folder), days)) and take_folder(
                usage
            ):
                freed += delete([folder])
    return freed


def _list_folders() -> list[Path]:
    return list(find_named(folders_root(), r"[0-9a-f]{16}-\d+/"))

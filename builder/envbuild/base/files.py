"""Writing files whole or not at all, locking them, and deleting only envbuild's own."""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from envbuild.base.terminal import say

CHUNK = 1 << 20


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends well.

    Turn `durable` off for files that are checked when read and can be made again.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as file:
        file.write(data)


@contextmanager
def locked(path: Path, *, shared: bool = False, waiting: str | None = None) -> Iterator[None]:
    """Waits for the lock. The kernel drops it when its holder dies, so none is ever stale."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if waiting:
                say(waiting)
            fcntl.flock(file, mode)
        yield


def find_named(folder: Path, pattern: str) -> Iterator[Path]:
    """What matches in the folder, links aside. To the pattern, a folder's name ends in a slash."""
    for name in os.listdir(folder) if folder.is_dir() else ():
        path = folder / name
        if not path.is_symlink() and re.fullmatch(pattern, name + "/" * path.is_dir()):
            yield path


def is_older(path: Path, days: int) -> bool:
    return time.time() - path.stat().st_mtime >= days * 86_400


def delete(paths: Iterable[Path]) -> int:
    """Returns the bytes freed."""
    freed = 0
    for path in dict.fromkeys(paths):
        if path.is_dir():
            files = (f"{parent}/{name}" for parent, _, names in os.walk(path) for name in names)
            freed += sum(os.lstat(file).st_size for file in files)
            shutil.rmtree(path, ignore_errors=True)
        else:
            freed += path.stat().st_size
            path.unlink()
    return freed

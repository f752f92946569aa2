"""Turns the upper folder of an overlay into the entries of a layer."""

import gzip
import os
import stat
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from envbuild.packages.entries import OPAQUE, WHITEOUT, Entry, chunks_of, file, folder, symlink, tar_entries
from envbuild.sandbox.unpack import TreeWriter


def unpack_layer_file(layer: Path, target: Path) -> None:
    """For a gzipped layer of envbuild's own making."""
    writer = TreeWriter(target)
    with gzip.open(layer) as stream:
        for entry in tar_entries(cast(IO[bytes], stream), ""):
            writer.write(entry)


def read_changes(upper: Path, lower: Path, left_out: tuple[str, ...], inside: str = "") -> Iterator[Entry]:
    """In the order of their names. Paths in `left_out` end in a slash."""
    names = sorted(os.listdir(f"{upper}{inside}"))
    stale = _find_stale_bytecode(upper, lower, inside, names)
    for name in names:
        path = f"{inside}/{name}"
        if f"{path}/".startswith(left_out):
            continue
        status = os.lstat(place := f"{upper}{path}")
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISLNK(status.st_mode):
            yield symlink(path, os.readlink(place))
        elif stat.S_ISCHR(status.st_mode) and not status.st_rdev:  # How an overlay marks a deletion.
            yield file(f"{inside}/{WHITEOUT}{name}", b"")
        elif stat.S_ISDIR(status.st_mode):
            os.chmod(place, mode | 0o700)
            yield folder(path, mode)
            with suppress(OSError):
                if os.getxattr(place, "user.overlay.opaque") == b"y":
                    yield file(f"{path}/{OPAQUE}", b"")
            yield from read_changes(upper, lower, left_out, path)
        elif stat.S_ISREG(status.st_mode):
            os.chmod(place, mode | 0o400)
            with open(place, "rb") as content:
                yield Entry(path, tarfile.REGTYPE, mode, status.st_size, chunks_of(content, status.st_size))
    yield from (file(f"{inside}/__pycache__/{WHITEOUT}{name}", b"") for name in stale)


def _find_stale_bytecode(upper: Path, lower: Path, inside: str, names: list[str]) -> list[str]:
    """In a layer every file has the same time, so bytecode would outlive an edit that keeps the size."""
    with suppress(OSError):
        return [
            name
            for name in sorted(os.listdir(f"{lower}{inside}/__pycache__"))
            if f"{name.partition('.')[0]}.py" in names
            and not os.path.lexists(f"{upper}{inside}/__pycache__/{name}")
        ]
    return []

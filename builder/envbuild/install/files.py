"""Keeps a group of envbuild's files in a folder up to date, among files that are the user's.

A group is made of parts, such as packages. New parts are unpacked apart and then renamed into place, so a
full disk leaves the old files working. envbuild's files all bear the time MTIME: one with another time was
written by someone else, and is set aside rather than lost.
"""

import errno
import filecmp
import os
import tarfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from glob import escape
from pathlib import Path
from stat import S_ISDIR, S_ISLNK, S_ISREG

import msgspec

from envbuild.base.errors import BadInput
from envbuild.base.files import delete
from envbuild.base.terminal import say
from envbuild.install.layout import InstallRecord, Layout
from envbuild.packages.entries import MTIME, Entry, extract

Stage = Callable[[str, Iterable[Entry]], None]  # Unpacks the entries of the part with this key.
Listing = dict[str, int]  # Each file's stamp, by its path from the prefix.


class _Record(msgspec.Struct):
    parts: dict[str, Listing] = {}  # In order: of two parts with the same file, the later wins.
    unfinished: list[str] = []  # The paths that an interrupted update was changing.


class FileGroup:
    """`is_users` says of a changed file whether the user meant it, so that it stays."""

    def __init__(self, layout: Layout, name: str, is_users: Callable[[str], bool]) -> None:
        self._root, self._name, self._is_users = str(layout.prefix), name, is_users
        self._records = layout.records
        self._aside = f"{self._root}/set-aside/{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        self._has_set_aside = False
        self._real_folders: set[str] = set()
        self._record = self._records.read_record(InstallRecord.FILES, name, _Record) or _Record()

    @property
    def parts(self) -> dict[str, Listing]:
        return self._record.parts

    def is_whole(self) -> bool:
        return (
            bool(self.parts) and not self._record.unfinished and not self._find_damaged(_owners(self.parts))
        )

    def update(self, keys: Sequence[str], produce: Callable[[Collection[str], Stage], object]) -> bool:
        """Makes the group hold these parts; `produce` stages those that it is asked for. True if it wrote."""
        delete(self._records.list_leftovers())
        before, listings = _owners(self.parts), dict(self.parts)
        with self._records.scratch() as scratch:
            staged: dict[str, str] = {}

            def stage(key: str, entries: Iterable[Entry]) -> None:
                staged[key] = f"{scratch}/{key}"
                listings[key] = self._unpack(entries, staged[key])

            damaged = self._find_damaged(before) | self._find_stale_bytecode(before)
            damaged |= set(self._record.unfinished)
            redo = {before[path] for path in damaged if path in before}
            if first := [key for key in keys if key not in listings or key in redo]:
                produce(first, stage)
            after = _owners({key: listings[key] for key in keys})
            new = sorted(path for path, key in after.items() if before.get(path) != key or path in damaged)
            if uncovered := {after[path] for path in new} - staged.keys():  # Another part had hidden them.
                produce(uncovered, stage)
            gone = sorted((before.keys() | damaged) - after.keys())
            if not (new or gone) and list(keys) == list(self.parts):
                return False
            parts = {key: listings[key] for key in keys}
            self._save(_Record(parts, [*gone, *new]))
            for path in (*gone, *(path for path in new if path in before)):
                self._delete_bytecode(path)
            for path in gone:
                self._remove(path)
            for path in new:
                self._place(f"{staged[after[path]]}/{path}", path)
            self._save(_Record(parts))
        self._report_set_aside()
        return True

    def discard(self, *, own: Iterable[str], edited: Iterable[str]) -> None:
        """Takes away files that no part lists: `own` are deleted, and `edited` are set aside."""
        for path in edited:
            self._remove(path)
        for path in own:
            self._delete_bytecode(path)
            self._remove(path, is_own=True)
        self._report_set_aside()

    def _report_set_aside(self) -> None:
        if self._has_set_aside:
            say(f"warning: files that had been changed were replaced. They are now in {self._aside}")
        self._has_set_aside = False

    def _save(self, record: _Record) -> None:
        self._record = record
        self._records.write_record(InstallRecord.FILES, self._name, record)

    def _unpack(self, entries: Iterable[Entry], folder: str) -> Listing:
        cut, paths = len(self._root), []

        def moved() -> Iterator[Entry]:
            for entry in entries:
                if entry.kind != tarfile.DIRTYPE:
                    paths.append(entry.path[cut + 1 :])
                    link = folder + entry.link[cut:] if entry.kind == tarfile.LNKTYPE else entry.link
                    yield Entry(
                        folder + entry.path[cut:], entry.kind, entry.mode, entry.size, entry.chunks, link
                    )

        extract(moved(), Path(folder))
        listing = {}
        for path in paths:
            status = os.lstat(f"{folder}/{path}")
            if S_ISLNK(status.st_mode):
                os.utime(f"{folder}/{path}", (MTIME, MTIME), follow_symlinks=False)
            listing[path] = _stamp(status)
        return listing

    def _find_damaged(self, owners: dict[str, str]) -> set[str]:
        """Reads no content and leaves out bytecode, so that every run can afford it."""
        damaged, root, parts = set(), self._root, self.parts
        for path, key in owners.items():
            if not path.endswith(".pyc"):
                status = _status(f"{root}/{path}")
                is_intact = status and status.st_mtime == MTIME and _stamp(status) == parts[key][path]
                if not is_intact and not self._is_users(path):
                    damaged.add(path)
        return damaged

    def _find_stale_bytecode(self, owners: dict[str, str]) -> set[str]:
        """Python rewrites bytecode that is missing, but fails on one that is cut short."""
        return {
            path
            for path, key in owners.items()
            if path.endswith(".pyc") and (status := _status(f"{self._root}/{path}"))
            if status.st_size < (self.parts[key][path] >> 2) // 2
        }

    def _place(self, source: str, path: str) -> None:
        target = f"{self._root}/{path}"
        self._make_folder(path.rpartition("/")[0])
        if (status := _status(target)) and not _is_ours(path, status):
            if self._is_users(path):
                return
            if not _is_same(source, target):
                self._set_aside(path)
        if os.path.islink(source):
            self._real_folders.clear()
        os.replace(source, target)

    def _remove(self, path: str, *, is_own: bool = False) -> None:
        target, parent = f"{self._root}/{path}", path.rpartition("/")[0]
        if not self._is_inside(parent):
            return
        if (status := _status(target)) and (is_own or _is_ours(path, status)):
            os.unlink(target)
        elif status and not S_ISDIR(status.st_mode) and not self._is_users(path):
            self._set_aside(path)
        with suppress(OSError):  # An empty folder would still import, as a namespace package.
            os.removedirs(f"{self._root}/{parent}")
        self._real_folders.clear()

    def _delete_bytecode(self, path: str) -> None:
        """It would pass for that of a new source of the same size, since the two have the same time."""
        parent, _, name = path.rpartition("/")
        cache = f"{parent}/__pycache__"
        if name.endswith(".py") and self._is_inside(cache):
            for code in Path(self._root, cache).glob(f"{escape(name[:-3])}.cpython-*.pyc"):
                code.unlink()
            with suppress(OSError):
                os.rmdir(f"{self._root}/{cache}")

    def _make_folder(self, path: str) -> None:
        if not path or path in self._real_folders:
            return
        self._make_folder(path.rpartition("/")[0])
        folder = f"{self._root}/{path}"
        if os.path.islink(folder) and not self._is_inside(path):
            raise BadInput(
                f"{folder} is a link that leaves the environment, and files would be written through it."
            )
        if not os.path.isdir(folder):
            if os.path.lexists(folder):
                self._set_aside(path)
            os.mkdir(folder)
        self._real_folders.add(path)

    def _is_inside(self, path: str) -> bool:
        return f"{os.path.realpath(f'{self._root}/{path}')}/".startswith(f"{self._root}/")

    def _set_aside(self, path: str) -> None:
        os.makedirs(os.path.dirname(f"{self._aside}/{path}"), exist_ok=True)
        os.rename(f"{self._root}/{path}", f"{self._aside}/{path}")
        self._has_set_aside = True
        self._real_folders.clear()


def read_signature(path: str) -> str:
    """It changes when the file is written. Empty if there is none."""
    return f"{status.st_mtime_ns} {status.st_size}" if (status := _status(path)) else ""


def _owners(parts: dict[str, Listing]) -> dict[str, str]:
    return {path: key for key, listing in parts.items() for path in listing}


def _stamp(status: os.stat_result) -> int:
    return status.st_size << 2 | S_ISREG(status.st_mode) << 1 | bool(status.st_mode & 0o100)


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR):
            raise
    return None


def _is_ours(path: str, status: os.stat_result) -> bool:
    return not S_ISDIR(status.st_mode) and (status.st_mtime == MTIME or path.endswith(".pyc"))


def _is_same(one: str, other: str) -> bool:
    """As after `touch`, or a copy that kept no times."""
    if os.path.islink(one) or os.path.islink(other):
        return os.path.islink(one) and os.path.islink(other) and os.readlink(one) == os.readlink(other)
    return filecmp.cmp(one, other, shallow=False)

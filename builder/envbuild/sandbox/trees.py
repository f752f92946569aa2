"""Unpacked layers, which environments share, and the root folders that are merged from them.

A root is made of hard links, so it costs no space, and it outlives the layer trees that it came from.
Every tree appears whole or not at all, and is checked against its fingerprint before each use.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import msgspec

from envbuild.base.blobs import KEY, Blobs, HomeBlobs, RecordKind, exclusive_access, key_of
from envbuild.base.files import delete, find_named, is_older
from envbuild.base.paths import cache_home
from envbuild.base.terminal import say

_SECONDS_BETWEEN_TOUCHES = 3600


class TreeRecord(RecordKind):
    """Each comment gives the key, then the value."""

    LAYER = "layer-records"  # A layer's key: its tree's fingerprint and CUDA links.
    INDEX = "layer-indexes"  # A layer's key: its files, for the audit.
    ROOT = "root-records"  # A hash of what decides a root: its folder, layers and settings.
    OVERLAY = "overlays"  # A boot, a user and a disk: that an overlay could be mounted.
    NAME = "names"  # A hash of a name: that name, and the root that it last stood for.


class LayerTree(msgspec.Struct, frozen=True):
    fingerprint: int
    cuda_links: tuple[tuple[str, str], ...] = ()


class _RootRecord(msgspec.Struct, frozen=True):
    folder: str
    fingerprint: int
    layers: tuple[str, ...]
    settings: dict[str, Any]


@dataclass(frozen=True)
class Root:
    """A folder to mount as /. Nothing deletes it while `lock` is open, here or in a child."""

    path: Path
    settings: dict[str, Any]  # How its commands start, as in an image's configuration.
    lock: IO[bytes]


def trees_folder() -> Path:
    return cache_home() / "trees"


class Trees(HomeBlobs):
    def __init__(self) -> None:
        super().__init__(trees_folder())
        self.root.mkdir(mode=0o700, exist_ok=True)  # A tree may hold the project's code.

    def layer_path(self, key: str) -> Path:
        return self.root / "layers" / key

    def find_layer(self, key: str) -> LayerTree | None:
        tree = self.read_record(TreeRecord.LAYER, key, LayerTree)
        return tree if tree and tree.fingerprint == fingerprint_tree(self.layer_path(key)) else None

    def ensure_layer(self, key: str, fill: Callable[[Path], Iterable[tuple[str, str]]]) -> LayerTree:
        """Unless the tree is here and whole, `fill` writes it into a folder and returns its CUDA links."""
        with self.lock(key):
            if tree := self.find_layer(key):
                return tree
            with self.scratch() as scratch:
                (draft := scratch / "tree").mkdir()
                links = tuple(sorted(fill(draft)))
                (path := self.layer_path(key)).parent.mkdir(exist_ok=True)
                with suppress(FileNotFoundError):
                    path.rename(scratch / "damaged")
                draft.rename(path)
            self.write_record(TreeRecord.LAYER, key, tree := LayerTree(fingerprint_tree(path) or 0, links))
            return tree

    def ensure_root(
        self, name: str, key: str, unpack: Callable[[], tuple[Sequence[str], dict[str, Any]]]
    ) -> Root:
        """Unless the root is here and whole, `unpack` makes its layer trees.

        That returns their keys, lowest first, and the settings.
        """
        with self.lock(f"root {key}"):
            record = self.read_record(TreeRecord.ROOT, key, _RootRecord)
            if record and not self._is_whole(record):
                say(f"The unpacked files of {name} have changed, so they are unpacked again.")
                record = None
            if not record:
                record = self._merge(*unpack())
                self.write_record(TreeRecord.ROOT, key, record)
            path = self.root / "roots" / record.folder
            lock = path.with_suffix(".lock").open("ab")
            fcntl.flock(lock, fcntl.LOCK_SH)
        self._note_use(name, key)
        return Root(path, record.settings, lock)

    def _is_whole(self, record: _RootRecord) -> bool:
        return record.fingerprint == fingerprint_tree(self.root / "roots" / record.folder)

    def _merge(self, layers: Sequence[str], settings: dict[str, Any]) -> _RootRecord:
        from envbuild.sandbox.unpack import merge_trees

        for known in self.list_records(TreeRecord.ROOT):
            record = self.read_record(TreeRecord.ROOT, known.name, _RootRecord)
            if (
                record
                and (record.layers, record.settings) == (tuple(layers), settings)
                and self._is_whole(record)
            ):
                return record
        # A new name, since a command may still be running in a damaged one.
        (path := self.root / "roots" / os.urandom(8).hex()).parent.mkdir(exist_ok=True)
        with self.scratch() as scratch:
            (draft := scratch / "root").mkdir()
            draft.chmod(0o755)
            merge_trees([str(self.layer_path(layer)) for layer in reversed(layers)], str(draft))
            draft.rename(path)
        return _RootRecord(path.name, fingerprint_tree(path) or 0, tuple(layers), settings)

    def _note_use(self, name: str, key: str) -> None:
        """The record's age is how `prune` tells an environment that nobody runs."""
        with suppress(FileNotFoundError):
            age = time.time() - (self.root / TreeRecord.NAME / key_of(name)).stat().st_mtime
            known = self.read_record(TreeRecord.NAME, key_of(name), tuple[str, str])
            if known == (name, key) and age < _SECONDS_BETWEEN_TOUCHES:
                return
        self.write_record(TreeRecord.NAME, key_of(name), (name, key))


def list_tree_names() -> list[str]:
    return [name for name, _, _ in _read_names(Blobs(trees_folder()))]


def prune_trees(names: Iterable[str], days: int) -> int:
    """Deletes all but the latest trees of each other name that ran within `days`, and those in use.

    Returns the bytes freed.
    """
    if not trees_folder().is_dir():
        return 0
    with exclusive_access(trees_folder()) as trees:
        dropped, wanted = set(names), set()
        doomed = trees.list_leftovers()
        for name, key, path in _read_names(trees):
            if name in dropped or is_older(path, days):
                doomed.append(path)
            else:
                wanted.add(key)
        roots = list(find_named(trees.root / "roots", "[0-9a-f]{16}/"))
        used = {path.name for path in roots if _is_in_use(path)}
        for path in trees.list_records(TreeRecord.ROOT):
            record = trees.read_record(TreeRecord.ROOT, path.name, _RootRecord)
            if record and (path.name in wanted or record.folder in used):
                used |= {path.name, record.folder, *record.layers}
        kinds = TreeRecord.ROOT, TreeRecord.LAYER, TreeRecord.INDEX, TreeRecord.OVERLAY
        files = [path for kind in kinds for path in trees.list_records(kind)]
        files += [*find_named(trees.root / "roots", r"[0-9a-f]{16}\.lock"), *roots]
        files += find_named(trees.root / "layers", f"{KEY}/")
        return delete([*doomed, *(path for path in files if path.stem not in used)])


def _read_names(trees: Blobs) -> Iterable[tuple[str, str, Path]]:
    for path in trees.list_records(TreeRecord.NAME):
        if record := trees.read_record(TreeRecord.NAME, path.name, tuple[str, str]):
            yield *record, path


def _is_in_use(root: Path) -> bool:
    with suppress(FileNotFoundError), root.with_suffix(".lock").open("r+b") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def fingerprint_tree(root: Path) -> int | None:
    """Changes when anything in it is added, deleted, written or cut short. None if it cannot be read.

    It leaves out what a new hard link changes, and reads no content, so that every run can afford it.
    """
    total, pending = 0, [str(root)]
    with suppress(OSError):
        total = root.stat().st_mtime_ns
        while pending:
            descriptor = os.open(folder := pending.pop(), os.O_RDONLY | os.O_DIRECTORY)
            try:
                for one in os.scandir(descriptor):
                    status = one.stat(follow_symlinks=False)
                    total += status.st_mtime_ns + (status.st_size << 16) + status.st_mode
                    if one.is_dir(follow_symlinks=False):
                        pending.append(f"{folder}/{one.name}")
            finally:
                os.close(descriptor)
        return total % (1 << 63)
    return None

"""A folder of files named by their SHA-256, and of small records about them.

A file or record that fails its checksum counts as missing, so it is fetched or made again.
"""

import hashlib
import re
import stat
import tempfile
import weakref
from collections.abc import Container, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from envbuild.base.errors import BadInput
from envbuild.base.files import find_named, locked, write_whole

T = TypeVar("T")

KEY = "[0-9a-f]{64}"
_VERIFIED = "verified"  # The size and times of each blob when it was last hashed.


class RecordKind(StrEnum):
    """Each folder of blobs declares its kinds of record in a subclass. A value names a subfolder."""


def digest_of(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def key_of(*inputs: object) -> str:
    """A cache key: the SHA-256 of these values."""
    return hashlib.sha256(msgspec.json.encode(inputs, order="deterministic")).hexdigest()


def hex_of(digest: str) -> str:
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
        raise BadInput(f"{digest[:80]!r} is not a SHA-256 digest.")
    return digest.removeprefix("sha256:")


class BlobWriter:
    """Hashes what it writes. `digest` and `size` are final once the `Blobs.writing` block has ended."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self.size = 0

    def write(self, data: bytes) -> int:
        self._hash.update(data)
        self.size += len(data)
        return self._file.write(data)

    @property
    def digest(self) -> str:
        return "sha256:" + self._hash.hexdigest()


class Blobs:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, digest: str) -> Path:
        return self.root / "blobs/sha256" / hex_of(digest)

    def has(self, digest: str) -> bool:
        """Whether the blob is here and whole. It is hashed again only if it changed since the last look."""
        path = self.path(digest)
        try:
            stamp = _stamp(path)
        except FileNotFoundError:
            return False
        if self._read(_VERIFIED, hex_of(digest), str) == stamp:
            return True
        if digest_of_file(path) != digest:
            return False
        self._write(_VERIFIED, hex_of(digest), stamp)
        return True

    def adopt(self, file: Path, digest: str) -> None:
        """Moves in a file under `root` that the caller has hashed."""
        path = self.path(digest)
        path.parent.mkdir(parents=True, exist_ok=True)
        file.replace(path)
        self._write(_VERIFIED, hex_of(digest), _stamp(path))

    @contextmanager
    def writing(self) -> Iterator[BlobWriter]:
        with self.scratch() as folder:
            with (folder / "blob").open("wb") as file:
                writer = BlobWriter(file)
                yield writer
            self.adopt(folder / "blob", writer.digest)

    def add(self, data: bytes) -> str:
        if not self.has(digest := digest_of(data)):
            with self.writing() as writer:
                writer.write(data)
        return digest

    def partial(self, digest: str) -> Path:
        """Where an unfinished download of this blob waits to be resumed. Hold its `lock` while using it."""
        return self._temporary() / f"{hex_of(digest)}.part"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the blobs' own disk."""
        with tempfile.TemporaryDirectory(dir=self._temporary()) as folder:
            yield Path(folder)

    def lock(self, key: str) -> AbstractContextManager[None]:
        """Lets one thread or process at a time work on `key`, so that the others find it done."""
        return locked(self.root / "locks" / key_of(key))

    def write_record(self, kind: RecordKind, key: str, value: object) -> None:
        self._write(kind, key, value)

    def read_record(self, kind: RecordKind, key: str, shape: type[T]) -> T | None:
        return self._read(kind, key, shape)

    def delete_record(self, kind: RecordKind, key: str) -> None:
        (self.root / kind / key).unlink(missing_ok=True)

    def list_records(self, kind: RecordKind) -> list[Path]:
        """The file of each. Its name is the key."""
        return sorted(filter(_is_record, find_named(self.root / kind, r"[^.].*")))

    def list_unused(self, used: Container[str]) -> list[Path]:
        """The blobs whose hex digest is not in `used`, and what interrupted work has left."""
        blobs = *find_named(self.root / "blobs/sha256", KEY), *find_named(self.root / _VERIFIED, KEY)
        return [path for path in blobs if path.name not in used] + self.list_leftovers()

    def list_leftovers(self) -> list[Path]:
        temporary = find_named(self.root / "tmp", rf"{KEY}\.part|tmp[a-z0-9_]{{8}}/")
        return [*temporary, *find_named(self.root / "locks", KEY)]

    def _write(self, folder: str, key: str, value: object) -> None:
        body = msgspec.json.encode(value)
        write_whole(self.root / folder / key, digest_of(body).encode() + b"\n" + body, durable=False)

    def _read(self, folder: str, key: str, shape: type[T]) -> T | None:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            checksum, _, body = (self.root / folder / key).read_bytes().partition(b"\n")
            if checksum == digest_of(body).encode():
                return msgspec.json.decode(body, type=shape)
        return None

    def _temporary(self) -> Path:
        (folder := self.root / "tmp").mkdir(parents=True, exist_ok=True)
        return folder


class HomeBlobs(Blobs):
    """Blobs in envbuild's home. `prune` waits for as long as this object, or an image from it, lives."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        held = ExitStack()
        held.enter_context(locked(_in_use_lock(root), shared=True))
        weakref.finalize(self, held.close)
        if root.parent.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            root.mkdir(mode=0o700, exist_ok=True)  # The home may be shared, and blobs hold the user's code.


@contextmanager
def exclusive_access(root: Path) -> Iterator[Blobs]:
    """Waits until no other command uses these blobs, and keeps new ones out."""
    with locked(_in_use_lock(root), waiting="Waiting for other envbuild commands to finish"):
        yield Blobs(root)


def _is_record(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(re.fullmatch(f"sha256:{KEY}\n".encode(), file.readline(100)))
    return False


def _in_use_lock(root: Path) -> Path:
    return root.with_name(f"{root.name}.in-use")


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

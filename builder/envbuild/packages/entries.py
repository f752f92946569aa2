"""One installed file, and the guards that every package's files pass through."""

import lzma
import os
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar, cast

import msgspec
import zstandard
from isal import isal_zlib

from envbuild.base.errors import BadInput
from envbuild.base.files import CHUNK

T = TypeVar("T")

# Every file gets this time, 2000-01-01. Bytecode records it, and zip files cannot hold one before 1980.
MTIME = 946_684_800

MAX_FILES = 500_000
MAX_EXPANSION = 200
ALWAYS_ALLOWED_BYTES = 256 << 20
MAX_BYTES_IN_MEMORY = 128 << 20
MAX_PATH = 4096
MAX_DEPTH = 256
TOO_LARGE = f"it unpacks to over {MAX_EXPANSION} times its size or {MAX_FILES:,} files"

ISAL_ERROR = cast(type[Exception], isal_zlib.error)  # Its stub declares an instance.


class Malformed(ValueError):
    """Raised while reading a package. `reading` adds which one."""


@dataclass(slots=True)
class Entry:
    path: str  # Absolute.
    kind: bytes = tarfile.REGTYPE
    mode: int = 0o644
    size: int = 0
    chunks: Iterable[bytes] = ()  # Valid until the next entry is asked for.
    link: str = ""
    owner: tuple[int, int] = (0, 0)
    # The same content as raw deflate, each piece beside what it inflates to. Use this or `chunks`.
    deflated: Iterable[tuple[bytes, bytes]] | None = None
    crc: int = 0

    def read(self) -> bytes:
        if self.size > MAX_BYTES_IN_MEMORY:
            raise Malformed(f"{self.path} is past the limit of {MAX_BYTES_IN_MEMORY >> 20} MiB for its kind")
        data = b"".join(self.chunks)
        self.replace(data)
        return data

    def replace(self, data: bytes) -> None:
        self.size, self.chunks, self.deflated = len(data), (data,), None


def file(path: str, content: bytes | str, mode: int = 0o644) -> Entry:
    data = content.encode() if isinstance(content, str) else content
    return Entry(path, mode=mode, size=len(data), chunks=(data,))


def symlink(path: str, target: str) -> Entry:
    return Entry(path, tarfile.SYMTYPE, 0o777, link=target)


def folder(path: str, mode: int = 0o755) -> Entry:
    return Entry(path, tarfile.DIRTYPE, mode)


def under(root: str, name: str) -> str:
    """Where an archive's member lands."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if (
        name.startswith("/")
        or ".." in parts
        or "\0" in name
        or len(name) > MAX_PATH
        or len(parts) > MAX_DEPTH
    ):
        raise Malformed(f"the path {name[:200]!r} leaves its folder or is too long")
    if any(part.startswith(".wh.") for part in parts):
        raise Malformed(f"{name!r} would delete files from the image")
    return "/".join((root, *parts))


def chunks_of(stream: IO[bytes], size: int, most: int = CHUNK) -> Iterator[bytes]:
    while size:
        if not (chunk := stream.read(min(size, most))):
            raise Malformed("it is cut short")
        size -= len(chunk)
        yield chunk


class _Member(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        # tarfile reads an extended header whole, whatever size it claims.
        if self.size < 0 or (
            self.size > CHUNK and self.type not in (*tarfile.REGULAR_TYPES, tarfile.LNKTYPE)
        ):
            raise Malformed("a tar header has an impossible size")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]


def tar_entries(stream: IO[bytes], root: str) -> Iterator[Entry]:
    """Reads forwards only, and takes content straight from `stream`, past tarfile's own buffers."""
    with tarfile.open(fileobj=stream, mode="r:", tarinfo=_Member) as archive:
        for member in archive:
            entry = Entry(under(root, member.name), member.type, member.mode & 0o7777)
            entry.owner = member.uid, member.gid
            if member.isreg():
                content = archive.extractfile(member) if member.issparse() else None
                entry.kind, entry.size = tarfile.REGTYPE, member.size
                entry.chunks = chunks_of(content or stream, member.size)
            elif member.issym():
                entry.link = member.linkname
            elif member.islnk():
                entry.link = under(root, member.linkname)
            elif not member.isdir():
                raise Malformed(f"{member.name!r} is a device or a pipe")
            if entry.path != root:
                yield entry


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns whatever a damaged archive raises into one error that names it."""
    try:
        yield
    except (
        ValueError, KeyError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile,
        lzma.LZMAError, zlib.error, ISAL_ERROR, zstandard.ZstdError, msgspec.DecodeError,
    ) as error:  # fmt: skip
        raise BadInput(f"The package {name} is refused: {error or type(error).__name__}.") from None


def unpacked_limit(packed_size: int) -> int:
    return max(ALWAYS_ALLOWED_BYTES, packed_size * MAX_EXPANSION)


def guarded(entries: Iterable[Entry], name: str, packed_size: int) -> Iterator[Entry]:
    """Refuses bombs by their declared sizes, before any of the bytes are unpacked, and stray links."""
    room = unpacked_limit(packed_size)
    kinds: dict[str, bytes] = {}
    folders = {"/"}
    with reading(name):
        for count, entry in enumerate(entries):
            room -= entry.size
            if room < 0 or count >= MAX_FILES:
                raise Malformed(TOO_LARGE)
            parent = posixpath.dirname(entry.path)
            if entry.kind == tarfile.SYMTYPE and _climbs_out(parent, entry.link):
                raise Malformed(f"the link {entry.path} leaves the root")
            if entry.kind == tarfile.LNKTYPE and kinds.get(entry.link) != tarfile.REGTYPE:
                raise Malformed(f"the hard link {entry.path} is not to one of its own files")
            while parent not in folders:
                if kinds.get(parent, tarfile.DIRTYPE) != tarfile.DIRTYPE:
                    raise Malformed(f"{entry.path} would be written through {parent}, which is no folder")
                folders.add(parent)
                parent = posixpath.dirname(parent)
            if entry.kind != tarfile.DIRTYPE and entry.path in folders:
                raise Malformed(f"{entry.path} is both a folder and a file")
            kinds.setdefault(entry.path, entry.kind)
            if entry.size:
                entry.chunks = named(entry.chunks, name)
                entry.deflated = entry.deflated and named(entry.deflated, name)
            yield entry


def named(pieces: Iterable[T], name: str) -> Iterator[T]:
    with reading(name):
        yield from pieces


def _climbs_out(parent: str, target: str) -> bool:
    return posixpath.normpath(posixpath.join(parent[1:], target)).split("/")[0] == ".."


def extract(entries: Iterable[Entry], root: Path) -> None:
    """Writes entries whose paths are under `root` on this machine."""
    real_root = root.resolve()
    checked: set[Path] = set()
    for entry in entries:
        path = Path(entry.path)
        if path.parent not in checked:
            if not path.parent.resolve().is_relative_to(real_root):
                raise BadInput(f"A package would write {path.name} outside its folder, through a link.")
            path.parent.mkdir(parents=True, exist_ok=True)
            checked.add(path.parent)
        if os.path.lexists(path):
            continue
        if entry.kind == tarfile.DIRTYPE:
            path.mkdir()
        elif entry.kind == tarfile.SYMTYPE:
            path.symlink_to(entry.link)
        elif entry.kind == tarfile.LNKTYPE:
            os.link(entry.link, path, follow_symlinks=False)
        else:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, entry.mode & 0o777), "wb") as out:
                out.writelines(entry.chunks)
                out.flush()
                os.utime(out.fileno(), (MTIME, MTIME))

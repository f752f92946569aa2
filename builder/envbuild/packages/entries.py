"""`Entry`, one file on its way from an archive to a layer or a folder, and the checks on untrusted archives.

Packages and image layers are both read with `read_tar`.
"""

import lzma
import os
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, TypeVar, cast

import msgspec
import zstandard
from isal import igzip, isal_zlib

from envbuild.base.errors import BadInput
from envbuild.base.files import CHUNK

T = TypeVar("T")

# Every file gets this time, 2000-01-01. Bytecode records it, and zip files cannot hold one before 1980.
MTIME = 946_684_800

KINDS = tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE

MAX_FILES = 500_000
MAX_EXPANSION = 200
ALWAYS_ALLOWED_BYTES = 256 << 20
MAX_BYTES_IN_MEMORY = 128 << 20
MAX_PATH = 4096
MAX_DEPTH = 128
MAX_HEADER = 64 << 10
TOO_LARGE = f"it unpacks to over {MAX_EXPANSION} times its size or {MAX_FILES:,} files"

# In a layer, an empty file named .wh.NAME deletes NAME of lower layers, and OPAQUE empties its folder.
WHITEOUT = ".wh."
OPAQUE = ".wh..wh..opq"

_PLAIN_NAME = re.compile(r"(?:\./)?(?:[^./\0][^/\0]{0,99}/){0,30}[^./\0][^/\0]{0,254}")  # Nearly all are.
# A ustar header of a file, link, folder or pax record, with its numbers in octal.
_USUAL_HEADER = re.compile(
    rb"(.{100})" + rb"([0-7]{7})\0" * 3 + rb"([0-7]{11})\0" * 2 + rb"([0-7]{6})\0 "
    rb"([0125x])(.{100})ustar.{83}(.{155}).{12}",
    re.DOTALL,
)
_REFUSED = "The package {} is refused"
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, zstandard.ZstdError),
    *(igzip.BadGzipFile, cast(type[Exception], isal_zlib.error), msgspec.DecodeError),
    *(ValueError, LookupError, EOFError, OverflowError, RuntimeError),  # tarfile lets these through.
)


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
    mtime: int = MTIME  # Only the entries of an existing layer have another.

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


def whiteout_target(path: str) -> str | None:
    """The path that a whiteout deletes, or its folder with a final slash if it empties that. Else None."""
    parent, slash, name = path.rpartition("/")
    if not name.startswith(WHITEOUT):
        return None
    return f"{parent}/" if name == OPAQUE else parent + slash + name.removeprefix(WHITEOUT)


def under(root: str, name: str) -> str:
    """Where an archive's member lands."""
    if _PLAIN_NAME.fullmatch(name):
        return f"{root}/{name.removeprefix('./')}"
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if (
        name.startswith("/")
        or ".." in parts
        or "\0" in name
        or len(name) > MAX_PATH
        or len(parts) > MAX_DEPTH
    ):
        raise Malformed(f"the path {name[:200]!r} leaves its folder or is too long")
    if any(part.startswith(WHITEOUT) for part in parts):
        raise Malformed(f"{name!r} would delete files from the image")
    return "/".join((root, *parts))


def chunks_of(stream: IO[bytes], size: int, most: int = CHUNK) -> Iterator[bytes]:
    while size:
        if not (chunk := stream.read(min(size, most))):
            raise Malformed("it is cut short")
        size -= len(chunk)
        yield chunk


class _Header(tarfile.TarInfo):
    """Decodes the usual kind of header in a third of `tarfile`'s time, and leaves any other to it."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        if not (usual := _USUAL_HEADER.fullmatch(buf)):
            return super().frombuf(buf, encoding, errors)
        name, mode, uid, gid, size, mtime, checksum, kind, link, prefix = usual.groups()
        # Adler-32 holds one more than the sum of the bytes, which in ASCII cannot reach its modulus.
        total = (zlib.adler32(buf) & 0xFFFF) - 1 - sum(buf[148:156]) + 8 * ord(" ")
        if not buf.isascii() or total != int(checksum, 8):
            return super().frombuf(buf, encoding, errors)
        name, prefix = name.partition(b"\0")[0], prefix.partition(b"\0")[0]
        name = name.rstrip(b"/") if kind == tarfile.DIRTYPE else name
        header = cls((b"%s/%s" % (prefix, name) if prefix else name).decode())
        header.mode, header.uid, header.gid = int(mode, 8), int(uid, 8), int(gid, 8)
        header.size, header.mtime = int(size, 8), int(mtime, 8)
        header.type, header.linkname = kind, link.partition(b"\0")[0].decode()
        return header


class _TarStream:
    """What `tarfile` reads headers from. It only moves forwards, and bounds what a header may claim."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source = source
        self._position = 0
        self.last_header = b""

    def chunks(self, size: int) -> Iterator[bytes]:
        for chunk in chunks_of(self._source, size):
            self._position += len(chunk)
            yield chunk

    def content(self, member: tarfile.TarInfo) -> Iterator[bytes]:
        done = 0
        extents = cast(list[tuple[int, int]] | None, member.sparse)
        for start, size in [(0, member.size)] if extents is None else [*extents, (member.size, 0)]:
            if not done <= start <= start + size <= member.size:
                if size:
                    raise Malformed("a sparse file's map is out of order")
                continue
            yield from (bytes(min(CHUNK, start - at)) for at in range(done, start, CHUNK))
            yield from self.chunks(size)
            done = start + size

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MAX_HEADER:
            raise Malformed(f"a tar header is past the limit of {MAX_HEADER >> 10} KiB")
        data = self._source.read(size)
        while len(data) < size and (more := self._source.read(size - len(data))):
            data += more
        # Before Python 3.11.10, tarfile takes quadratic time over a run of digits.
        if size > tarfile.BLOCKSIZE and re.search(rb"(?<!\d)\d{512}", data):
            raise Malformed("a tar header is malformed")
        self._position += len(data)
        self.last_header = data if size > 1 else b""
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise Malformed("a tar header points backwards")
        for _ in self.chunks(position - self._position):
            pass


def read_tar(source: IO[bytes], place: Callable[[str], str]) -> Iterator[tuple[Entry, tarfile.TarInfo]]:
    """Each member as an entry, beside its header. `place` checks a member's name and gives its path."""
    stream = _TarStream(source)
    archive = tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8", tarinfo=_Header)
    while member := archive.next():
        archive.members.clear()  # type: ignore[attr-defined]
        if len(archive.pax_headers) > 100 or member.size < 0:
            raise Malformed("a tar header is out of bounds")
        entry = Entry(place(member.name), member.type, member.mode & 0o7777, owner=(member.uid, member.gid))
        if member.isreg():
            entry.kind, entry.size, entry.chunks = tarfile.REGTYPE, member.size, stream.content(member)
        elif member.issym():
            entry.link = member.linkname
        elif member.islnk():
            entry.link = place(member.linkname)
        yield entry, member
    if stream.last_header.strip(b"\0"):  # tarfile takes a damaged header for the end of the archive.
        raise Malformed("a tar header is damaged")


def tar_entries(stream: IO[bytes], root: str) -> Iterator[Entry]:
    """The members of a package's tar, placed under `root`."""
    for entry, member in read_tar(stream, lambda name: under(root, name)):
        if entry.kind not in KINDS:
            raise Malformed(f"{member.name!r} is a device or a pipe")
        if entry.path != root:
            yield entry


@contextmanager
def reading(name: str, wording: str = _REFUSED) -> Iterator[None]:
    """Turns whatever a damaged archive raises into one error that names it."""
    try:
        yield
    except _DAMAGE as error:
        raise BadInput(f"{wording.format(name)}: {error or type(error).__name__}.") from None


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
            parent = entry.path.rpartition("/")[0] or "/"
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


def named(pieces: Iterable[T], name: str, wording: str = _REFUSED) -> Iterator[T]:
    """`reading` for content, whose errors are raised wherever it is consumed."""
    with reading(name, wording):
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

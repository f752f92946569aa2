"""A conda package, in either format, as the files it installs under a prefix."""

import json
import re
import shlex
import struct
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import msgspec
import zstandard
from packaging.utils import canonicalize_name

from envbuild.base.files import CHUNK
from envbuild.base.parallel import cores
from envbuild.packages.entries import (
    MTIME,
    TOO_LARGE,
    Entry,
    Malformed,
    file,
    guarded,
    reading,
    tar_entries,
    under,
    unpacked_limit,
)
from envbuild.packages.wheel import launcher

_INFO_FILES = {"index.json", "paths.json", "link.json", "has_prefix", "files"}
_OLD_PLACEHOLDER = "/opt/anaconda1anaconda2anaconda3"
_PYTHON_RECORD = re.compile(
    r"(lib/python[\d.]+/)?site-packages/(?P<name>[\w.]+)-(?P<version>\d[\w.!+]*?)(-py[\d.]+)?\.(dist|egg)-info"
)


class _Path(msgspec.Struct):
    path: str = msgspec.field(name="_path")
    prefix_placeholder: str | None = None
    file_mode: str | None = None


class _Paths(msgspec.Struct):
    paths: list[_Path]


class _Noarch(msgspec.Struct):
    entry_points: list[str] = []


class _Link(msgspec.Struct):
    noarch: _Noarch | str | None = None


@dataclass(frozen=True)
class CondaInfo:
    index: dict[str, Any]
    paths: list[str]
    placeholders: dict[str, tuple[str, str]]  # By path: the build's prefix, and "text" or "binary".
    entry_points: list[str]

    @property
    def depends(self) -> list[str]:
        return [re.split(r"[ <>=\[]", spec)[0] for spec in self.index.get("depends", ())]

    @property
    def distributions(self) -> dict[str, str]:
        """The versions of the Python packages that it installs, by the names that pip knows them by."""
        records = filter(None, map(_PYTHON_RECORD.match, self.paths))
        return {canonicalize_name(record["name"]): record["version"] for record in records}


def conda_info(archive: Path, filename: str) -> CondaInfo:
    found: dict[str, bytes] = {}
    with reading(filename), _tar_stream(archive, filename, "info") as stream:
        for entry in guarded(tar_entries(stream, ""), filename, archive.stat().st_size):
            name = entry.path.removeprefix("/info/")
            if name in _INFO_FILES:
                found[name] = entry.read()
            elif name == entry.path and "index.json" in found and found.keys() & {"paths.json", "files"}:
                break  # The info folder is over; the rest can be gigabytes.
        return _parsed(found)


def _parsed(found: dict[str, bytes]) -> CondaInfo:
    if "paths.json" in found:
        rows = msgspec.json.decode(found["paths.json"], type=_Paths).paths
        paths = [row.path for row in rows]
        placeholders = {
            row.path: (row.prefix_placeholder, row.file_mode or "text")
            for row in rows
            if row.prefix_placeholder
        }
    else:
        paths = found.get("files", b"").decode().splitlines()
        lines = filter(None, map(shlex.split, found.get("has_prefix", b"").decode().splitlines()))
        placeholders = {row[-1]: (row[0], row[1]) if row[1:] else (_OLD_PLACEHOLDER, "text") for row in lines}
    noarch = msgspec.json.decode(found.get("link.json", b"{}"), type=_Link).noarch
    index = msgspec.json.decode(found["index.json"], type=dict[str, Any])
    return CondaInfo(index, paths, placeholders, noarch.entry_points if isinstance(noarch, _Noarch) else [])


def conda_entries(archive: Path, filename: str, prefix: str, python: str) -> Iterator[Entry]:
    return guarded(_installed(archive, filename, prefix, python), filename, archive.stat().st_size)


def _installed(archive: Path, filename: str, prefix: str, python: str) -> Iterator[Entry]:
    info = conda_info(archive, filename)
    moves = {}
    if info.index.get("noarch") == "python":
        moves = {"site-packages": f"lib/python{python}/site-packages", "python-scripts": "bin"}

    def placed(path: str) -> str:
        top, slash, rest = path[1:].partition("/")
        return f"{prefix}/{moves.get(top, top)}{slash}{rest}"

    installed = []
    with _tar_stream(archive, filename, "pkg") as stream:
        for entry in tar_entries(stream, ""):
            if entry.path.split("/")[1] == "info":
                continue
            placeholder = info.placeholders.get(entry.path[1:])
            entry.path, entry.owner = placed(entry.path), (0, 0)
            if entry.kind == tarfile.LNKTYPE:
                entry.link = placed(entry.link)
            if entry.kind != tarfile.SYMTYPE:
                entry.mode = 0o755 if entry.mode & 0o100 or entry.kind == tarfile.DIRTYPE else 0o644
            if entry.kind == tarfile.REGTYPE:
                _relocate(entry, placeholder, prefix, python)
            installed.append(entry.path)
            yield entry
    for entry_point in info.entry_points:
        name, module, function = (part.strip() for part in re.split("[=:]", entry_point))
        script = launcher(name, module, function, prefix)
        installed.append(script.path)
        yield script
    yield _record(info, filename, prefix, installed)


def _relocate(entry: Entry, placeholder: tuple[str, str] | None, prefix: str, python: str) -> None:
    if placeholder and placeholder[1] == "binary":
        entry.chunks = _with_prefix_padded(entry.chunks, placeholder[0].encode(), prefix.encode())
    elif placeholder:
        entry.replace(entry.read().replace(placeholder[0].encode(), prefix.encode()))
    elif entry.path.endswith(".pyc") and entry.size > 16:
        # Bytecode counts only while it records its source's time, which is now MTIME. See PEP 552.
        code = entry.read()
        if python == "3.6" or code[4:8] == bytes(4):
            at = 4 if python == "3.6" else 8
            entry.replace(code[:at] + struct.pack("<I", MTIME) + code[at + 4 :])


def _with_prefix_padded(chunks: Iterable[bytes], placeholder: bytes, prefix: bytes) -> Iterator[bytes]:
    """Rewrites C strings in place: each keeps its length, so no offset in the binary moves."""
    if len(prefix) > len(placeholder):
        raise Malformed("it cannot be installed under so long a path")
    string = re.compile(re.escape(placeholder) + b"[^\0]*\0")

    def padded(match: re.Match[bytes]) -> bytes:
        return match[0].replace(placeholder, prefix).ljust(len(match[0]), b"\0")

    unfinished: list[bytes] = []
    for chunk in chunks:
        if end := chunk.rfind(b"\0") + 1:
            whole = b"".join((*unfinished, chunk[:end]))
            yield string.sub(padded, whole) if placeholder in whole else whole
            unfinished = []
        unfinished.append(chunk[end:])
    yield b"".join(unfinished)


def _record(info: CondaInfo, filename: str, prefix: str, installed: list[str]) -> Entry:
    files = sorted(path[len(prefix) + 1 :] for path in installed)
    served = f"{filename}.bz2" if filename.endswith(".tar") else filename
    record = info.index | {"fn": served, "channel": "conda-forge", "files": files}
    name = "{name}-{version}-{build}.json".format_map(info.index)
    return file(under(f"{prefix}/conda-meta", name), json.dumps(record, indent=1, sort_keys=True))


def without_bzip2(archive: Path, filename: str) -> Iterator[bytes]:
    """A .tar.bz2 package's bytes as a .tar, which the functions here take too."""
    room = unpacked_limit(archive.stat().st_size)
    with reading(filename), _tar_stream(archive, filename, "pkg") as stream:
        while chunk := stream.read(CHUNK):
            if (room := room - len(chunk)) < 0:
                raise Malformed(TOO_LARGE)
            yield chunk


@contextmanager
def _tar_stream(archive: Path, filename: str, part: str) -> Iterator[IO[bytes]]:
    if filename.endswith(".tar"):
        with archive.open("rb") as stream:
            yield stream
        return
    if filename.endswith(".tar.bz2"):
        import indexed_bzip2

        # Several threads take a sixth more processor time, which pays only where cores are spare.
        threads = 1 if part == "info" else min(max(cores() - 1, 1), 8)
        with indexed_bzip2.open(str(archive), parallelization=threads) as stream:
            yield stream
        return
    with zipfile.ZipFile(archive) as outer:
        names = [name for name in outer.namelist() if name.startswith(f"{part}-")]
        if len(names) != 1 or outer.getinfo(names[0]).header_offset < 0:
            raise Malformed(f"it has no {part} archive")
        with zstandard.ZstdDecompressor().stream_reader(
            outer.open(names[0]), CHUNK, read_across_frames=True
        ) as stream:
            yield stream

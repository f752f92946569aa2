"""Reads an image's layers as entries, within limits, and checks them against their digests."""

import hashlib
import io
import os
import tarfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, cast

import zstandard
from isal import igzip

from envbuild.base.blobs import digest_of_file
from envbuild.base.errors import BadInput
from envbuild.base.files import CHUNK
from envbuild.base.parallel import cores, workers
from envbuild.base.terminal import Advance, progress
from envbuild.inspect.index import MAX_ENTRIES, IndexEntry, cache_index, read_cached_index
from envbuild.inspect.scan import MAX_CONTENT, LayerScanner
from envbuild.oci.spec import Descriptor, Image
from envbuild.oci.store import Store
from envbuild.packages.entries import (
    KINDS,
    MAX_DEPTH,
    MAX_PATH,
    WHITEOUT,
    Entry,
    Malformed,
    named,
    read_tar,
    reading,
    whiteout_target,
)

MAX_LAYERS = 1000
# A layer may unpack to this many bytes, plus this many times its own size. Real ones grow 2 to 5 times.
UNPACKED_ALLOWANCE = 1 << 30
MAX_GROWTH = 100
_MAX_THREADS = 8
_UNREADABLE = "Layer {} cannot be read"


def read_layer_entries(
    image: Image, layer: Descriptor, diff_id: str, advance: Advance = lambda _: None
) -> Iterator[Entry]:
    """A layer's members, less its root, devices and pipes. Whiteouts stay files: see `whiteout_target`.

    The diff id is checked after the last one, so trust nothing until the iterator has ended.
    A path may lead through a link, which whoever writes it to disk must not follow.
    """
    with image.blob(layer.digest).open("rb") as file, reading(layer.digest, _UNREADABLE):
        unpacked = _Unpacked(file, advance)
        stream = io.BufferedReader(unpacked, CHUNK)
        for entry, member in read_tar(stream, _layer_path) if stream.peek(1) else ():
            if entry.path != "/" and entry.kind in KINDS:
                entry.mtime = int(min(max(0, member.mtime), 1 << 40))
                chunks = unpacked.counting(entry.chunks) if member.issparse() else entry.chunks
                entry.chunks = named(chunks, layer.digest, _UNREADABLE)
                yield entry
        while stream.read(CHUNK):
            pass
    if f"sha256:{unpacked.hash.hexdigest()}" != diff_id:
        raise _mismatch(layer)


def read_indexes(image: Image, store: Store) -> list[list[IndexEntry]]:
    """Each layer's entries, lowest layer first. Layers with no cached index are scanned, in parallel."""
    layers = dict(list_layers(image))
    found = {
        diff_id: cached for diff_id in layers if (cached := read_cached_index(store, diff_id)) is not None
    }
    unread = sorted(layers.keys() - found.keys(), key=lambda diff_id: -layers[diff_id].size)
    total = sum(layers[diff_id].size for diff_id in unread)
    with progress("Reading layers", total) as advance, workers(min(cores(), _MAX_THREADS)) as pool:
        watched = pool.watching(advance)
        scanned = pool.map(lambda one: _scan(image, layers[one], one, store, watched), unread)
        for diff_id, entries in zip(unread, scanned, strict=True):
            found[diff_id] = entries
            _within_limit(found.values())
    return _within_limit([found[diff_id] for diff_id in image.diff_ids])


def verify_layers(image: Image, store: Store) -> None:
    """A cached result must not hide that this copy of a layer, such as one in an OCI folder, is damaged."""

    def verify(layer: Descriptor) -> None:
        path = image.blob(layer.digest)
        in_store = path == store.path(layer.digest)
        if not (store.has(layer.digest) if in_store else digest_of_file(path) == layer.digest):
            raise _mismatch(layer)

    with workers(min(cores(), _MAX_THREADS)) as pool:
        list(pool.map(verify, image.manifest.layers))


def read_files(image: Image, paths: Iterable[str]) -> dict[str, bytes]:
    """The content of those `paths` that are small regular files. Links are not followed.

    Layers are read from the top, and only until every path is found or known to be deleted.
    """
    wanted = {_layer_path(path): path for path in paths}
    found: dict[str, bytes] = {}
    for diff_id, layer in reversed(list_layers(image)):
        if not wanted:
            break
        hidden = set()
        for entry in read_layer_entries(image, layer, diff_id):
            if entry.path in wanted and entry.kind == tarfile.REGTYPE and entry.size <= MAX_CONTENT:
                found[wanted[entry.path]] = entry.read()
            if (deleted := whiteout_target(entry.path)) or entry.kind != tarfile.DIRTYPE:
                start = (deleted or entry.path).rstrip("/") + "/"
                hidden |= {path for path in wanted if f"{path}/".startswith(start)}
        wanted = {path: asked for path, asked in wanted.items() if path not in hidden}
    return found


def list_layers(image: Image) -> list[tuple[str, Descriptor]]:
    """Each layer with its diff id, lowest first."""
    if len(image.manifest.layers) > MAX_LAYERS:
        raise BadInput(f"The image is past the limit of {MAX_LAYERS:,} layers.")
    try:
        diff_ids = image.diff_ids
    except (KeyError, TypeError):
        diff_ids = []
    if len(diff_ids) != len(image.manifest.layers) or not all(isinstance(one, str) for one in diff_ids):
        raise BadInput("The image's configuration does not list the layers of its manifest.")
    return list(zip(diff_ids, image.manifest.layers, strict=True))


def _within_limit(layers: Iterable[list[IndexEntry]]) -> list[list[IndexEntry]]:
    layers = list(layers)
    if sum(map(len, layers)) > MAX_ENTRIES:
        raise BadInput(f"The image is past the limit of {MAX_ENTRIES:,} files.")
    return layers


def _scan(image: Image, layer: Descriptor, diff_id: str, store: Store, advance: Advance) -> list[IndexEntry]:
    with store.lock(f"index {diff_id}"):
        if (cached := read_cached_index(store, diff_id)) is not None:
            return cached
        with store.scratch() as scratch:
            scanner = LayerScanner(scratch)
            for entry in read_layer_entries(image, layer, diff_id, advance):
                if feed := scanner.add(entry):
                    all(map(feed, entry.chunks))
        cache_index(store, diff_id, scanner.entries)
        return scanner.entries


def _layer_path(name: str) -> str:
    """Unlike a package's, a layer's member may have a name that is absolute or holds `..`."""
    parts: list[str] = []
    for part in name.split("/"):
        if part == "..":
            if not parts:
                raise Malformed(f"{name[:200]!r} leaves the image's root")
            parts.pop()
        elif "\0" in part or part in (WHITEOUT, f"{WHITEOUT}.", f"{WHITEOUT}.."):
            raise Malformed(f"{name[:200]!r} names no file")
        elif part and part != ".":
            parts.append(part)
    if len(name) > MAX_PATH or len(parts) > MAX_DEPTH:
        raise Malformed(f"a path is past the limit of {MAX_PATH} characters or {MAX_DEPTH} levels")
    return "/" + "/".join(parts)


def _mismatch(layer: Descriptor) -> BadInput:
    return BadInput(
        f"Layer {layer.digest} does not match its digest.",
        "Copy, pull or build the image again.",
        cause="hash-mismatch",
    )


class _Unpacked(io.RawIOBase):
    """A layer's tar, hashed and limited in size as it is read."""

    def __init__(self, file: io.BufferedReader, advance: Advance) -> None:
        self._file, self._advance = file, advance
        self._source = cast(io.BufferedIOBase, _decompressed(file))
        self._room = UNPACKED_ALLOWANCE + MAX_GROWTH * os.fstat(file.fileno()).st_size
        self._reported = 0
        self.hash = hashlib.sha256()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._source.readinto(buffer)
        self.hash.update(memoryview(buffer)[:size])
        self._count(size)
        return size

    def counting(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """For a sparse file, whose holes take no room in the tar."""
        for chunk in chunks:
            self._count(len(chunk))
            yield chunk

    def _count(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise Malformed(f"it unpacks to more than {MAX_GROWTH} times its size")
        self._advance(self._file.tell() - self._reported)
        self._reported = self._file.tell()


def _decompressed(file: io.BufferedReader) -> IO[bytes]:
    """By the first bytes, as engines do: media types in the wild are often wrong."""
    start = file.peek(4)[:4]
    if start.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], igzip.IGzipFile(fileobj=file))
    if start == zstandard.FRAME_HEADER or start[1:] == b"\x2a\x4d\x18":  # Or a skippable frame.
        return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
    return file

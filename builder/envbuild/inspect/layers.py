"""Reads layers as streams, within limits, and checks them against their digests."""

import hashlib
import io
import os
import posixpath
import re
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, cast

import zstandard
from isal import igzip

from envbuild.base.blobs import digest_of_file
from envbuild.base.errors import BadInput
from envbuild.base.files import CHUNK
from envbuild.base.parallel import cores, workers
from envbuild.base.terminal import Advance, progress
from envbuild.inspect.index import MAX_ENTRIES, OPAQUE, WHITEOUT, IndexEntry, entry_path, read_cached_index
from envbuild.inspect.scan import MAX_CONTENT, LayerScanner
from envbuild.oci.spec import Descriptor, Image
from envbuild.oci.store import Store
from envbuild.packages.entries import ISAL_ERROR

MAX_LAYERS = 1000
MAX_HEADER = 64 << 10
# A layer may unpack to this many bytes, plus this many times its own size. Real ones grow 2 to 5 times.
UNPACKED_ALLOWANCE = 1 << 30
MAX_GROWTH = 100
_MAX_THREADS = 8

_MALFORMED = (
    *(tarfile.TarError, igzip.BadGzipFile, ISAL_ERROR, zstandard.ZstdError),
    *(EOFError, ValueError, IndexError, OverflowError, RecursionError),  # tarfile lets these through.
)


def read_indexes(image: Image, store: Store) -> list[list[IndexEntry]]:
    """Each layer's entries, lowest layer first. Layers with no kept index are scanned, in parallel."""
    layers = dict(zip(_diff_ids(image), image.manifest.layers, strict=True))
    found = {diff_id: kept for diff_id in layers if (kept := read_cached_index(store, diff_id)) is not None}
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
    """A kept result must not vouch for a damaged copy of its layer, such as one in an OCI folder."""

    def is_intact(layer: Descriptor) -> bool:
        path = image.blob(layer.digest)
        return (
            store.has(layer.digest)
            if path == store.path(layer.digest)
            else digest_of_file(path) == layer.digest
        )

    with workers(min(cores(), _MAX_THREADS)) as pool:
        for layer, intact in zip(
            image.manifest.layers, pool.map(is_intact, image.manifest.layers), strict=True
        ):
            if not intact:
                raise _mismatch(layer)


def read_files(image: Image, paths: Iterable[str]) -> dict[str, bytes]:
    """The content of those `paths` that are small regular files. Links are not followed.

    Layers are read from the top, and only until every path is settled.
    """
    wanted = {entry_path(path): path for path in paths}
    found: dict[str, bytes] = {}
    for layer in reversed(image.manifest.layers):
        if not wanted:
            break
        hidden = set()
        with _opened(image, layer) as stream:
            for member in stream.members():
                path = entry_path(member.name)
                folder, name = posixpath.split(path)
                if path in wanted and member.isreg() and not member.issparse() and member.size <= MAX_CONTENT:
                    found[wanted[path]] = b"".join(stream.chunks(member.size))
                if name.startswith(WHITEOUT):
                    path = folder if name == OPAQUE else posixpath.join(folder, name.removeprefix(WHITEOUT))
                elif member.isdir():
                    continue
                hidden |= {one for one in wanted if not path or f"{one}/".startswith(f"{path}/")}
        wanted = {path: asked for path, asked in wanted.items() if path not in hidden}
    return found


def _diff_ids(image: Image) -> list[str]:
    if len(image.manifest.layers) > MAX_LAYERS:
        raise BadInput(f"The image is past the limit of {MAX_LAYERS:,} layers.")
    try:
        diff_ids = image.diff_ids
    except (KeyError, TypeError):
        diff_ids = []
    if len(diff_ids) != len(image.manifest.layers) or not all(isinstance(one, str) for one in diff_ids):
        raise BadInput("The image's configuration does not list the layers of its manifest.")
    return diff_ids


def _within_limit(layers: Iterable[list[IndexEntry]]) -> list[list[IndexEntry]]:
    layers = list(layers)
    if sum(map(len, layers)) > MAX_ENTRIES:
        raise BadInput(f"The image is past the limit of {MAX_ENTRIES:,} files.")
    return layers


def _scan(image: Image, layer: Descriptor, diff_id: str, store: Store, advance: Advance) -> list[IndexEntry]:
    with store.lock(f"index {diff_id}"):
        if (kept := read_cached_index(store, diff_id)) is not None:
            return kept
        scanner = LayerScanner(store)
        with _opened(image, layer, advance) as stream:
            for member in stream.members():
                if feed := scanner.add(member):
                    for chunk in stream.chunks(member.size):
                        feed(chunk)
        if stream.digest != diff_id:
            raise _mismatch(layer)
        scanner.save(diff_id)
        return scanner.entries


def _mismatch(layer: Descriptor) -> BadInput:
    return BadInput(
        f"Layer {layer.digest} does not match its digest.",
        "Copy, pull or build the image again.",
        cause="hash-mismatch",
    )


class _Unpacked:
    """A layer's tar stream, for `tarfile` to read the headers from. It only moves forward."""

    def __init__(self, source: IO[bytes], limit: int, moved: Callable[[], None]) -> None:
        self._source = source
        self._limit = limit
        self._moved = moved
        self._hash = hashlib.sha256()
        self._unpacked = 0
        self._buffer = io.BytesIO()
        self._position = 0
        self._last_header = b""

    @property
    def digest(self) -> str:
        return "sha256:" + self._hash.hexdigest()

    def members(self) -> Iterator[tarfile.TarInfo]:
        if self._refill():
            archive = tarfile.TarFile(fileobj=cast(IO[bytes], self), encoding="utf-8")
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if len(archive.pax_headers) > 100 or member.size < 0:
                    raise ValueError("a header is out of bounds")
                yield member
            # tarfile takes a damaged header for the end of the archive.
            if self._last_header.strip(b"\0"):
                raise ValueError("a tar header is damaged")
        while self._refill():
            pass

    def chunks(self, size: int) -> Iterator[bytes]:
        while size > 0:
            if not (chunk := self._buffer.read(min(size, CHUNK))) and not self._refill():
                raise EOFError("it is cut short")
            size -= len(chunk)
            self._position += len(chunk)
            yield chunk

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MAX_HEADER:
            raise ValueError(f"a tar header is past the limit of {MAX_HEADER >> 10} KiB")
        data = self._buffer.read(size)
        while len(data) < size and self._refill():
            data += self._buffer.read(size - len(data))
        # Before Python 3.11.10, tarfile takes quadratic time over a run of digits.
        if size > tarfile.BLOCKSIZE and re.search(rb"(?<!\d)\d{512}", data):
            raise ValueError("a tar header is malformed")
        self._position += len(data)
        self._last_header = data if size > 1 else b""
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise ValueError("a tar header points backwards")
        for _ in self.chunks(position - self._position):
            pass

    def _refill(self) -> bool:
        data = self._source.read(CHUNK)
        self._hash.update(data)
        self._unpacked += len(data)
        if self._unpacked > self._limit:
            raise ValueError(f"it unpacks to more than {MAX_GROWTH} times its size")
        self._buffer = io.BytesIO(data)
        self._moved()
        return bool(data)


@contextmanager
def _opened(image: Image, layer: Descriptor, advance: Advance = lambda _: None) -> Iterator[_Unpacked]:
    with image.blob(layer.digest).open("rb") as file:
        reported = 0

        def moved() -> None:
            nonlocal reported
            advance(file.tell() - reported)
            reported = file.tell()

        limit = UNPACKED_ALLOWANCE + MAX_GROWTH * os.fstat(file.fileno()).st_size
        try:
            yield _Unpacked(_decompressed(file), limit, moved)
        except _MALFORMED as error:
            raise BadInput(f"Layer {layer.digest} cannot be read: {error}.") from None


def _decompressed(file: io.BufferedReader) -> IO[bytes]:
    """By the first bytes, as engines do: media types in the wild are often wrong."""
    start = file.peek(4)[:4]
    if start.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], igzip.IGzipFile(fileobj=file))
    if start == zstandard.FRAME_HEADER or start[1:] == b"\x2a\x4d\x18":  # Or a skippable frame.
        return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
    return file

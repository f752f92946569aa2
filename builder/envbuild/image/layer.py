"""Writes entries as one gzip layer, touching each byte once.

A gzip stream may have many members. So blocks are compressed on other threads, and a wheel's
deflate bytes are copied in as they are. Nothing here depends on the number of cores.
"""

import hashlib
import posixpath
import struct
import tarfile
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future

import msgspec
from isal import igzip_lib

from envbuild.blobs import BlobWriter
from envbuild.files import CHUNK
from envbuild.image import oci, places
from envbuild.image.contents.scan import LayerScanner
from envbuild.image.guest.cuda_links import link_for
from envbuild.image.places import IN_IMAGE
from envbuild.image.store import Store, StoreRecord
from envbuild.image.tar_headers import encoded, tar_header
from envbuild.packages.entries import Entry, folder
from envbuild.parallel import cores, workers
from envbuild.terminal import Advance

_BLOCK = CHUNK  # So that a big file's chunks are compressed as they come, without a copy.
_BLOCKS_IN_FLIGHT = 4
_LEVEL = 2
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"


class Layer(msgspec.Struct, frozen=True):
    digest: str
    size: int
    diff_id: str
    tar_size: int
    cuda_links: tuple[tuple[str, str], ...]

    @property
    def descriptor(self) -> oci.Descriptor:
        return oci.Descriptor(
            oci.GZIP_LAYER, self.digest, self.size, annotations={oci.TAR_SIZE: str(self.tar_size)}
        )


def kept_layer(store: Store, key: str) -> Layer | None:
    layer = store.read_record(StoreRecord.LAYER, key, Layer)
    return layer if layer and store.has(layer.digest) else None


def layer_for(
    store: Store, key: str, entries: Iterable[Entry], *, fresh: bool, advance: Advance = lambda _: None
) -> Layer:
    """The layer kept under `key`. Only if there is none, or for a `fresh` one, are `entries` read."""
    with store.lock(key):
        if fresh or not (layer := kept_layer(store, key)):
            with workers(min(cores(), _BLOCKS_IN_FLIGHT)) as helpers:
                layer = _write(store, entries, helpers, advance)
            store.write_record(StoreRecord.LAYER, key, layer)
    return layer


def _write(store: Store, entries: Iterable[Entry], helpers: Executor, advance: Advance) -> Layer:
    """The first entry of a path wins, and missing folders are added. The audit's index is made on the way."""
    scanner = LayerScanner(store)
    written = {"/"}
    links = set()

    def add(entry: Entry) -> None:
        if entry.path in written:
            return
        if (parent := posixpath.dirname(entry.path)) not in written:
            add(folder(parent, places.SHARED_FOLDERS.get(parent, 0o755)))
        written.add(entry.path)
        if link := link_for(entry.path, IN_IMAGE.prefix):
            links.add(link)
        header = tar_header(entry)
        stream.write(encoded(header))
        feed = scanner.add(header) or (lambda _: None)
        if entry.deflated:
            stream.splice(entry, feed)
        else:
            for chunk in entry.chunks:
                stream.write(chunk)
                feed(chunk)
        stream.write(bytes(-entry.size % tarfile.BLOCKSIZE))

    with store.writing() as blob:
        stream = _GzipMembers(blob, helpers, advance)
        for entry in entries:
            add(entry)
        stream.write(bytes(2 * tarfile.BLOCKSIZE))
        stream.flush()
    diff_id = f"sha256:{stream.hash.hexdigest()}"
    scanner.save(diff_id)
    return Layer(blob.digest, blob.size, diff_id, stream.size, tuple(sorted(links)))


def _member(block: bytes) -> bytes:
    return igzip_lib.compress(block, _LEVEL, igzip_lib.COMP_GZIP, igzip_lib.MEM_LEVEL_LARGE)


class _GzipMembers:
    def __init__(self, blob: BlobWriter, helpers: Executor, advance: Advance) -> None:
        self.blob, self.helpers, self.advance = blob, helpers, advance
        self.hash = hashlib.sha256()
        self.block: list[bytes] = []
        self.block_size = self.size = 0
        self.compressing: deque[Future[bytes]] = deque()

    def write(self, data: bytes) -> None:
        self.block.append(data)
        self.block_size += len(data)
        if self.block_size >= _BLOCK:
            self.compressing.append(self.helpers.submit(_member, self._take_block()))
            if len(self.compressing) > _BLOCKS_IN_FLIGHT:
                self._emit(self.compressing.popleft().result())

    def splice(self, entry: Entry, feed: Callable[[bytes], object]) -> None:
        self.flush()
        self._emit(_GZIP_HEADER)
        for packed, plain in entry.deflated or ():
            self._emit(packed)
            self._count(plain)
            feed(plain)
        self._emit(struct.pack("<II", entry.crc, entry.size & 0xFFFFFFFF))

    def flush(self) -> None:
        last = _member(self._take_block()) if self.block_size else b""
        while self.compressing:
            self._emit(self.compressing.popleft().result())
        self._emit(last)

    def _take_block(self) -> bytes:
        block = b"".join(self.block)
        self.block, self.block_size = [], 0
        self._count(block)
        return block

    def _count(self, plain: bytes) -> None:
        self.hash.update(plain)
        self.size += len(plain)

    def _emit(self, data: bytes) -> None:
        self.blob.write(data)
        self.advance(len(data))

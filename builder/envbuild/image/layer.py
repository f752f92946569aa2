"""Writes entries as one gzip layer, touching each byte once.

A gzip stream may have many members. So blocks are compressed on other threads, and a wheel's
deflate bytes are copied in as they are. Nothing here depends on the number of cores.
"""

import hashlib
import struct
import tarfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import cache
from importlib.metadata import version

import msgspec
from isal import igzip_lib

from envbuild.base.blobs import BlobWriter, key_of
from envbuild.base.files import CHUNK
from envbuild.base.parallel import cores, workers
from envbuild.base.terminal import Advance
from envbuild.image.guest.cuda_links import link_for
from envbuild.inspect.index import cache_index
from envbuild.inspect.scan import LayerScanner
from envbuild.model import image_paths
from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci import spec
from envbuild.oci.store import Store, StoreRecord
from envbuild.packages.entries import MTIME, Entry, folder

LAYER_FORMAT = 2  # Raise it when the same packages give other bytes. A test holds the golden digests.

_BLOCK = CHUNK  # So that a big file's chunks are compressed as they come, without a copy.
_BLOCKS_IN_FLIGHT = 4
_LEVEL = 2
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_USTAR = struct.Struct("100s56sc100s88s167s")  # Name, numbers, type, link, magic and owners, name's prefix.
_LONGEST_NAME, _LONGEST_PREFIX = 100, 155
_CHECKSUM = slice(148, 155)


class Layer(msgspec.Struct, frozen=True):
    digest: str
    size: int
    diff_id: str
    tar_size: int
    cuda_links: tuple[tuple[str, str], ...]

    @property
    def descriptor(self) -> spec.Descriptor:
        return spec.Descriptor(
            spec.GZIP_LAYER, self.digest, self.size, annotations={spec.TAR_SIZE: str(self.tar_size)}
        )


def read_cached_layer(store: Store, key: str) -> Layer | None:
    layer = store.read_record(StoreRecord.LAYER, key, Layer)
    return layer if layer and store.has(layer.digest) else None


def ensure_layer(
    store: Store, key: str, entries: Iterable[Entry], *, fresh: bool, advance: Advance = lambda _: None
) -> Layer:
    """The layer cached under `key`. Only if there is none, or for a `fresh` one, are `entries` read."""
    with store.lock(key):
        if fresh or not (layer := read_cached_layer(store, key)):
            with workers(min(cores(), _BLOCKS_IN_FLIGHT)) as helpers:
                layer = _write(store, entries, helpers, advance)
            store.write_record(StoreRecord.LAYER, key, layer)
    return layer


def with_parents(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Adds the missing folders, each before its content. Of two entries for a path, the first wins."""
    seen = {""}

    def parents_of(path: str) -> Iterator[Entry]:
        if (parent := path.rpartition("/")[0]) not in seen:
            yield from parents_of(parent)
            seen.add(parent)
            yield folder(parent, image_paths.SHARED_FOLDERS.get(parent, 0o755))

    for entry in entries:
        if entry.path not in seen:
            yield from parents_of(entry.path)
            seen.add(entry.path)
            yield entry


def _write(store: Store, entries: Iterable[Entry], helpers: Executor, advance: Advance) -> Layer:
    """The audit's index is made in the same pass."""
    with store.writing() as blob, store.scratch() as scratch:
        scanner = LayerScanner(scratch)
        stream = _GzipMembers(blob, helpers, advance)
        for entry in with_parents(entries):
            stream.write(tar_header(entry))
            feed = scanner.add(entry) or (lambda _: False)
            if entry.deflated:
                stream.splice(entry, feed)
            else:
                for chunk in entry.chunks:
                    stream.write(chunk)
                    feed(chunk)
            stream.write(bytes(-entry.size % tarfile.BLOCKSIZE))
        stream.write(bytes(2 * tarfile.BLOCKSIZE))
        stream.flush()
    diff_id = f"sha256:{stream.hash.hexdigest()}"
    cache_index(store, diff_id, scanner.entries)
    links = find_cuda_links((f"/{entry.path}" for entry in scanner.entries), IN_IMAGE.prefix)
    return Layer(blob.digest, blob.size, diff_id, stream.size, links)


def find_cuda_links(paths: Iterable[str], prefix: str) -> tuple[tuple[str, str], ...]:
    """The links under CUDA_HOME that these installed files call for, with their targets."""
    return tuple(sorted({link for path in paths if (link := link_for(path, prefix))}))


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


def tar_header(entry: Entry) -> bytes:
    """A file's or folder's is packed here ten times as fast as `tarfile` does it."""
    prefix, _, name = entry.path[1:].rpartition("/")
    name += "/" * (entry.kind == tarfile.DIRTYPE)
    fits = len(name) <= _LONGEST_NAME and len(prefix) <= _LONGEST_PREFIX and entry.size < 8**11
    if not (fits and not entry.link and entry.path.isascii() and entry.owner == (0, 0)):
        header = tarfile.TarInfo(entry.path[1:])
        header.type, header.mode, header.size, header.mtime = entry.kind, entry.mode, entry.size, MTIME
        header.uid, header.gid = entry.owner
        header.linkname = entry.link[1:] if entry.kind == tarfile.LNKTYPE else entry.link
        return header.tobuf(tarfile.PAX_FORMAT, "utf-8")
    numbers = b"%07o\0%07o\0%07o\0%011o\0%011o\0        " % (entry.mode, 0, 0, entry.size, MTIME)
    block = bytearray(
        _USTAR.pack(name.encode(), numbers, entry.kind, b"", tarfile.POSIX_MAGIC, prefix.encode())
    )
    # Adler-32 holds one more than the sum of the bytes, which in ASCII cannot reach its modulus.
    block[_CHECKSUM] = b"%06o\0" % ((zlib.adler32(block) & 0xFFFF) - 1)
    return bytes(block)


@cache
def layer_format() -> tuple[int, str, str]:
    """Part of every layer's key. ISA-L compresses the layers, and `installer` writes their scripts."""
    return LAYER_FORMAT, version("isal"), version("installer")


def small_layer(store: Store, entries: Sequence[Entry], *, fresh: bool) -> Layer:
    """A layer of entries that are all in memory, cached by their content."""
    return ensure_layer(store, content_key(entries), entries, fresh=fresh)


def content_key(entries: Sequence[Entry]) -> str:
    return key_of(layer_format(), [(one.path, one.kind, one.mode, one.link, one.read()) for one in entries])

"""The tar stream that `docker load` takes, made as it is sent.

A storage driver reads manifest.json and containerd's store reads the OCI layout. Neither opens the file of a
layer that it already has, so those can be left out.
"""

import tarfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import msgspec
from isal import igzip

from envbuild.base.blobs import digest_of
from envbuild.oci.layout import blob_name, layout_files
from envbuild.oci.spec import GZIP_LAYER, TAR_SIZE, Descriptor, Image

END = bytes(2 * tarfile.BLOCKSIZE)
_PIECE = 120 << 10  # malloc takes anything from 128 kB up fresh from the kernel, which doubles the cost.


def layer_member(layer: Descriptor, path: Path, *, inflate: bool = False) -> Iterator[bytes]:
    tar_size = layer.annotations.get(TAR_SIZE, "")
    inflate = inflate and layer.media_type == GZIP_LAYER and tar_size.isdecimal()
    with igzip.open(path) if inflate else path.open("rb") as file:
        size = int(tar_size) if inflate else layer.size
        yield from member(blob_name(layer.digest), size, iter(partial(file.read, _PIECE), b""))


def driver_members(config: bytes, layers: Iterable[Descriptor]) -> Iterator[bytes]:
    entry = {"Config": blob_name(digest_of(config)), "Layers": [blob_name(layer.digest) for layer in layers]}
    yield from _file(blob_name(digest_of(config)), config)
    yield from _file("manifest.json", msgspec.json.encode([entry]))


def layout_members(image: Image) -> Iterator[bytes]:
    """With the configuration that `driver_members` brings, these make the stream an OCI layout."""
    for name, data in layout_files(image).items():
        yield from _file(name, data)


def _file(name: str, data: bytes) -> Iterator[bytes]:
    return member(name, len(data), [data])


def member(name: str, size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf()
    yield from chunks
    if padding := -size % tarfile.BLOCKSIZE:
        yield bytes(padding)

"""Reads what `docker save` or `podman save` writes into the store."""

import shutil
import tarfile
from contextlib import AbstractContextManager
from posixpath import dirname, join, normpath
from typing import IO

import msgspec
from isal import igzip

from envbuild.base.blobs import key_of
from envbuild.base.files import CHUNK
from envbuild.base.terminal import say
from envbuild.oci.spec import CONFIG, GZIP_LAYER, LAYER, MANIFEST, Descriptor, Image, Manifest, decode
from envbuild.oci.store import Store, StoreRecord

_MEDIA_TYPES = {b"\x1f\x8b": GZIP_LAYER, b"\x28\xb5": LAYER + "+zstd"}


class _Saved(msgspec.Struct, rename="pascal"):
    """An entry of manifest.json, which every engine writes, whatever its store."""

    config: str
    layers: list[str]


def store_saved_image(
    image_id: str, store: Store, save: AbstractContextManager[IO[bytes]], *, compress: bool = False
) -> Image:
    """`save` gives the stream. `compress` gzips plain layers, for an image that will be pushed."""
    key = key_of(image_id, compress)
    if (digest := store.read_record(StoreRecord.EXPORT, key, str)) and (image := store.image(digest)):
        return image
    say("Reading the image from the engine")
    with save as stream:
        files = _store_files(stream, store, compress)
    saved = decode(store.path(files["manifest.json"].digest).read_bytes(), list[_Saved], "manifest.json")[0]
    manifest = Manifest(
        schema_version=2,
        media_type=MANIFEST,
        config=msgspec.structs.replace(files[saved.config], media_type=CONFIG),
        layers=tuple(files[name] for name in saved.layers),
    )
    image = Image.open(msgspec.json.encode(manifest), store.path)
    store.write_record(StoreRecord.EXPORT, key, store.add(image.manifest_bytes))
    return image


def _store_files(stream: IO[bytes], store: Store, compress: bool) -> dict[str, Descriptor]:
    """manifest.json may come last, so each file is described as if it were a layer."""
    files: dict[str, Descriptor] = {}
    links: dict[str, str] = {}
    with tarfile.open(fileobj=stream, mode="r|", bufsize=CHUNK) as tar:
        for member in tar:
            if member.issym():
                links[member.name] = normpath(join(dirname(member.name), member.linkname))
            elif member.isfile() and (content := tar.extractfile(member)):
                files[member.name] = _store_file(content, store, compress)
    return files | {name: files[target] for name, target in links.items() if target in files}


def _store_file(content: IO[bytes], store: Store, compress: bool) -> Descriptor:
    start = content.read(tarfile.BLOCKSIZE)
    media_type = _MEDIA_TYPES.get(start[:2], LAYER)
    with store.writing() as writer:
        if compress and media_type == LAYER and start[257:262] == b"ustar":
            media_type = GZIP_LAYER
            with igzip.IGzipFile(fileobj=writer, mode="wb", mtime=0) as packer:
                packer.write(start)
                shutil.copyfileobj(content, packer, CHUNK)
        else:
            writer.write(start)
            shutil.copyfileobj(content, writer, CHUNK)
    return Descriptor(media_type, writer.digest, writer.size)

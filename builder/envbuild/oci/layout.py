"""Reads and writes OCI image layout folders."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from envbuild.base.blobs import Blobs, digest_of, digest_of_file, hex_of
from envbuild.base.errors import BadInput, did_you_mean
from envbuild.base.files import CHUNK, locked, replacing, write_whole
from envbuild.base.outputs import Receipt, refusal
from envbuild.model import image_paths
from envbuild.oci import spec
from envbuild.oci.store import store_folder

_NAME = "org.opencontainers.image.ref.name"
_MARKER = b'{"imageLayoutVersion": "1.0.0"}'


def read_layout(folder: Path, name: str | None = None) -> spec.Image:
    """The image of that name, or the only one. Its blobs are read in place."""

    def blob(digest: str) -> Path:
        if not (path := Blobs(folder).path(digest)).is_file():
            raise BadInput(f"The OCI layout {folder} lacks the blob {digest}.")
        return path

    def document(descriptor: spec.Descriptor) -> bytes:
        data = _read(blob(descriptor.digest))
        if digest_of(data) != descriptor.digest:
            raise BadInput(f"The blob {descriptor.digest} in {folder} is damaged.", cause="hash-mismatch")
        return data

    listed = _index(folder).manifests
    names = [one.annotations[_NAME] for one in listed if _NAME in one.annotations]
    if name:
        listed = tuple(one for one in listed if one.annotations.get(_NAME) == name)
        if not listed:
            raise BadInput(f"{folder} has no image named {name}.", did_you_mean(name, names) or None)
    for _ in range(spec.MAX_INDEX_DEPTH):
        usable = {one.digest: one for one in spec.images_for_amd64(listed)}
        if len(usable) != 1:
            fix = f"Name one, as in {folder}:{names[0]}." if usable and names else None
            raise BadInput(f"{folder} holds {len(usable)} linux/amd64 images, not one.", fix)
        (chosen,) = usable.values()
        if chosen.media_type not in spec.INDEX_TYPES:
            image = spec.Image.open(document(chosen), blob)
            document(image.manifest.config)
            return image
        listed = spec.decode(document(chosen), spec.Index, f"An index in {folder}").manifests
    raise BadInput(f"The indexes in {folder} nest deeper than the limit of {spec.MAX_INDEX_DEPTH}.")


def write_layout(folder: Path, name: str, image: spec.Image, *, force: bool = False) -> None:
    """Adds the image beside any others. The index is written last, so the folder is always whole."""
    check_layout_folder(folder, name, force=force)
    _write_blobs(folder, image, _copy_blob)
    with locked(folder / "oci-layout"):
        # As plain JSON, so that other tools' entries keep the fields that envbuild does not know.
        index: dict[str, Any] = {"schemaVersion": 2, "mediaType": spec.INDEX}
        listed: tuple[spec.Descriptor, ...] = ()
        if (path := folder / "index.json").exists():
            listed, index = _index(folder).manifests, msgspec.json.decode(_read(path))
        pairs = zip(listed, index.get("manifests", ()), strict=True)
        others = [plain for one, plain in pairs if one.annotations.get(_NAME) != name]
        entry = msgspec.structs.replace(image.descriptor, annotations={_NAME: name})
        receipt = Receipt(folder, "layout")
        receipt.write(receipt.read() | {_in_receipt(image.digest)})
        write_whole(path, msgspec.json.encode(index | {"manifests": [*others, entry]}))


def check_layout_folder(folder: Path, name: str | None = None, *, force: bool = False) -> None:
    """Refuses to take `name` from an image that another tool put there, as nothing else would lead to it."""
    index = folder / "index.json"
    if folder.is_file() or (os.path.lexists(index) and not (folder / "oci-layout").exists()):
        raise BadInput(f"{folder} exists and is not an OCI layout.", "Name a new folder.")
    if name and index.exists() and not force:
        named = (entry for entry in _index(folder).manifests if entry.annotations.get(_NAME) == name)
        if not all(_is_own(folder, name, entry.digest) for entry in named):
            raise refusal([f"the image {folder}:{name}"])


def _is_own(folder: Path, name: str, digest: str) -> bool:
    if _in_receipt(digest) in Receipt(folder, "layout").read():
        return True
    with suppress(OSError, BadInput):
        image = spec.Image.open(_read(Blobs(folder).path(digest)), Blobs(folder).path)
        # An image that another tool made from one of envbuild's keeps its labels, but not its sorted keys.
        is_sorted = (
            digest_of(msgspec.json.encode(image.config, order="sorted")) == image.manifest.config.digest
        )
        was_built_here = Blobs(store_folder()).path(digest).exists()
        return image.labels.get(image_paths.NAME_LABEL) == name and (is_sorted or was_built_here)
    return False


def _in_receipt(digest: str) -> tuple[str, str]:
    return blob_name(digest), digest


def _index(folder: Path) -> spec.Index:
    if not (folder / "index.json").is_file():
        raise BadInput(f"{folder} is not an OCI layout: it has no index.json.")
    return spec.decode(_read(folder / "index.json"), spec.Index, f"{folder}/index.json")


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(spec.MAX_DOCUMENT_BYTES + 1)


def blob_name(digest: str) -> str:
    return f"blobs/sha256/{hex_of(digest)}"


def layout_files(image: spec.Image) -> dict[str, bytes]:
    """The files of a layout of this image alone, but for its configuration and layers."""
    index = spec.Index(schema_version=2, media_type=spec.INDEX, manifests=(image.descriptor,))
    return {
        blob_name(image.digest): image.manifest_bytes,
        "index.json": msgspec.json.encode(index),
        "oci-layout": _MARKER,
    }


@contextmanager
def linked_layout(image: spec.Image) -> Iterator[Path]:
    """A temporary layout of links to the image's blobs.

    Name it to a program from its parent folder: a path with a colon or a capital is no valid reference.
    """
    with TemporaryDirectory() as parent:
        _write_blobs(folder := Path(parent, "envbuild-loading"), image, _link_blob)
        (folder / "index.json").write_bytes(layout_files(image)["index.json"])
        yield folder


def _write_blobs(folder: Path, image: spec.Image, put: Callable[[Path, Path], None]) -> None:
    """All of a layout but its index. `put` brings a blob's file to its place, unless it is there whole."""
    if not (marker := folder / "oci-layout").exists():
        write_whole(marker, _MARKER)
    for blob in (*image.manifest.layers, image.manifest.config):
        path = folder / blob_name(blob.digest)
        if not path.exists() or digest_of_file(path) != blob.digest:
            put(image.blob(blob.digest), path)
    write_whole(folder / blob_name(image.digest), image.manifest_bytes)


def _copy_blob(source: Path, target: Path) -> None:
    with source.open("rb") as file, replacing(target, durable=False) as copy:
        shutil.copyfileobj(file, copy, CHUNK)


def _link_blob(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.symlink_to(source.absolute())

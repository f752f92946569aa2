"""The records of the OCI image specification, and an image whose blobs are on this machine."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import field

from envbuild.base.blobs import digest_of
from envbuild.base.errors import BadInput

T = TypeVar("T")

INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
LAYER = "application/vnd.oci.image.layer.v1.tar"
GZIP_LAYER = LAYER + "+gzip"

# Each with Docker's name for the same thing.
INDEX_TYPES = INDEX, "application/vnd.docker.distribution.manifest.list.v2+json"
MANIFEST_TYPES = MANIFEST, "application/vnd.docker.distribution.manifest.v2+json"
CONFIG_TYPES = CONFIG, "application/vnd.docker.container.image.v1+json"

# A layer's length once inflated. A tar header needs it before the first byte is sent.
TAR_SIZE = "dev.envbuild.tar-size"

MAX_DOCUMENT_BYTES = 4 << 20
MAX_INDEX_DEPTH = 4


class _Document(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Unknown fields are ignored, as the specification requires."""


class Platform(_Document, frozen=True):
    architecture: str
    os: str


class Descriptor(_Document, frozen=True):
    media_type: str
    digest: str
    size: int
    artifact_type: str | None = None
    platform: Platform | None = None
    annotations: dict[str, str] = field(default_factory=dict)


class Manifest(_Document, frozen=True, kw_only=True):
    schema_version: int
    media_type: str | None = None
    artifact_type: str | None = None
    config: Descriptor
    layers: tuple[Descriptor, ...]
    subject: Descriptor | None = None
    annotations: dict[str, str] = field(default_factory=dict)


class Index(_Document, frozen=True, kw_only=True):
    schema_version: int
    media_type: str | None = None
    manifests: tuple[Descriptor, ...]


def decode(data: bytes, shape: type[T], what: str) -> T:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise BadInput(f"{what} is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB.")
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{what} is malformed: {error}.") from None


@dataclass(frozen=True)
class Image:
    manifest_bytes: bytes
    manifest: Manifest
    config: dict[str, Any]
    blob: Callable[[str], Path]  # From a digest to its file.

    @classmethod
    def open(cls, manifest_bytes: bytes, blob: Callable[[str], Path]) -> "Image":
        manifest = decode(manifest_bytes, Manifest, "The image's manifest")
        with blob(manifest.config.digest).open("rb") as file:
            config = decode(file.read(MAX_DOCUMENT_BYTES + 1), dict[str, Any], "The image's configuration")
        return cls(manifest_bytes, manifest, config, blob)

    @property
    def digest(self) -> str:
        return digest_of(self.manifest_bytes)

    @property
    def descriptor(self) -> Descriptor:
        return Descriptor(self.manifest.media_type or MANIFEST, self.digest, len(self.manifest_bytes))

    @property
    def diff_ids(self) -> list[str]:
        return list(self.config["rootfs"]["diff_ids"])

    @property
    def settings(self) -> dict[str, Any]:
        """How containers start: Env, Entrypoint, Cmd, Labels and so on."""
        return self.config.get("config") or {}

    @property
    def variables(self) -> dict[str, str]:
        return variables_in(self.settings)

    @property
    def labels(self) -> dict[str, str]:
        return self.settings.get("Labels") or {}

    @property
    def size(self) -> int:
        return sum(layer.size for layer in self.manifest.layers)


def images_for_amd64(listed: Iterable[Descriptor]) -> list[Descriptor]:
    """An index's entries that may be linux/amd64 images. Some tools give an image an artifact type too."""
    images = (one for one in listed if not one.artifact_type or one.artifact_type in CONFIG_TYPES)
    return [one for one in images if one.platform in (None, Platform("amd64", "linux"))]


def as_oci_layer(layer: Descriptor) -> Descriptor:
    """Docker's layers are the same bytes under another media type, which an OCI manifest may not use."""
    if not layer.media_type.startswith("application/vnd.docker."):
        return layer
    return Descriptor(GZIP_LAYER if layer.media_type.endswith("gzip") else LAYER, layer.digest, layer.size)


def variables_in(settings: Mapping[str, Any]) -> dict[str, str]:
    return dict(pair.partition("=")[::2] for pair in settings.get("Env") or ())

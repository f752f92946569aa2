"""The content-addressed store of layers and images."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from envbuild.base.blobs import KEY, Blobs, HomeBlobs, RecordKind, digest_of, exclusive_access, hex_of
from envbuild.base.errors import BadInput, did_you_mean
from envbuild.base.files import delete, is_older, write_whole
from envbuild.base.paths import cache_home, chosen_home, data_home, is_own
from envbuild.oci.spec import Image, Manifest, decode


class StoreRecord(RecordKind):
    """What the store keeps besides blobs. Each comment gives the key, then the value."""

    NAME = "names"  # An image's name: its manifest's digest.
    BUILD_OPTIONS = "build-options"  # A project: the engine and base of its last build.
    PULL = "pulled"  # An image's name: the digest that the last pull brought.
    LAYER = "layers"  # A hash of what decides a layer: its digests and sizes.
    LAYER_INDEX = "layer-indexes"  # A layer's diff id: its files.
    AUDIT = "audits"  # An image's digest: what the audit read from it.
    EVIDENCE = "evidence"  # An image's digest: the blobs of its attached lock and SBOM.
    LOAD = "loaded"  # An image's digest: the blobs that Docker was given for it.
    EXPORT = "exported"  # An image in Docker: the digest of its copy here.
    BLOB_HOLDER = "holders"  # A registry and a blob: a repository that has it.
    UPLOAD = "uploads"  # A repository and a blob: where its upload resumes.
    SHELL_OUTPUT = "shell-outputs"  # An image and a script: what that printed.


def store_folder() -> Path:
    return cache_home() / "store"


class Store(HomeBlobs):
    def __init__(self, root: Path | None = None) -> None:
        super().__init__(root or store_folder())
        # Validation results cannot be made again, so they are kept apart from what can.
        self.results = root.with_name("results") if root else data_home() / "results"
        self.earlier_results = self.root / "results"  # Where version 0.1 kept them.
        _move_results(self.earlier_results, self.results)
        if not root and (shared := chosen_home()):  # There, all users of a shared home had one store.
            _move_results(shared / "store/results", self.results)

    def image(self, digest: str) -> Image | None:
        """The image with this manifest digest, if all of it is here and whole."""
        with suppress(FileNotFoundError):
            if self.has(digest):
                manifest_bytes = self.path(digest).read_bytes()
                manifest = decode(manifest_bytes, Manifest, "The image's manifest")
                if all(self.has(blob.digest) for blob in (manifest.config, *manifest.layers)):
                    return Image.open(manifest_bytes, self.path)
        return None

    def tag(self, name: str, image: Image) -> None:
        """Names an image whose other blobs are already here."""
        self.write_record(StoreRecord.NAME, quote(name, safe=""), self.add(image.manifest_bytes))

    def named(self, name: str) -> Image | None:
        digest = self.read_record(StoreRecord.NAME, quote(name, safe=""), str)
        return self.image(digest) if digest else None

    def names(self) -> list[str]:
        return [unquote(path.name) for path in self.list_records(StoreRecord.NAME)]

    def find_manifest_digest(self, image_id: str) -> str | None:
        """Docker names an image by its configuration's digest. This finds the manifest of a named image."""
        for image in _read_named_images(self):
            if image_id in (image.digest, image.manifest.config.digest):
                return image.digest
        return None


def collect_garbage(names: set[str], days: int) -> int:
    """Drops the named images and those older than `days`, then all that no image uses. Returns the bytes.

    The home may hold other people's files too, so a file goes only if it is plainly envbuild's.
    """
    with exclusive_access(store_folder()) as store:
        tags = {unquote(path.name): path for path in store.list_records(StoreRecord.NAME)}
        for name in names - tags.keys():
            raise BadInput(f"The store has no image {name}.", did_you_mean(name, tags) or None)
        freed = delete(path for name, path in tags.items() if name in names or is_older(path, days))
        used = set()
        for image in _read_named_images(store):
            blobs = image.manifest.config, *image.manifest.layers
            used |= set(map(hex_of, [image.digest, *(blob.digest for blob in blobs), *image.diff_ids]))
        for path in store.list_records(StoreRecord.EVIDENCE):
            used |= _digests_in(path) if path.name in used else set()
        records = (
            path
            for kind in StoreRecord
            for path in store.list_records(kind)
            if _is_stale(kind, path, used, days)
        )
        return freed + delete([*records, *store.list_unused(used)])


def _is_stale(kind: StoreRecord, path: Path, used: set[str], days: int) -> bool:
    match kind:
        case StoreRecord.NAME | StoreRecord.BUILD_OPTIONS:
            return False
        case StoreRecord.AUDIT | StoreRecord.EVIDENCE | StoreRecord.LAYER_INDEX | StoreRecord.LOAD:
            return path.name not in used
        case StoreRecord.EXPORT | StoreRecord.LAYER | StoreRecord.PULL:
            return used.isdisjoint(_digests_in(path))
        case StoreRecord.BLOB_HOLDER | StoreRecord.SHELL_OUTPUT | StoreRecord.UPLOAD:
            return is_older(path, days)


def _digests_in(record: Path) -> set[str]:
    return set(re.findall(KEY, record.read_text(errors="replace")))


def _read_named_images(store: Blobs) -> Iterator[Image]:
    """Their layers are not checked."""
    for path in store.list_records(StoreRecord.NAME):
        with suppress(OSError, BadInput, KeyError):
            if store.has(digest := store.read_record(StoreRecord.NAME, path.name, str) or ""):
                image = Image.open(store.path(digest).read_bytes(), store.path)
                yield image


def _move_results(source: Path, target: Path) -> None:
    """Each is on disk in its new place before it leaves the old. What cannot move is read where it is."""
    if os.path.realpath(source) == os.path.realpath(target):
        return
    for folder, _, names in os.walk(source, topdown=False):
        for path in (Path(folder, name) for name in names if name.endswith(".json")):
            with suppress(OSError):  # Another command may have just moved it.
                if is_own(path):  # Those of other users wait for them.
                    _move_result(path, target / path.relative_to(source))
        with suppress(OSError):
            os.rmdir(folder)


def _move_result(source: Path, target: Path) -> None:
    document = source.read_bytes()
    if source.stem == hex_of(digest_of(document)) or not target.exists():
        write_whole(target, document)
    for folder in target.parents[:3]:  # Any of them may be new, and a power cut must not take it back.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    source.unlink()

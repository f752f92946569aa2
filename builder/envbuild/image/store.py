"""The content-addressed store of layers and images."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from envbuild.blobs import HomeBlobs, digest_of, hex_of
from envbuild.files import write_whole
from envbuild.image.oci import Image, Manifest, decode
from envbuild.places import chosen_home, data_home, home, is_own


def store_folder() -> Path:
    return home() / "store"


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
        self.remember("names", quote(name, safe=""), self.add(image.manifest_bytes))

    def named(self, name: str) -> Image | None:
        digest = self.recall("names", quote(name, safe=""), str)
        return self.image(digest) if digest else None

    def names(self) -> list[str]:
        return [unquote(key) for key in self.keys("names")]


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

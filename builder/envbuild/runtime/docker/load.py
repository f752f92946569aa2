"""Gives the engine an image: only the layers that it lacks, each as soon as it exists.

The engine unpacks nothing of an archive until it has all of it. So each layer travels in an archive of its
own, as the top of a temporary image, and the engine unpacks one while the next is made or sent.
"""

import operator
import os
import threading
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Self

import msgspec
from docker.utils import parse_repository_tag, version_gte

from envbuild.base.blobs import digest_of, hex_of
from envbuild.base.errors import CannotDo
from envbuild.base.terminal import progress, say, size_text
from envbuild.oci.spec import Descriptor, Image
from envbuild.oci.store import Store, StoreRecord
from envbuild.runtime.base import LoadedImage
from envbuild.runtime.docker import archive, engine
from envbuild.runtime.docker.engine import client, engine_errors

_LABEL = "Loading into Docker"
_SECONDS_BETWEEN_LINES = 5
_FIRST_API_WITH_MANIFESTS = "1.47"
_MOST_ARCHIVES = 5  # Each that waits holds one of the engine's processes, and its layer's size in disk.

# A layer and all those under it, each with its diff ID.
_Chain = list[tuple[Descriptor, str]]


@dataclass(frozen=True)
class _Transfer:
    """How far one layer has got."""

    sent: threading.Event = field(default_factory=threading.Event)
    unpacked: Future[_Chain | None] = field(default_factory=Future)  # None: it failed.

    def end(self, chain: _Chain | None) -> None:
        self.sent.set()
        self.unpacked.set_result(chain)


def load(image: Image, tag: str) -> LoadedImage:
    with Loader() as loader:
        return loader.finish(image, tag)


class Loader:
    """`offer` layers from any thread and in any order while the rest are being made, then `finish`."""

    def __init__(self) -> None:
        with engine.engine_errors("list its images"):
            self._engine_chains = engine.layer_chains()
            # containerd's store keeps the very bytes that it is sent, and a network is slower than gzip.
            is_local = engine.client().api.base_url == "http+docker://localhost"
            self._keeps_blobs = engine.keeps_compressed_layers()
            self._takes_offers = is_local and not self._keeps_blobs
        self._lock = threading.Lock()
        self._closed = False
        self._senders: dict[int, threading.Thread] = {}
        self._transfers: dict[int, _Transfer] = defaultdict(_Transfer)
        self._temporary_images: list[str] = []

    def offer(self, position: int, layer: Descriptor, diff_id: str, path: Path) -> None:
        """Returns at once. `position` counts from 0, the bottom layer."""
        with self._lock:
            if self._takes_offers and not self._closed and position not in self._senders:
                arguments = layer, diff_id, path, [self._transfers[one] for one in range(position + 1)]
                self._senders[position] = threading.Thread(target=self._send, args=arguments, daemon=True)
                self._senders[position].start()

    def finish(self, image: Image, tag: str) -> LoadedImage:
        with engine.engine_errors("load the image"):
            if not (held := _find_loaded(image)) or (self._keeps_blobs and lacks_blobs(image)):
                self._send_layers(image)
                _send_image(image, self._keeps_blobs)
                if not (held := _find_loaded(image)):
                    raise engine.failure("load the image", "it is not there afterwards")
            if self._keeps_blobs:
                record_loaded(image)
            engine.client().api.tag(held.id, *parse_repository_tag(tag))
        return held

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for position in self._transfers.keys() - self._senders.keys():
                self._transfers[position].end(None)
        for sender in self._senders.values():
            sender.join()
        for image_id in self._temporary_images:
            with suppress(CannotDo), engine.engine_errors("remove a temporary image"):
                engine.client().api.remove_image(image_id)

    def _send_layers(self, image: Image) -> None:
        if not self._takes_offers:
            return
        layers = image.manifest.layers
        for position, (layer, diff_id) in enumerate(zip(layers, image.diff_ids, strict=True)):
            self.offer(position, layer, diff_id, image.blob(layer.digest))
        first = _shared(image.diff_ids, self._engine_chains)
        with progress(_LABEL, sum(layer.size for layer in layers[first:])) as advance:
            for position in range(first, len(layers)):
                self._transfers[position].unpacked.result()
                advance(layers[position].size)

    def _send(self, layer: Descriptor, diff_id: str, path: Path, transfers: list[_Transfer]) -> None:
        *below, own = transfers

        def chain() -> _Chain:
            if (under := below[-1].unpacked.result() if below else []) is None:
                raise _Abandoned
            return [*under, (layer, diff_id)]

        def members() -> Generator[bytes, None, None]:
            for chunk in archive.layer_member(layer, path, inflate=True):
                if self._closed:
                    raise _Abandoned
                yield chunk
            own.sent.set()
            layers, diff_ids = zip(*chain(), strict=True)
            yield from archive.driver_members(self._temporary_config(diff_ids), layers)
            yield archive.END

        # The engine unpacks one layer at a time, from the bottom, and that takes longest. So it goes first.
        if below:
            below[-1].sent.wait()
        if len(below) >= _MOST_ARCHIVES:
            below[-_MOST_ARCHIVES].unpacked.result()
        result = None
        # Whatever goes wrong here, `_send_image` sends the layer again and reports it.
        with suppress(Exception):
            may_be_held = any(diff_id in held for held in self._engine_chains)
            if not may_be_held or _shared([one for _, one in chain()], self._engine_chains) < len(chain()):
                with closing(members()) as tar:
                    engine.send_archive(tar)
            result = chain()
        own.end(result)

    def _temporary_config(self, diff_ids: Sequence[str]) -> bytes:
        """Unique, so that removing it takes nothing from another build."""
        rootfs = {"type": "layers", "diff_ids": diff_ids}
        comment = f"envbuild is loading this layer ({os.urandom(8).hex()})"
        config = msgspec.json.encode({"os": "linux", "rootfs": rootfs, "config": {}, "comment": comment})
        self._temporary_images.append(digest_of(config))
        return config


class _Abandoned(Exception):
    """The build has stopped, or a layer under this one did not arrive."""


def _find_loaded(image: Image) -> LoadedImage | None:
    """A storage driver names an image by its configuration; containerd's store, by its manifest."""
    return engine.find(image.manifest.config.digest) or engine.find(image.digest)


def _shared(diff_ids: list[str], chains: list[list[str]]) -> int:
    """The most layers, from the bottom up, that one of the chains has in common with these."""
    matches = (sum(takewhile(bool, map(operator.eq, diff_ids, chain))) for chain in chains)
    return max(matches, default=0)


def _send_image(image: Image, keeps_blobs: bool) -> None:
    layers = image.manifest.layers
    if keeps_blobs:
        held = list_loaded_blobs()
        lacking = tuple(layer for layer in layers if layer.digest not in held)
    else:
        lacking = layers[_shared(image.diff_ids, engine.layer_chains()) :]
    if lacking != layers:
        # Someone may remove the image whose layers are counted on. Then all are sent.
        try:
            _send_archive(image, lacking)
            if not (keeps_blobs and lacks_blobs(image)):
                return
        except CannotDo as error:
            if error.cause == "disk-full":
                raise
    _send_archive(image, layers)


def _send_archive(image: Image, layers: Sequence[Descriptor]) -> None:
    layers = list({layer.digest: layer for layer in layers}.values())
    size = sum(layer.size for layer in layers)

    def members() -> Iterator[bytes]:
        with progress("Sending to Docker", size) as advance:
            for layer in layers:
                for chunk in archive.layer_member(layer, image.blob(layer.digest)):
                    yield chunk
                    advance(len(chunk))
        config = image.blob(image.manifest.config.digest).read_bytes()
        yield from archive.driver_members(config, image.manifest.layers)
        yield from archive.layout_members(image)
        if size:
            afterwards.enter_context(_reporting_elapsed(f"Docker is unpacking {size_text(size)}"))
        yield archive.END

    with ExitStack() as afterwards:
        engine.send_archive(members())


@contextmanager
def _reporting_elapsed(label: str) -> Iterator[None]:
    """Unpacking takes longer than sending, and the engine says nothing until it is over."""
    started, over = time.monotonic(), threading.Event()

    def report() -> None:
        while not over.wait(_SECONDS_BETWEEN_LINES):
            say(f"{label}: {time.monotonic() - started:.0f} s so far")

    say(label)
    (reporter := threading.Thread(target=report, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        reporter.join()


def _read_completeness() -> dict[str, bool]:
    """By manifest digest: whether all of its blobs are there. Empty if the engine does not tell."""
    api = client().api
    if not version_gte(api.api_version, _FIRST_API_WITH_MANIFESTS):
        return {}
    with engine_errors("list its images"):
        answer = api.get(f"{api.base_url}/v{api.api_version}/images/json?all=1&manifests=1")
        answer.raise_for_status()
    return {one["ID"]: one["Available"] for image in answer.json() for one in image.get("Manifests") or ()}


def lacks_blobs(image: Image) -> bool:
    return not _read_completeness().get(image.digest, True)


def record_loaded(image: Image) -> None:
    """The engine names its images' manifests, but not the blobs in them."""
    Store().write_record(
        StoreRecord.LOAD, hex_of(image.digest), [layer.digest for layer in image.manifest.layers]
    )


def list_loaded_blobs() -> set[str]:
    store, whole = Store(), (digest for digest, is_whole in _read_completeness().items() if is_whole)
    return {
        blob
        for digest in whole
        for blob in store.read_record(StoreRecord.LOAD, hex_of(digest), list[str]) or ()
    }

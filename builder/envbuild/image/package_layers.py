"""Makes the layers that the store lacks. Downloading, unpacking, compiling and compressing all overlap."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from pathlib import Path
from threading import Semaphore

from envbuild.base.parallel import cores, once, workers
from envbuild.base.terminal import Advance, progress
from envbuild.fetch.downloads import CONNECTIONS, Downloads
from envbuild.fetch.tools import fetch_conda_archive, unpack_bare_python
from envbuild.image.bytecode import with_bytecode
from envbuild.image.debian_system import system_entries
from envbuild.image.layer import Layer, ensure_layer
from envbuild.image.plan import PlannedLayer
from envbuild.model.image_paths import IN_IMAGE
from envbuild.model.lock import Lock, Package
from envbuild.oci.store import Store
from envbuild.packages.conda import conda_entries
from envbuild.packages.entries import Entry
from envbuild.packages.wheel import wheel_entries
from envbuild.wheels.build import ensure_wheel

_MOST_LAYERS_AT_ONCE = 12  # Each holds about 40 MB.


def make_layers(
    store: Store,
    downloads: Downloads,
    lock: Lock,
    planned: Sequence[PlannedLayer],
    *,
    fresh: bool,
    on_layer: Callable[[PlannedLayer, Layer], None],
) -> dict[str, Layer]:
    """The layers by key. `on_layer` is called with each as soon as it exists, roughly bottom first."""
    missing = [
        (plan.kind, package)
        for plan in planned
        for package in plan.packages
        if package.is_download and not downloads.has(package.digest)
    ]
    # Every layer with sources waits for the Python that compiles them.
    missing.sort(key=lambda item: item[1].name != "python")
    slots = Semaphore(min(cores() + 1, _MOST_LAYERS_AT_ONCE))
    with (
        progress("Assembling", sum(plan.packed_size for plan in planned)) as assembled,
        progress("Downloading", sum(package.size for _, package in missing)) as downloaded,
        workers(len(planned)) as builders,
        workers(CONNECTIONS) as network,
        workers(cores()) as compilers,
    ):
        fetches: dict[Package, Future[Path]] = {
            package: network.submit(downloads.fetch, kind, package, network.watching(downloaded))
            for kind, package in missing
        }
        contents = Contents(downloads, lock, IN_IMAGE.prefix, compilers)

        def make(plan: PlannedLayer) -> Layer:
            for package in fetches.keys() & plan.packages:
                fetches[package].result()
            with slots, _Share(network.watching(assembled), plan.packed_size) as advance:
                advance(0)
                return ensure_layer(store, plan.key, contents.of(plan), fresh=fresh, advance=advance)

        making = {builders.submit(make, plan): plan for plan in planned}
        layers = {}
        for done in as_completed(making):
            layers[making[done].key] = done.result()
            on_layer(making[done], done.result())
        return layers


class Contents:
    """The entries of each planned layer."""

    def __init__(self, downloads: Downloads, lock: Lock, prefix: str, compilers: Executor) -> None:
        self.downloads, self.lock, self.prefix, self.compilers = downloads, lock, prefix, compilers
        self.python = downloads.environment.python
        self.interpreter = once(lambda: unpack_bare_python(downloads, lock.conda))

    def of(self, plan: PlannedLayer) -> Iterator[Entry]:
        if plan.kind == "debian":
            return system_entries((one.name, self.downloads.fetch("debian", one)) for one in plan.packages)
        entries = (entry for package in plan.packages for entry in self._installed(plan, package))
        return with_bytecode(entries, self.interpreter, self.python, self.compilers)

    def _installed(self, plan: PlannedLayer, package: Package) -> Iterator[Entry]:
        if plan.kind == "conda":
            return conda_entries(*fetch_conda_archive(self.downloads, package), self.prefix, self.python)
        wheel, _ = ensure_wheel(self.downloads, self.lock, package)
        return wheel_entries(wheel, package.name, self.prefix, self.python)


class _Share:
    """One layer's part of the progress. Its compressed size is near its packages', but not known ahead."""

    def __init__(self, advance: Advance, size: int) -> None:
        self.advance, self.left = advance, size

    def __enter__(self) -> Advance:
        return self._take

    def _take(self, size: int) -> None:
        size = min(size, self.left)
        self.left -= size
        self.advance(size)

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure:
            self._take(self.left)

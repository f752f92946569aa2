"""Which packages go in which layer, and the key that says whether a layer is already made."""

import zlib
from collections import defaultdict
from dataclasses import dataclass

from envbuild.base.blobs import key_of
from envbuild.image.layer import layer_format
from envbuild.model.lock import Kind, Lock, Package
from envbuild.wheels.compilers import wheel_key

OWN_LAYER_FROM = 20_000_000
MOST_OWN_LAYERS = 32  # With the groups, an image stays under 50 of overlay2's 125 layers.
PIP_GROUPS = 8
_WITHOUT_PYTHON = {"cudatoolkit", "cudnn", "nccl", "mkl"}  # These are the same for every Python.


@dataclass(frozen=True)
class PlannedLayer:
    kind: Kind
    packages: tuple[Package, ...]
    key: str

    @property
    def packed_size(self) -> int:
        return sum(package.size for package in self.packages)

    @property
    def summary(self) -> str:
        if self.kind == "debian":
            return f"debian: {len(self.packages)} packages"
        return f"{self.kind}: " + ", ".join(f"{package.name} {package.version}" for package in self.packages)


def plan_layers(lock: Lock) -> list[PlannedLayer]:
    """Big packages come first, in an order that does not depend on their neighbours.

    Docker reuses a layer only when all those below it are the same too.
    """
    ranked = sorted(lock.conda + lock.pip, key=lambda package: -package.size)[:MOST_OWN_LAYERS]
    big = {package for package in ranked if package.size >= OWN_LAYER_FROM or package.name == "python"}
    groups: dict[tuple[int, Kind, str], list[Package]] = defaultdict(list)
    for kind, package in lock.installed():
        if kind == "debian":
            groups[0, kind, ""].append(package)
        elif package in big:
            rank = 1 if package.name.startswith(("cud", "nvidia")) else 2 if kind == "conda" else 4
            groups[rank, kind, package.name].append(package)
        elif kind == "conda":
            groups[3, kind, ""].append(package)
        else:
            # By a hash of the name, so that a new requirement leaves the other groups as they are.
            groups[5, kind, str(zlib.crc32(package.name.encode()) % PIP_GROUPS)].append(package)
    return [
        PlannedLayer(
            kind, tuple(packages), key_of(layer_format(), [_key_inputs(lock, kind, one) for one in packages])
        )
        for (_, kind, _), packages in sorted(groups.items())
    ]


def _key_inputs(lock: Lock, kind: Kind, package: Package) -> list[str]:
    """All that decides a package's bytes in a layer."""
    inputs = [package.sha256]
    if kind == "pip" or (kind == "conda" and package.name not in _WITHOUT_PYTHON):
        inputs += [one.sha256 for one in lock.conda if one.name == "python"]
    if kind == "pip" and not package.filename.endswith(".whl"):
        inputs.append(wheel_key(lock, package))
    return inputs

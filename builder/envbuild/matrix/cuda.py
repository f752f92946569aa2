"""The table of CUDA toolkits and cuDNN releases."""

import re
from functools import cache

from msgspec import field

from envbuild.base.documents import Record
from envbuild.matrix import lazy_table
from envbuild.model.versions import Dotted, Target, at_or_before, numbers


class Toolkit(Record, frozen=True):
    driver: Dotted
    gpus: tuple[Dotted, Dotted]
    compatible_driver: Dotted | None = None
    unreliable: dict[Dotted, str] = field(default_factory=dict)
    cufft_fails_on: tuple[Dotted, ...] = ()

    @property
    def floor(self) -> str:
        return self.compatible_driver or self.driver


class Assembler(Record, frozen=True):
    cuda: Dotted
    sass: tuple[Target, ...]


class _Table(Record, frozen=True):
    toolkits: dict[Dotted, Toolkit]
    wheels: str
    cudnn: dict[Dotted, tuple[Dotted, Dotted]]
    ptx_versions: dict[Dotted, Dotted]
    triton: dict[Dotted, tuple[Assembler, ...]]


_table = lazy_table("cuda.yaml", _Table)


def toolkits() -> dict[str, Toolkit]:
    return _table().toolkits


@cache
def toolkit(cuda: str) -> Toolkit:
    """A toolkit that the table has not heard of counts as the one before it."""
    return toolkits()[at_or_before(cuda, toolkits())]


def same_major(cuda: str) -> list[str]:
    """The toolkits of this major version, oldest first."""
    major = numbers(at_or_before(cuda, toolkits()))[0]
    return [version for version in toolkits() if numbers(version)[0] == major]


def cudnn_gpus(cudnn: str) -> tuple[str, str]:
    """A bare major version gets the widest range of any of its releases."""
    ranges = _table().cudnn
    return ranges[at_or_before(f"{cudnn}.0", ranges)][0], ranges[at_or_before(cudnn, ranges)][1]


def cuda_of_ptx(isa: str) -> str:
    """The first CUDA to write this version of PTX, and so the first whose driver compiles it."""
    major, minor = numbers(isa)
    return _table().ptx_versions.get(isa, f"{major + 4}.{minor}")


def triton_assemblers(triton: str) -> tuple[Assembler, ...]:
    return _table().triton[at_or_before(triton, _table().triton)]


def is_cuda_wheel(distribution: str) -> bool:
    return bool(re.fullmatch(_table().wheels, distribution))

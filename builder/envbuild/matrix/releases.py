"""The releases of each framework, as one build for each patch and CUDA version, and their known faults."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from typing import Annotated

import msgspec
from msgspec import field
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.base.documents import Record, load_yaml
from envbuild.base.paths import MATRICES
from envbuild.matrix import lazy_table
from envbuild.matrix.frameworks import frameworks
from envbuild.model.environment import Framework, Workaround
from envbuild.model.versions import Dotted, Target, line_of, numbers

# Companions and hot fixes follow a release within days, and a line's patches within months.
_SETTLING = timedelta(days=10)
_LIFE_OF_A_LINE = timedelta(days=180)


Patch = Annotated[str, msgspec.Meta(pattern=r"\A[0-9]+(\.[0-9]+){2,}(\.post[0-9]+)?\Z")]


class Variant(Record, frozen=True):
    cuda: Dotted
    cudnn: Dotted
    sass: tuple[Dotted, ...] = ()  # Empty: as in its row.
    own_ptxas: bool = False  # It brings its toolkit's ptxas, which takes the place of Triton's.


class KernelSet(Record, frozen=True):
    sass: tuple[Target, ...]
    ptx: tuple[Target, ...]
    ptx_isa: Dotted


class OlderCudnn(Record, frozen=True):
    """For the GPUs that the row's own cuDNN has dropped."""

    cudnn: Dotted
    package: str  # Takes the place of the row's pin, in `pip` or `conda`.


class Row(Record, frozen=True, kw_only=True):
    """One entry of matrices/releases/FRAMEWORK.yaml: patches that were built alike."""

    patches: dict[Patch, date]
    package: str
    extra: str = ""
    stand_ins: tuple[str, ...] = ()
    python: Dotted
    pythons: tuple[Dotted, Dotted]
    cuda: Dotted
    built_with: Dotted | None = None
    cudnn: Dotted | None = None
    compiled_cudnn: Dotted | None = None  # Where it is older than the one installed.
    sass: tuple[Dotted, ...]
    ptx: tuple[Target, ...] = ()
    ptx_isa: Dotted | None = None
    other_kernels: KernelSet | None = None  # Those from a second compiler.
    triton: Dotted | None = None
    own_ptxas: bool = False
    older_cudnn: OlderCudnn | None = None
    pip: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    needs_cuda_base: bool = False
    links_driver: bool = False
    last_resort: bool = False
    variants: tuple[Variant, ...] = ()
    source: str


@dataclass(frozen=True)
class Build:
    """One patch of a framework, built for one CUDA version."""

    framework: Framework
    version: Version
    released: date
    row: Row
    is_variant: bool = False  # From the framework's own index.
    is_listed: bool = True
    has_older_cudnn: bool = False

    @property
    def title(self) -> str:
        return f"{frameworks()[self.framework].title} {self.version}"

    @property
    def line(self) -> str:
        return f"{self.version.major}.{self.version.minor}"

    @property
    def as_of(self) -> date:
        return self.released + _SETTLING

    @property
    def cuda_label(self) -> str:
        """The CUDA version as names give it."""
        if frameworks()[self.framework].named_by_cuda_major:
            return self.row.cuda.partition(".")[0]
        return self.row.cuda + (f"-cudnn{line_of(self.row.cudnn or '')}" if self.has_older_cudnn else "")

    @property
    def cuda_tag(self) -> str:
        """As in torch==2.0.1+cu118."""
        return "cu" + self.row.cuda.replace(".", "")

    def runs_on(self, python: str | None) -> bool:
        oldest, newest = self.row.pythons
        return python is None or numbers(oldest) <= numbers(python) <= numbers(newest)


@cache
def builds(framework: Framework) -> list[Build]:
    """Oldest first."""
    found = []
    for row in load_yaml(MATRICES / "releases" / f"{framework}.yaml", list[Row]):
        usual = [Build(framework, Version(patch), released, row) for patch, released in row.patches.items()]
        found += usual
        for variant in row.variants:
            its_row = _row_of(variant, row)
            found += [replace(build, row=its_row, is_variant=True) for build in usual]
        if row.older_cudnn:
            its_row = _row_with(row.older_cudnn, row)
            found += [replace(build, row=its_row, has_older_cudnn=True) for build in usual]
    return sorted(found, key=lambda build: build.version)


def builds_of(framework: Framework, version: Version) -> list[Build]:
    """The builds of a version. An unlisted patch is taken to be like the nearest earlier one of its line."""
    line = [build for build in builds(framework) if build.version.release[:2] == (*version.release, 0)[:2]]
    if listed := [build for build in line if build.version == version]:
        return listed
    if not line or version.epoch or version < Version(frameworks()[framework].oldest):
        return []
    model = max((build.version for build in line if build.version < version), default=line[0].version)
    next_patch = min((build.released for build in line if build.version > version), default=None)
    return [
        replace(one, version=version, released=next_patch or one.released + _LIFE_OF_A_LINE, is_listed=False)
        for one in line
        if one.version == model
    ]


def _row_of(variant: Variant, row: Row) -> Row:
    return msgspec.structs.replace(
        row,
        cuda=variant.cuda,
        cudnn=variant.cudnn,
        sass=variant.sass or row.sass,
        own_ptxas=variant.own_ptxas,
        source="the framework's lists of builds, and memory; the wheel was not opened",
    )


def _row_with(older: OlderCudnn, row: Row) -> Row:
    def swapped(packages: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(older.package if "cudnn" in package else package for package in packages)

    return msgspec.structs.replace(row, cudnn=older.cudnn, pip=swapped(row.pip), conda=swapped(row.conda))


class KnownFault(Record, frozen=True, kw_only=True):
    versions: str
    cuda: str = ""
    cudnn: str = ""
    change: str = ""
    constraints: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    debian: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    is_fatal: bool = False  # Outside the constraints, the framework does not even import.
    reason: str
    source: str

    @property
    def workaround(self) -> Workaround:
        settings = (f"{name}={value}" for name, value in self.variables.items())
        change = self.change or ", ".join([*settings, *self.constraints, *self.pip, *self.debian])
        return Workaround(change, self.reason, self.source)


_table = lazy_table("faults.yaml", dict[Framework, list[KnownFault]])


_specifier = cache(SpecifierSet)


def faults_of(build: Build) -> list[KnownFault]:
    return [
        fault
        for fault in _table().get(build.framework, ())
        if _specifier(fault.versions).contains(build.version, prereleases=True)
        and _specifier(fault.cuda).contains(build.row.cuda)
        and _specifier(fault.cudnn).contains(build.row.cudnn or "0")
    ]

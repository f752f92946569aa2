"""The tables in matrices/projects/, which init consults."""

from collections.abc import Iterable
from datetime import date
from fnmatch import fnmatchcase
from functools import cache

from envbuild.base.documents import Record, load_yaml
from envbuild.base.paths import MATRICES
from envbuild.model.environment import GpuLibrary

_TABLES = MATRICES / "projects"

Names = tuple[str, ...]


class RemovedApi(Record, frozen=True):
    pattern: str
    cap: str
    since: date
    what: str
    needs: str | None = None
    instead: str | None = None


class NewFeature(Record, frozen=True):
    pattern: str
    python: str


class Imports(Record, frozen=True):
    renamed: dict[str, Names]
    same: frozenset[str]
    built_in: frozenset[str]
    removed: tuple[RemovedApi, ...]
    new: tuple[NewFeature, ...]

    def providers(self, module: str) -> Names:
        return self.renamed.get(module) or ((module,) if module in self.same else ())


class Extension(Record, frozen=True):
    nvcc: bool = False
    debian: Names = ()


class LeftOut(Record, frozen=True):
    reason: str
    names: Names


class Breakage(Record, frozen=True):
    package: str
    cap: str
    since: date


class Switch(Record, frozen=True):
    package: str
    before: date
    variable: str
    value: str


class Distributions(Record, frozen=True):
    debian: dict[str, Names]
    extensions: dict[str, Extension]
    meant: dict[str, str]
    left_out: tuple[LeftOut, ...]
    broken_by: tuple[Breakage, ...]
    follow_framework: Names
    keep_up_with_framework: Names
    old_behaviour: tuple[Switch, ...]
    implies: dict[str, str]
    mirror_hosts: Names

    def follows_framework(self, name: str) -> bool:
        return matches(name, self.follow_framework + self.keep_up_with_framework)


class CondaNames(Record, frozen=True):
    pypi: dict[str, str]
    debian: dict[str, str]
    programs: Names
    not_needed: Names


class DebianNames(Record, frozen=True):
    renamed: dict[str, str]
    not_needed: Names


class Parent(Record, frozen=True):
    pattern: str
    requirement: str | None = None
    python: str | None = None


class FrameworkImage(Record, frozen=True):
    reference: str
    package: str
    version: str
    python: str
    as_of: date
    cuda: str
    cudnn: str
    library: GpuLibrary


class Images(Record, frozen=True):
    parents: tuple[Parent, ...]
    tensorflow_1: FrameworkImage


class Secrets(Record, frozen=True):
    folders: Names
    files: Names
    templates: Names
    keys_or_certificates: Names
    may_hold_logins: Names
    harmless_variables: Names
    variables_of_the_old_system: Names


@cache
def known_secrets() -> Secrets:
    return load_yaml(_TABLES / "secrets.yaml", Secrets)


@cache
def known_imports() -> Imports:
    return load_yaml(_TABLES / "imports.yaml", Imports)


@cache
def known_distributions() -> Distributions:
    return load_yaml(_TABLES / "distributions.yaml", Distributions)


@cache
def conda_names() -> CondaNames:
    return load_yaml(_TABLES / "conda.yaml", CondaNames)


@cache
def debian_names() -> DebianNames:
    return load_yaml(_TABLES / "debian.yaml", DebianNames)


@cache
def known_images() -> Images:
    return load_yaml(_TABLES / "images.yaml", Images)


@cache
def pythons_in_use() -> dict[str, date]:
    return load_yaml(_TABLES / "pythons.yaml", dict[str, date])


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)

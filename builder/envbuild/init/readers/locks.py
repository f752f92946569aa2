"""Other tools' lock files. Their pins become constraints, so they bind only what is really needed."""

import re
from pathlib import Path

from msgspec import Struct, field

from envbuild.init.readers.declared import Declared
from envbuild.init.readers.pipenv import requirement_in
from envbuild.init.readers.pyproject import Table

_GROUP_TEST = re.compile(
    r"""['"](?P<name>[^'"]*)['"] +(?P<not>not +)?in +(?P<kind>dependency_groups|extras)"""
    r"""|extra *[=!]= *['"][^'"]*['"]"""
)


class _Locked(Struct, rename="kebab"):
    name: str
    version: str = ""
    source: Table = field(default_factory=dict)
    vcs: Table = field(default_factory=dict)
    directory: Table = field(default_factory=dict)
    archive: Table = field(default_factory=dict)
    marker: str = ""
    markers: str | dict[str, str] = ""
    resolution_markers: list[str] = field(default_factory=list)


class _TomlLock(Struct, rename="kebab"):
    package: list[_Locked] = field(default_factory=list)  # uv, Poetry and PDM
    packages: list[_Locked] = field(default_factory=list)  # PEP 751
    default_groups: list[str] = field(default_factory=list)


class _Meta(Struct):
    requires: dict[str, str] = field(default_factory=dict)


class _PipfileLock(Struct):
    meta: _Meta = field(default_factory=_Meta, name="_meta")
    default: dict[str, Table] = field(default_factory=dict)


def read_toml_lock(path: Path, declared: Declared) -> None:
    file = declared.record(path, _TomlLock)
    # With no pyproject.toml, PEP 751's lock is all that says what to install.
    is_alone = file.packages and not path.with_name("pyproject.toml").exists()
    for package in file.package + file.packages:
        if text := _pin(package):
            poetry_marker = package.markers if isinstance(package.markers, str) else ""
            markers = package.resolution_markers or filter(None, [package.marker or poetry_marker])
            marker = " or ".join(
                f"({_without_groups(one, file.default_groups if is_alone else None)})" for one in markers
            )
            stated = declared.parse(f"{text} ; {marker}" if marker else text, firm=False)
            (declared.requirements if is_alone else declared.constraints).append(stated)


def _without_groups(marker: str, chosen: list[str] | None) -> str:
    """Settles the tests of the project's own groups and extras. With None, any of them may be wanted."""

    def settled(test: re.Match[str]) -> str:
        is_chosen = test["kind"] == "dependency_groups" and test["name"] in (chosen or ())
        return 'os_name != ""' if chosen is None or is_chosen != bool(test["not"]) else 'os_name == ""'

    return _GROUP_TEST.sub(settled, marker)


def _pin(package: _Locked) -> str | None:
    source = package.source or package.vcs
    git = str(source.get("git", ""))
    if source.get("subdirectory") or "subdirectory=" in git or package.directory or package.archive:
        return None
    if source.get("type") == "git":
        commit = source.get("commit-id") or source.get("resolved_reference") or source.get("reference")
        return f"{package.name} @ git+{source.get('url')}@{commit}"
    if git:
        return f"{package.name} @ git+{git.partition('#')[0].partition('?')[0]}@{git.rpartition('#')[2]}"
    is_from_an_index = not source or "registry" in source or source.get("type") == "legacy"
    return f"{package.name}=={package.version}" if package.version and is_from_an_index else None


def read_pipfile_lock(path: Path, declared: Declared) -> None:
    file = declared.record(path, _PipfileLock)
    if python := file.meta.requires.get("python_version"):
        declared.want_python(python)
    # Alone, it is all that says what to install.
    stated = declared.constraints if path.with_name("Pipfile").exists() else declared.requirements
    for name, table in file.default.items():
        if "path" not in table and "file" not in table:
            stated.append(declared.parse(requirement_in(table | {"extras": []}, name), firm=False))

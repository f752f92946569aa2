"""The lock files of uv, Poetry, PDM and PEP 751. Their pins become constraints."""

import re
from pathlib import Path

from msgspec import Struct

from envbuild.init.read.dependency_file import DependencyFile
from envbuild.init.read.pyproject import Table

_GROUP_TEST = re.compile(
    r"""['"](?P<name>[^'"]*)['"] +(?P<not>not +)?in +(?P<kind>dependency_groups|extras)"""
    r"""|extra *[=!]= *['"][^'"]*['"]"""
)


class _Locked(Struct, rename="kebab"):
    name: str
    version: str = ""
    source: Table = {}
    vcs: Table = {}
    directory: Table = {}
    archive: Table = {}
    marker: str = ""
    markers: str | dict[str, str] = ""
    resolution_markers: list[str] = []


class _TomlLock(Struct, rename="kebab"):
    package: list[_Locked] = []  # uv, Poetry and PDM
    packages: list[_Locked] = []  # PEP 751
    default_groups: list[str] = []


def read_toml_lock(path: Path, deps: DependencyFile) -> None:
    file = deps.record(path, _TomlLock)
    # With no pyproject.toml, PEP 751's lock is all that says what to install.
    is_alone = file.packages and not path.with_name("pyproject.toml").exists()
    for package in file.package + file.packages:
        if text := _pin(package):
            poetry_marker = package.markers if isinstance(package.markers, str) else ""
            markers = package.resolution_markers or filter(None, [package.marker or poetry_marker])
            marker = " or ".join(
                f"({_without_groups(one, file.default_groups if is_alone else None)})" for one in markers
            )
            dep = deps.parse(f"{text} ; {marker}" if marker else text, binding=False)
            (deps.requirements if is_alone else deps.constraints).append(dep)


def _without_groups(marker: str, chosen: list[str] | None) -> str:
    """Replaces a marker's tests of groups and extras by true or false. With None, all are true."""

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

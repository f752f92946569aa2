"""pyproject.toml: the standard's tables, Poetry's, and uv's sources."""

from collections.abc import Sequence
from glob import glob
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from packaging.utils import canonicalize_name
from poetry.core.constraints.version import VersionUnion, parse_constraint
from poetry.core.factory import Factory

from envbuild.base.errors import BadInput
from envbuild.init.read.dependency_file import DependencyFile, add_extra
from envbuild.init.read.pip import PipReader
from envbuild.init.tables import pythons_in_use
from envbuild.manifest.secrets import redacted
from envbuild.model.requirements import holds_in_image, with_versions

Table = dict[str, Any]
_PoetryEntries = dict[str, str | Table | list[Table]]


class _Table(Struct, rename="kebab"):
    """Only the keys that matter here are named; the rest are passed over."""


class _Project(_Table):
    name: str = ""
    requires_python: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _Source(_Table):
    name: str = ""
    url: str = ""
    explicit: bool = False
    priority: str = ""


class _Group(_Table):
    dependencies: _PoetryEntries = {}


class _Poetry(_Group):
    name: str = ""
    group: dict[str, _Group] = {}
    source: list[_Source] = []
    extras: dict[str, list[str]] = {}


class _Workspace(_Table):
    members: list[str] = []


class _Uv(_Table):
    workspace: _Workspace = field(default_factory=_Workspace)
    override_dependencies: list[str] = []
    sources: dict[str, Table | list[Table]] = {}
    index: list[_Source] = []
    constraint_dependencies: list[str] = []


class _Files(_Table):
    file: str | list[str] = []


class _Dynamic(_Table):
    dependencies: _Files = field(default_factory=_Files)


class _Setuptools(_Table):
    package_dir: dict[str, str] = {}
    dynamic: _Dynamic = field(default_factory=_Dynamic)


class _Tools(_Table):
    poetry: _Poetry = field(default_factory=_Poetry)
    uv: _Uv = field(default_factory=_Uv)
    setuptools: _Setuptools = field(default_factory=_Setuptools)


class _Pyproject(_Table):
    project: _Project = field(default_factory=_Project)
    dependency_groups: dict[str, list[str | Table]] = {}
    tool: _Tools = field(default_factory=_Tools)


def read_pyproject(path: Path, deps: DependencyFile) -> None:
    file = deps.record(path, _Pyproject)
    folder, tools = path.parent, file.tool
    if name := file.project.name or tools.poetry.name:
        deps.own_names.append(name)
        deps.own_folders.append(folder / tools.setuptools.package_dir.get("", "."))
    if file.project.requires_python:
        deps.limit_python(file.project.requires_python)
    _require(file.project.dependencies, tools.uv, folder, deps)
    groups: dict[str, Sequence[str | Table]] = {
        **file.dependency_groups,
        **file.project.optional_dependencies,
    }
    for extra, entries in groups.items():
        with add_extra(extra, deps) as part:
            _require(entries, tools.uv, folder, part)
    for override in tools.uv.override_dependencies:
        deps.leave_out(override, "uv's overrides have no counterpart")
    deps.constraints += map(deps.parse, tools.uv.constraint_dependencies)
    listed = tools.setuptools.dynamic.dependencies.file
    for listing in [listed] if isinstance(listed, str) else listed:
        PipReader(deps, folder).arguments(["-r", listing], deps.origin)
    for index in (*tools.uv.index, *tools.poetry.source):
        if index.url and not index.explicit and index.priority != "explicit":
            deps.add_index(index.url)
    poetry = tools.poetry
    _read_poetry(poetry.dependencies, poetry.source, folder, deps)
    for extra, group in poetry.group.items():
        with add_extra(extra, deps) as part:
            _read_poetry(group.dependencies, poetry.source, folder, part)
    for extra, names in poetry.extras.items():
        wanted = set(map(canonicalize_name, names))
        chosen = {name: one for name, one in poetry.dependencies.items() if canonicalize_name(name) in wanted}
        with add_extra(extra, deps) as part:
            _read_poetry(chosen, poetry.source, folder, part, with_optional=True)


def _require(entries: Sequence[str | Table], uv: _Uv, folder: Path, deps: DependencyFile) -> None:
    for entry in entries:
        if not isinstance(entry, str):
            deps.extras_asked.append((folder, str(entry.get("include-group"))))
            continue
        name = deps.parse(entry).name
        source = _uv_source(name, uv, deps)
        if source.get("workspace"):
            source = {"path": _workspace_member(name, uv, folder, deps)}
        PipReader(deps, folder).line(_from_source(entry, source, uv.index, deps), deps.origin)


def _uv_source(name: str, uv: _Uv, deps: DependencyFile) -> Table:
    """Of a package's sources, the one for Linux. They seldom differ by Python, so the newest will do."""
    listed = next((one for key, one in uv.sources.items() if canonicalize_name(key) == name), [])
    for source in listed if isinstance(listed, list) else [listed]:
        marker = deps.parse(f"{name} ; {source['marker']}").requirement.marker if "marker" in source else None
        if "extra" not in source and holds_in_image(marker, [*pythons_in_use()][-1], deps.origin):
            return source
    return {}


def _workspace_member(name: str, uv: _Uv, folder: Path, deps: DependencyFile) -> str:
    """The member's folder. Its name must never be looked for on an index, where it may be anyone's."""
    for pattern in uv.workspace.members:
        for member in sorted(glob(pattern, root_dir=folder)):
            path = folder / member / "pyproject.toml"
            if deps.holds(path) and canonicalize_name(deps.record(path, _Pyproject).project.name) == name:
                return deps.name_of(path.parent)
    return name


def _from_source(text: str, source: Table, indexes: list[_Source], deps: DependencyFile) -> str:
    """The line of a requirements file that means what uv's or Poetry's table does."""
    dep = deps.parse(text)
    for index in indexes:
        if index.url and index.name == (source.get("index") or source.get("source")):
            deps.add_index(index.url, dep.name)
    address = address_in(source, str(with_versions(dep.requirement, "")))
    marker = dep.requirement.marker
    return f"{address} ; {marker}" if address and marker else address or text


def address_in(table: Table, name: str) -> str | None:
    """The line of a requirements file for a table that has `git`, `url` or `path`. `name` may have extras."""
    if git := table.get("git"):
        ref = next((f"@{table[key]}" for key in ("rev", "ref", "tag", "branch") if key in table), "")
        inside = f"#subdirectory={table['subdirectory']}" if "subdirectory" in table else ""
        return f"{name} @ git+{str(git).removeprefix('git+')}{ref}{inside}"
    if url := table.get("url") or table.get("file"):
        return f"{name} @ {url}"
    _, bracket, extras = name.partition("[")
    return f"./{table['path']}{bracket}{extras}" if "path" in table else None


def _read_poetry(
    entries: _PoetryEntries,
    sources: list[_Source],
    folder: Path,
    deps: DependencyFile,
    *,
    with_optional: bool = False,
) -> None:
    for name, entry in entries.items():
        for choice in entry if isinstance(entry, list) else [entry]:
            table = {"version": choice} if isinstance(choice, str) else choice
            try:
                versions = _as_pep_440(table.get("version", "*"))
                kept = {
                    key: table[key] for key in ("extras", "python", "platform", "markers") if key in table
                }
                text = Factory.create_dependency(name, kept | {"version": versions}).to_pep_508()
            except (ValueError, TypeError, AttributeError) as error:
                raise BadInput(
                    f"{deps.origin}: cannot read the entry for {name}: {redacted(str(error))}."
                ) from None
            if name == "python":
                deps.limit_python(str(deps.parse(text).requirement.specifier))
            elif table.get("optional") and not with_optional:
                deps.optional.append(deps.parse(text))
            else:
                PipReader(deps, folder).line(_from_source(text, table, sources, deps), deps.origin)


def _as_pep_440(versions: str) -> str:
    """PEP 440 has no "or", so `^1 || ^3` becomes the whole span."""
    constraint = parse_constraint(versions)
    if isinstance(constraint, VersionUnion) and "|" in versions:
        first, last = constraint.ranges[0], constraint.ranges[-1]
        lower = [f">={first.min}"] if first.min else []
        upper = [f"{'<=' if last.include_max else '<'}{last.max}"] if last.max else []
        return ",".join(lower + upper) or "*"
    return versions

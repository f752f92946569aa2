"""Pipfile and Pipfile.lock."""

from pathlib import Path

from msgspec import Struct, field
from packaging.markers import default_environment

from envbuild.init.read.dependency_file import DependencyFile
from envbuild.init.read.pip import PipReader
from envbuild.init.read.pyproject import Table, address_in


class _Pipfile(Struct):
    source: list[Table] = []
    packages: dict[str, str | Table] = {}
    requires: dict[str, str] = {}


class _Meta(Struct):
    requires: dict[str, str] = {}


class _PipfileLock(Struct):
    meta: _Meta = field(default_factory=_Meta, name="_meta")
    default: dict[str, Table] = {}


def read_pipfile(path: Path, deps: DependencyFile) -> None:
    file = deps.record(path, _Pipfile)
    if python := file.requires.get("python_version") or file.requires.get("python_full_version"):
        deps.limit_python(python)
    # The source that Pipenv calls pypi is the default index, or a mirror of it.
    indexes = {
        one.get("name"): str(one.get("url")) for one in file.source if one.get("name", "pypi") != "pypi"
    }
    for name, entry in file.packages.items():
        table = {"version": entry} if isinstance(entry, str) else entry
        if url := indexes.get(str(table.get("index"))):
            deps.add_index(url, name)
        PipReader(deps, path.parent).line(_requirement_in(table, name), deps.origin)
    for url in indexes.values():
        deps.add_index(url)


def read_pipfile_lock(path: Path, deps: DependencyFile) -> None:
    file = deps.record(path, _PipfileLock)
    if python := file.meta.requires.get("python_version"):
        deps.limit_python(python)
    # Alone, it is all that says what to install.
    section = deps.constraints if path.with_name("Pipfile").exists() else deps.requirements
    for name, table in file.default.items():
        if "path" not in table and "file" not in table:
            section.append(deps.parse(_requirement_in(table | {"extras": []}, name), binding=False))


def _requirement_in(table: Table, name: str) -> str:
    extras = table.get("extras")
    name += f"[{','.join(map(str, extras))}]" if isinstance(extras, list) and extras else ""
    version = str(table.get("version", "*")).strip()
    version = "" if version == "*" else f"=={version}" if version[:1].isdigit() else version
    markers = [f"{key} {table[key]}" for key in default_environment() if key in table]
    markers += [f"({table['markers']})"] if "markers" in table else []
    text = address_in(table, name) or name + version
    return f"{text} ; {' and '.join(markers)}" if markers else text

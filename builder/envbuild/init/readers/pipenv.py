"""Pipfile."""

from pathlib import Path

from msgspec import Struct, field
from packaging.markers import default_environment

from envbuild.init.readers.declared import Declared
from envbuild.init.readers.pip import PipReader
from envbuild.init.readers.pyproject import Table, address_in


class _Pipfile(Struct):
    source: list[Table] = field(default_factory=list)
    packages: dict[str, str | Table] = field(default_factory=dict)
    requires: dict[str, str] = field(default_factory=dict)


def read_pipfile(path: Path, declared: Declared) -> None:
    file = declared.record(path, _Pipfile)
    if python := file.requires.get("python_version") or file.requires.get("python_full_version"):
        declared.want_python(python)
    # The source that Pipenv calls pypi is the default index, or a mirror of it.
    indexes = {
        one.get("name"): str(one.get("url")) for one in file.source if one.get("name", "pypi") != "pypi"
    }
    for name, entry in file.packages.items():
        table = {"version": entry} if isinstance(entry, str) else entry
        if url := indexes.get(str(table.get("index"))):
            declared.add_index(url, name)
        PipReader(declared, path.parent).line(requirement_in(table, name), declared.origin)
    for url in indexes.values():
        declared.add_index(url)


def requirement_in(table: Table, name: str) -> str:
    extras = table.get("extras")
    name += f"[{','.join(map(str, extras))}]" if isinstance(extras, list) and extras else ""
    version = str(table.get("version", "*")).strip()
    version = "" if version == "*" else f"=={version}" if version[:1].isdigit() else version
    markers = [f"{key} {table[key]}" for key in default_environment() if key in table]
    markers += [f"({table['markers']})"] if "markers" in table else []
    text = address_in(table, name) or name + version
    return f"{text} ; {' and '.join(markers)}" if markers else text

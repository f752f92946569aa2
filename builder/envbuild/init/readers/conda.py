"""conda's environment.yml. Python packages are taken from PyPI, so that none is installed twice."""

import re
from dataclasses import replace
from pathlib import Path

from msgspec import Struct, field
from rattler import MatchSpec
from rattler.exceptions import InvalidMatchSpecError

from envbuild.base.documents import parse_yaml
from envbuild.base.errors import BadInput
from envbuild.init.readers.declared import Declared
from envbuild.init.readers.pip import PipReader
from envbuild.manifest.secrets import redacted
from envbuild.manifest.tables import conda_names, matches


class _CondaEnvironment(Struct):
    dependencies: list[str | dict[str, str | list[str]]] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


def read_conda_environment(path: Path, declared: Declared) -> None:
    file = parse_yaml(declared.text(path), _CondaEnvironment, declared.origin)
    declared.variables |= file.variables
    for entry in file.dependencies:
        if isinstance(entry, str):
            declared.conda.append(entry)
            continue
        for key, value in entry.items():
            lines = [value] if isinstance(value, str) else value
            if key == "pip":
                for line in lines:
                    PipReader(declared, path.parent).line(line.strip(), declared.origin)
            elif key in ("sel(linux)", "sel(unix)"):
                declared.conda += lines


def translate_conda(declared: Declared) -> None:
    """Leaves in `declared.conda` only what is no Python package. pip ran last, so its word stands."""
    specs, declared.conda = declared.conda, []
    by_pip = {stated.name for stated in declared.requirements}
    names = conda_names()
    translated = []
    # An export lists every library of the machine it was made on; the wheels bring their own.
    exported = sum(bool(re.fullmatch(r"(lib\S+|openssl|zlib|tk|xz)=.*", spec)) for spec in specs) >= 3
    for text in specs:
        name, versions, build = _parts(text, declared)
        if name == "python":
            declared.want_python(versions)
        elif name in names.debian:
            declared.debian.append(names.debian[name])
        elif name in names.programs:
            declared.conda += [] if exported else [name]
        elif name in names.pypi or not (matches(name, names.not_needed) or _is_library(build, exported)):
            stated = declared.parse(names.pypi.get(name, name) + versions, firm=False)
            if stated.name not in by_pip:
                translated.append(replace(stated, where=f"{stated.where} (conda's {name})"))
    declared.requirements[:0] = translated


def _is_library(build: str, exported: bool) -> bool:
    return exported and bool(build) and "py" not in build


def _parts(text: str, declared: Declared) -> tuple[str, str, str]:
    """The name, the versions in pip's syntax, and the build."""
    try:
        spec = MatchSpec(text)
    except InvalidMatchSpecError as error:
        raise BadInput(redacted(f"{declared.origin}: {text!r} is not a conda package: {error}.")) from None
    # pip has no "or". Of such alternatives the last is usually the newest, which conda would take.
    versions = (spec.version or "*").rpartition("|")[2]
    # To conda, =1.19.2 means 1.19.2.*, but only a whole pin beats the date.
    versions = re.sub(r"^(\d+\.\d+\.\d+)\.\*$", r"\1", versions)
    clauses = [f"=={one}" if one[0].isdigit() else one for one in versions.split(",")]
    plain = all(re.fullmatch(r"[=<>!~]=?\d+(\.\d+)*(\.\*|\.post\d+)?", clause) for clause in clauses)
    return spec.name.normalized, ",".join(clauses) if plain else "", spec.build or ""

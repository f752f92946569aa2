"""Names of environments: the release line or patch, CUDA, and cuDNN and Python where not the default."""

import re

from packaging.version import InvalidVersion, Version

from envbuild.base.errors import BadInput
from envbuild.matrix.frameworks import frameworks
from envbuild.matrix.releases import Build, builds, builds_of
from envbuild.model.environment import Framework

_PYTHON = r"[23]\.[0-9]{1,2}"
_NAME = re.compile(
    rf"([a-z]+)([0-9]+\.[0-9][0-9a-z.]{{0,20}})-cu([0-9.]+(?:-cudnn[0-9.]+)?)(?:-py({_PYTHON}))?"
)


def name_of(build: Build, python: str | None = None) -> str:
    """The shortest name that means this build."""
    suffix = "" if python in (None, build.row.python) else f"-py{python}"
    line = _of_line(build.framework, build.line, build.cuda_label)
    is_default = _default_build(line, python if suffix else None) == build
    release = build.line if is_default else build.version
    return f"{frameworks()[build.framework].prefix}{release}-cu{build.cuda_label}{suffix}"


def line_names() -> dict[str, Build]:
    """The name of every release line and CUDA version, with the patch that it means."""
    lines: dict[tuple[Framework, str, str], list[Build]] = {}
    for framework in frameworks():
        for build in builds(framework):
            lines.setdefault((framework, build.line, build.cuda_label), []).append(build)
    return {name_of(usual): usual for line in lines.values() if (usual := _default_build(line, None))}


def named(name: str) -> tuple[Build, str] | None:
    """The build and the Python that a name means."""
    if not (match := _NAME.fullmatch(name)):
        return None
    prefix, release, cuda, python = match.groups()
    framework = next((key for key, one in frameworks().items() if one.prefix == prefix), None)
    meant = _builds_named(framework, release, cuda) if framework else []
    if not meant:
        return None
    if not (build := _default_build(meant, python)):
        oldest, newest = meant[0].row.pythons[0], meant[-1].row.pythons[1]
        raise BadInput(f"There is no {name}.", f"That release builds with Python {oldest} to {newest}.")
    return build, python or build.row.python


def parse_python(text: str) -> str:
    """The major and minor version."""
    if match := re.fullmatch(rf"(?:python ?|py)?({_PYTHON})(?:\.(?:[0-9]+|\*))?", text.strip().lower()):
        return match[1]
    digits = re.fullmatch(r"(?:cp|py|python)?([23])([0-9]{1,2})", text.strip())
    hint = f"Did you mean {digits[1]}.{digits[2]}?" if digits else "Write it as 3.7 or 3.12."
    raise BadInput(f"{text[:80]!r} is not a Python version.", hint)


def _builds_named(framework: Framework, release: str, cuda: str) -> list[Build]:
    if re.fullmatch(r"[0-9]+\.[0-9]+", release):
        return _of_line(framework, release, cuda)
    try:
        return [build for build in builds_of(framework, Version(release)) if build.cuda_label == cuda]
    except InvalidVersion:
        return []


def _of_line(framework: Framework, line: str, cuda: str) -> list[Build]:
    return [build for build in builds(framework) if build.line == line and build.cuda_label == cuda]


def _default_build(line: list[Build], python: str | None) -> Build | None:
    usable = (build for build in line if build.runs_on(python))
    return max(usable, key=lambda build: (not build.row.last_resort, build.version), default=None)

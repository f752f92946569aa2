"""Helpers for pip requirements: their markers inside an image, their pins, and patterns of names."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from envbuild.base.errors import BadInput
from envbuild.model.environment import X86_64, Platform

_LINUX = {
    "implementation_name": "cpython",
    "os_name": "posix",
    "platform_python_implementation": "CPython",
    "platform_release": "5.10.0",
    "platform_system": "Linux",
    "platform_version": "",
    "sys_platform": "linux",
}


def marker_environment(full_version: str, platform: Platform = X86_64) -> dict[str, str]:
    """The values that markers are evaluated with, for CPython on Linux."""
    return _LINUX | {
        "platform_machine": platform.machine,
        "python_version": full_version.rpartition(".")[0],
        "python_full_version": full_version,
        "implementation_version": full_version,
    }


def late_patch(python: str) -> str:
    """Stands for the patch of "3.x" that an image gets, before the lock has chosen it."""
    return f"{python}.20"


def holds_in_image(marker: Marker | None, python: str, where: str) -> bool:
    try:
        return not marker or marker.evaluate(marker_environment(late_patch(python)))
    except (UndefinedComparison, UndefinedEnvironmentName) as error:
        raise BadInput(f"{where}: the marker `{marker}` makes no sense: {error}") from None


def with_versions(requirement: Requirement, versions: SpecifierSet | str) -> Requirement:
    """The requirement's name and extras, with other versions and no marker or address."""
    return Requirement(f"{requirement.name}{extras_of(requirement)}{versions}")


def extras_of(requirement: Requirement) -> str:
    return f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""


def pin_of(requirement: Requirement) -> str | None:
    """The version, if the requirement is an exact pin."""
    pins = (one.version for one in requirement.specifier if one.operator in ("==", "==="))
    return next((version for version in pins if "*" not in version), None)


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)

"""Whether a requirement's marker holds inside an image."""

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


def holds_in_image(marker: Marker | None, python: str, where: str) -> bool:
    try:
        return not marker or marker.evaluate(marker_environment(f"{python}.20"))
    except (UndefinedComparison, UndefinedEnvironmentName) as error:
        raise BadInput(f"{where}: the marker `{marker}` makes no sense: {error}") from None


def with_versions(requirement: Requirement, versions: SpecifierSet | str) -> Requirement:
    """The requirement's name and extras, with other versions and no marker or address."""
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return Requirement(f"{requirement.name}{extras}{versions}")


def pin_of(requirement: Requirement) -> str | None:
    pins = (one.version for one in requirement.specifier if one.operator in ("==", "==="))
    return next((version for version in pins if "*" not in version), None)

"""What holds for every release of a framework, and the companion packages that are tied to its version."""

from msgspec import field
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from envbuild.base.documents import Record
from envbuild.matrix import lazy_table
from envbuild.model.environment import Framework
from envbuild.model.versions import Dotted, line_of


class VariantIndex(Record, frozen=True):
    url: str
    packages: tuple[str, ...]


class FrameworkFacts(Record, frozen=True):
    title: str
    prefix: str
    distributions: tuple[str, ...]
    module: str | None = None  # None for a framework that is not a Python package.
    cpu_only: dict[str, str] = field(default_factory=dict)
    oldest: str = "0"
    parts: tuple[str, ...] = ()
    elsewhere: dict[str, str] = field(default_factory=dict)
    index: VariantIndex | None = None
    named_by_cuda_major: bool = False
    patches_remove_apis: bool = False


def owning(distribution: str) -> Framework | None:
    """The framework that this distribution is, or is a part of."""
    name = canonicalize_name(distribution)
    return next((key for key, one in frameworks().items() if name in one.distributions + one.parts), None)


def is_cpu_only(distribution: str, version: str) -> bool:
    """Whether the name and version alone show that a framework's wheel was built without CUDA."""
    if not (framework := owning(distribution)):
        return False
    versions = frameworks()[framework].cpu_only.get(canonicalize_name(distribution))
    return "+cpu" in version or (versions is not None and SpecifierSet(versions).contains(version, True))


class Companion(Record, frozen=True):
    """A package such as torchvision, each release of which needs certain releases of the framework."""

    framework: Framework
    needs: dict[Dotted, str] = field(default_factory=dict)
    strict: bool = False
    same_line: bool = False

    def framework_versions(self, asked: SpecifierSet) -> list[SpecifierSet]:
        """Any one of these goes with the versions asked for. Empty where nothing is known."""
        pins = [one.version.removesuffix(".*") for one in asked if one.operator in ("==", "~=")]
        if self.same_line:
            return [SpecifierSet(f"=={line_of(pin)}.*") for pin in pins]
        keys = [key for key in self.needs if asked and asked.contains(key)]
        keys = keys or [line for line in map(line_of, pins) if line in self.needs]
        return [SpecifierSet(self.needs[key]) for key in keys]

    def built_for(self, framework_version: Version, asked: SpecifierSet) -> str | None:
        """The newest of the versions asked for that was compiled against this very release."""
        fitting = (key for key, needed in self.needs.items() if needed == f"=={framework_version}")
        return max(asked.filter(fitting), key=Version, default=None)


def strict_companion(distribution: str, framework: Framework) -> Companion | None:
    """The distribution's entry, if it works only with the release of `framework` that it was built for."""
    found = companions().get(distribution)
    return found if found and found.strict and found.framework == framework else None


def related_framework(distribution: str) -> Framework | None:
    """The framework that a distribution is, is a part of, or is a companion of."""
    companion = companions().get(distribution)
    return owning(distribution) or (companion.framework if companion else None)


frameworks = lazy_table("frameworks.yaml", dict[Framework, FrameworkFacts])
companions = lazy_table("companions.yaml", dict[str, Companion])

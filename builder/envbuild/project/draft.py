"""An envbuild.yaml in the making: every choice with its reason."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envbuild.findings import Finding, Severity, finding
from envbuild.project.knowledge import debian_names, known_distributions, matches
from envbuild.project.manifest import ExtraIndex


class Choice(NamedTuple):
    value: str
    reason: str


@dataclass(frozen=True)
class Need:
    requirement: Requirement
    reason: str
    firm: bool  # Its versions are the authors' word, and they still apply: init must not change them.
    guessed: bool = False  # No manifest asks for the package at all.
    made_up: bool = False  # Its limit is init's own, so giving it up is nothing to report.


@dataclass
class Draft:
    """Lists map each item to its reason; `pip` and `constraints` are by normalised name."""

    written_on: date  # The project's own date. `as_of` is later when the framework had to move.
    dated_by_history: bool
    settings: dict[str, Choice] = field(default_factory=dict)
    other_pythons: list[str] = field(default_factory=list)  # They would do as well, the better first.
    pip: dict[str, Need] = field(default_factory=dict)
    constraints: dict[str, Need] = field(default_factory=dict)
    must_keep_up: list[str] = field(default_factory=list)  # With the framework, which moved.
    indexes: dict[ExtraIndex, str] = field(default_factory=dict)
    conda: dict[str, str] = field(default_factory=dict)
    debian: dict[str, str] = field(default_factory=dict)
    foreign_debian: list[str] = field(default_factory=list)  # Written for another system.
    variables: dict[str, Choice] = field(default_factory=dict)
    extensions: dict[str, str] = field(default_factory=dict)
    users_keys: dict[str, tuple[str, ...] | str] = field(default_factory=dict)  # init never writes these.
    checksums: dict[str, str] = field(default_factory=dict)  # Of the files that it was made from.
    left_out: list[str] = field(default_factory=list)
    moved: dict[str, Requirement] = field(default_factory=dict)  # As they were before init changed them.
    findings: list[Finding] = field(default_factory=list)

    @property
    def as_of(self) -> date:
        return date.fromisoformat(self.settings["as_of"].value)

    @property
    def bound_to_indexes(self) -> set[str]:
        return {canonicalize_name(name) for index in self.indexes for name in index.packages}

    def tell(self, cause: str, message: str, fix: str | None = None, severity: Severity = "warning") -> None:
        self.findings.append(finding(cause, message, fix, severity=severity))

    def move(self, name: str, versions: str, why: str) -> None:
        """Gives a package other versions than the project's, and says so."""
        needs = self.pip if name in self.pip else self.constraints
        need = needs[name]
        moved = with_versions(need.requirement, versions)
        reason = f"{need.reason}; was {need.requirement.specifier or 'open'}, but {why}"
        needs[name] = replace(need, requirement=moved, reason=reason)
        if need.requirement.specifier and not need.made_up:
            self.moved.setdefault(name, need.requirement)
        if needs is self.constraints and not versions:
            del needs[name]

    def drop(self, name: str, why: str) -> None:
        need = self.pip.pop(name, None) or self.constraints.pop(name)
        self.left_out.append(f"{need.requirement} ({need.reason}): {why}")
        self.moved.setdefault(name, need.requirement)

    def add_debian(self, package: str, reason: str) -> None:
        if not matches(package, debian_names().not_needed):
            self.debian.setdefault(debian_names().renamed.get(package, package), reason)

    def add_libraries_of(self, distribution: str) -> None:
        for package in known_distributions().debian.get(distribution, ()):
            self.add_debian(package, f"{distribution} needs it")


def with_versions(requirement: Requirement, versions: SpecifierSet | str) -> Requirement:
    """The requirement's name and extras, with other versions and no marker or address."""
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return Requirement(f"{requirement.name}{extras}{versions}")


def pin_of(requirement: Requirement) -> str | None:
    pins = (one.version for one in requirement.specifier if one.operator in ("==", "==="))
    return next((version for version in pins if "*" not in version), None)

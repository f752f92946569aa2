"""An envbuild.yaml in the making: every choice with its reason."""

import json
import re
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuild.base.findings import Finding, Severity, finding
from envbuild.base.templates import render
from envbuild.base.terminal import printable
from envbuild.manifest.schema import ExtraIndex
from envbuild.manifest.tables import debian_names, known_distributions, matches
from envbuild.model.requirements import with_versions


class Choice(NamedTuple):
    value: str
    reason: str


@dataclass(frozen=True)
class DraftRequirement:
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
    pip: dict[str, DraftRequirement] = field(default_factory=dict)
    constraints: dict[str, DraftRequirement] = field(default_factory=dict)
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


_ALIGN_COMMENTS_AT = 34
_SETTINGS = ("name", "framework", "python", "as_of", "tf1_api", "base", "framework_in_base", "nvcc")


def manifest_text(draft: Draft) -> str:
    settings = {key: draft.settings[key] for key in _SETTINGS if key in draft.settings}
    lists = {
        "pip": {str(need.requirement): need.reason for need in draft.pip.values()},
        "constraints": {str(need.requirement): need.reason for need in draft.constraints.values()},
        "conda": draft.conda,
        "debian": draft.debian,
        "extensions": draft.extensions,
    }
    return render(
        "envbuild.yaml.j2",
        draft=draft,
        settings=settings,
        lists={key: items for key, items in lists.items() if items},
        scalar=_scalar,
        because=_because,
        one_line=_one_line,
    )


def _scalar(text: str) -> str:
    """Plain where every YAML reader takes it for the same text; else quoted, which JSON's rules suit."""
    plain = re.fullmatch(r"[A-Za-z/][\w.,=<>!~+*/@\[\]-]*( [\w.-]+)*|\d{4}-\d\d-\d\d", text, re.ASCII)
    return text if plain and text.lower() not in ("null", "yes", "no", "on", "off") else _quoted(text)


def _quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in escaped)


def _because(line: str, reason: str) -> str:
    return f"{line:{_ALIGN_COMMENTS_AT}}  # {_one_line(reason)}"


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in " ".join(printable(text).split()))

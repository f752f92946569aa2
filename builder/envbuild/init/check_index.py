"""Mends init's guesses by what the default index lists: releases, their dates and their wheels."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache

import msgspec
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import parse_tag
from packaging.version import InvalidVersion, Version

from envbuild.base import http
from envbuild.base.errors import CannotDo
from envbuild.base.parallel import workers
from envbuild.fetch import mirrors
from envbuild.init.draft import Choice, Draft, DraftRequirement
from envbuild.lock.pylock import tag_ranks
from envbuild.manifest.tables import known_distributions
from envbuild.matrix.base_system import base_system
from envbuild.model.environment import X86_64
from envbuild.model.requirements import pin_of, with_versions

# init works without the index, so it does not wait long for one.
_TIMEOUT = 3, 15
_SAME_TIME = timedelta(days=30)
_VERSION_IN_FILENAME = re.compile(r"-(\d[^-]*?)(?:-.*\.whl|\.tar\.\w+|\.zip)$")


class _File(msgspec.Struct, rename="kebab"):
    filename: str
    requires_python: str | None = None
    upload_time: datetime | None = None


class _Page(msgspec.Struct):
    """PEP 691. pypi-simple is too slow over the thousands of files that a page can list."""

    files: list[_File]


class Release(list[_File]):
    @property
    def day(self) -> date:
        return min((file.upload_time.date() for file in self if file.upload_time), default=date.max)

    def installs_on(self, python: str) -> bool:
        """With Linux wheels for other Pythons alone it is compiled code, which seldom builds years on."""
        if not any(_allows(file.requires_python, python) for file in self):
            return False
        wheels = [file.filename for file in self if file.filename.endswith(".whl")]
        if any(_is_for("-".join(name[:-4].split("-")[-3:]), python) for name in wheels):
            return True
        return len(wheels) < len(self) and not any("linux" in name for name in wheels)


class Releases(dict[str, dict[Version, Release]]):
    """By package. One that may come from another index or an address is not asked for."""

    def __init__(self, draft: Draft) -> None:
        names = _on_the_default_index(draft)
        with workers(16) as pool:
            super().__init__(zip(names, pool.map(_releases_of, names), strict=True))


def _on_the_default_index(draft: Draft) -> list[str]:
    # The name of a private package is not the default index's business.
    if not all(index.packages for index in draft.indexes):
        return []
    needs = draft.constraints | draft.pip
    elsewhere = draft.bound_to_indexes | {name for name, need in needs.items() if need.requirement.url}
    return [name for name in dict.fromkeys([*needs, *draft.must_keep_up]) if name not in elsewhere]


def python_with_most_wheels(draft: Draft, releases: Releases) -> str | None:
    """Another Python that the project allows, if more of its requirements install there."""
    needs = draft.constraints | draft.pip

    def lacking(python: str) -> int:
        return sum(
            not any(
                found[version].installs_on(python)
                for version in needs[name].requirement.specifier.filter(found)
            )
            for name, found in releases.items()
            if name in needs
        )

    chosen = draft.settings["python"].value
    best = min([chosen, *draft.other_pythons], key=lacking) if lacking(chosen) else chosen
    return best if best != chosen else None


def mend_by_index(draft: Draft, releases: Releases) -> None:
    python = draft.settings["python"].value
    for name, found in releases.items():
        usable = {version: release.day for version, release in found.items() if release.installs_on(python)}
        if name in draft.must_keep_up:
            _keep_up(draft, name, usable)
        need = draft.pip.get(name) or draft.constraints.get(name)
        if not need:
            continue
        allowed = sorted(need.requirement.specifier.filter(usable))
        if allowed and not pin_of(need.requirement):
            _keep_to_its_time(draft, name, need, {version: usable[version] for version in allowed})
        elif allowed:
            continue
        elif need.firm:
            _warn(draft, need, found)
        elif not usable:
            draft.drop(name, f"the index has no release for Python {python}")
        else:
            _move_to_nearest(
                draft,
                name,
                need,
                [version for version in usable if not version.is_prerelease] or list(usable),
            )


def _keep_up(draft: Draft, name: str, days: dict[Version, date]) -> None:
    """Without a floor, the solver would take an old release, to suit the old pins."""
    current = [version for version, day in days.items() if day <= draft.as_of and not version.is_prerelease]
    if current:
        needs = draft.pip if name in draft.pip else draft.constraints
        need = needs.get(name) or DraftRequirement(Requirement(name), "other packages need it", False)
        floor = with_versions(need.requirement, f">={max(current)}")
        needs[name] = replace(
            need, requirement=floor, reason=f"{need.reason}; no older than the framework", made_up=True
        )


def _keep_to_its_time(draft: Draft, name: str, need: DraftRequirement, days: dict[Version, date]) -> None:
    as_of = draft.as_of
    first = min(days, key=lambda version: (days[version], version))
    if days[first] == date.max:
        return
    if days[first] > as_of:
        if name not in draft.pip:
            if not need.firm:
                draft.move(name, "", f"no such release had a wheel by {as_of}")
        elif not draft.dated_by_history:
            draft.settings["as_of"] = Choice(
                str(days[first]), f"the first day on which {need.requirement} existed"
            )
        elif not need.firm:
            draft.move(name, f"=={first}", f"this is the first for this Python, and came after {as_of}")
        return
    # The framework moved, and the date with it. The code did not.
    of_its_time = max((version for version, day in days.items() if day <= draft.written_on), default=first)
    newest = max(version for version, day in days.items() if day <= as_of)
    follows = known_distributions().follows_framework(name)
    if name in draft.pip and as_of - draft.written_on > _SAME_TIME and of_its_time < newest and not follows:
        floors = [str(clause) for clause in need.requirement.specifier if clause.operator[0] != "<"]
        capped = with_versions(need.requirement, ",".join([*floors, f"<={of_its_time}"]))
        reason = f"{need.reason}; no newer than the code"
        draft.pip[name] = replace(need, requirement=capped, reason=reason, firm=False, made_up=True)


def _move_to_nearest(draft: Draft, name: str, need: DraftRequirement, usable: list[Version]) -> None:
    bounds = [
        Version(clause.version.removesuffix(".*"))
        for clause in need.requirement.specifier
        if clause.operator != "==="
    ]
    nearest = min((version for version in usable if bounds and version >= min(bounds)), default=max(usable))
    # A line's last patch has its fixes, and its first is often withdrawn.
    nearest = max(version for version in usable if version.release[:2] == nearest.release[:2])
    draft.move(name, f"=={nearest}", f"the index has none for Python {draft.settings['python'].value}")


def _warn(draft: Draft, need: DraftRequirement, found: dict[Version, Release]) -> None:
    if not found:
        problem = "is not on the index"
    elif not any(need.requirement.specifier.filter(found)):
        problem = "matches no release on the index"
    else:
        problem = f"has no wheel for Python {draft.settings['python'].value}"
    fix = "Correct it in envbuild.yaml, or let init move it: envbuild init --force --loosen"
    draft.tell("python-package-conflict", f"{need.requirement} ({need.reason}) {problem}.", fix)


def _releases_of(name: str) -> dict[Version, Release]:
    url, headers = f"{mirrors.pypi().rstrip('/')}/{name}/", {"Accept": "application/vnd.pypi.simple.v1+json"}
    try:
        response = http.session().get(url, headers=headers, timeout=_TIMEOUT)
        if response.status_code == 404:
            return {}
        response.raise_for_status()
        page = msgspec.json.decode(response.content, type=_Page)
    except http.FAILURES as error:
        raise http.unreachable(f"the releases of {name}", url, error) from None
    except msgspec.DecodeError:
        raise CannotDo("The index does not answer in JSON, so it gives no dates.") from None
    by_text: dict[str, Release] = {}
    for file in page.files:
        if version := _VERSION_IN_FILENAME.search(file.filename):
            by_text.setdefault(version[1], Release()).append(file)
    releases: dict[Version, Release] = {}
    for text, files in by_text.items():
        with suppress(InvalidVersion):
            releases.setdefault(Version(text), Release()).extend(files)
    return releases


@cache
def _is_for(tags: str, python: str) -> bool:
    with suppress(ValueError):
        return any(tag in tag_ranks(python, X86_64, base_system().glibc) for tag in parse_tag(tags))
    return False


@cache
def _allows(requires_python: str | None, python: str) -> bool:
    try:
        return SpecifierSet(requires_python or "").contains(f"{python}.20")
    except InvalidSpecifier:
        return True

"""Mends init's guesses by what only the solvers can tell."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuild.base.errors import BadInput
from envbuild.base.paths import IMAGES
from envbuild.fetch.downloads import Downloads
from envbuild.fetch.sources import Metadata, read_published_metadata
from envbuild.fetch.tools import unpack_python
from envbuild.init.draft import Draft, manifest_text
from envbuild.init.versions import LOOSEN
from envbuild.lock.conda import pin_conda
from envbuild.lock.debian import unknown_to_debian
from envbuild.lock.pypi import pin_pypi
from envbuild.manifest.project import parse_project
from envbuild.matrix.base_system import glibc_of
from envbuild.model.environment import Base, Environment
from envbuild.model.lock import LOCK_FILE, Package, read_lock
from envbuild.model.requirements import pin_of
from envbuild.model.versions import line_of

MAX_ROUNDS = 40
# Until pip 20.3, pins that conflicted were installed all the same, so projects have them without knowing.
_PIP_GOT_A_SOLVER = date(2020, 11, 30)


def mend_by_solver(draft: Draft, root: Path) -> None:
    environment = _from_the_default_index(draft, root)
    if environment.base_kind is Base.FRAMEWORK:
        return
    for package in (
        unknown_to_debian(Downloads(), environment.platform, draft.foreign_debian)
        if draft.foreign_debian
        else ()
    ):
        draft.left_out.append(f"{package} ({draft.debian.pop(package)}): Debian 12 has no such package")
    if environment.indexes:
        return
    python = unpack_python(Downloads(), _python_packages(environment))

    @cache
    def describe(package: Package) -> Metadata:
        if published := read_published_metadata(Downloads(), package):
            return published
        message = (
            f"Only running the setup.py of {package.name} {package.version} would tell what it requires."
        )
        draft.tell("not-checked", message, "`envbuild lock` runs it, and checks them.", "note")
        return Metadata(package.name, package.version)

    for _ in range(MAX_ROUNDS):
        try:
            for pinned in pin_pypi(_from_the_default_index(draft, root), python, (), {}, describe):
                draft.add_libraries_of(pinned.name)
            return
        except BadInput as error:
            if not _mend(draft, error.message):
                has_pins = any(need.firm and need.requirement.specifier for need in draft.pip.values())
                draft.tell(error.cause, error.message, f"{error.fix} {LOOSEN}" if has_pins else error.fix)
                return


def _from_the_default_index(draft: Draft, root: Path) -> Environment:
    """Without the packages that come from elsewhere. An index stays if it has the framework, or anything."""
    whole = parse_project(manifest_text(draft), root).environment
    bound = draft.bound_to_indexes - {whole.package}
    # An address is the project's own choice of host, which init does not contact.
    pip = [
        text
        for text in whole.pip
        if not (one := Requirement(text)).url and canonicalize_name(one.name) not in bound
    ]
    indexes = [index for index in whole.indexes if not index.packages or not bound.issuperset(index.packages)]
    return replace(whole, pip=tuple(pip), indexes=tuple(indexes))


def _python_packages(environment: Environment) -> Sequence[Package]:
    """Any build of this Python will do for solving, and a shipped lock saves asking conda-forge for one."""
    for lock in filter(None, map(read_lock, sorted(IMAGES.glob(f"*/{LOCK_FILE}")))):
        if any(one.name == "python" and line_of(one.version) == environment.python for one in lock.conda):
            return lock.conda
    return pin_conda(
        [f"python {environment.python}.*"], environment.platform, glibc_of(environment), environment.cuda
    )


def _mend(draft: Draft, reason: str) -> bool:
    """Gives up the least of what the solver's reason names. False if all of that is the authors' word."""
    needs = draft.constraints | draft.pip
    named = dict.fromkeys(map(canonicalize_name, re.findall(r"[A-Za-z][\w.-]*\w", reason)))
    if unbuildable := re.search(r"Failed to (?:download and )?build `([\w.-]+)", reason):
        named = dict.fromkeys([canonicalize_name(unbuildable[1]), *named])
    soft = [name for name in named if name in needs and not needs[name].firm]
    if limited := [name for name in soft if needs[name].requirement.specifier]:
        draft.move(
            min(limited, key=lambda name: _worth(draft, name)), "", "that conflicts with other packages"
        )
    elif guessed := [name for name in soft if needs[name].guessed]:
        draft.drop(guessed[0], "it cannot be installed with the rest")
    elif unchecked := _pins_never_checked(draft, [name for name in named if name in needs], reason):
        draft.move(unchecked[0], "", "that conflicts with other packages, which pip did not check in its day")
    else:
        return False
    return True


def _worth(draft: Draft, name: str) -> tuple[bool, ...]:
    """Of a soft limit. init's own caps go first, then ranges, then pins, then what the framework needs."""
    need = (draft.constraints | draft.pip)[name]
    return name in draft.must_keep_up, not need.made_up, bool(pin_of(need.requirement))


def _pins_never_checked(draft: Draft, names: list[str], reason: str) -> list[str]:
    if not draft.dated_by_history or draft.written_on >= _PIP_GOT_A_SOLVER or "no version of" in reason:
        return []
    # The one to move is that which another requires, not the one that requires it.
    pinned = [name for name in names if pin_of((draft.constraints | draft.pip)[name].requirement)]
    return sorted(pinned, key=lambda name: f"{name}==" in reason.partition(" depends on")[0])

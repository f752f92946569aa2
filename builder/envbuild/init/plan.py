"""Drafts an envbuild.yaml from a project's own files and the matrix. It needs no network."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from urllib.parse import urlsplit

from envbuild.base.findings import Finding, finding
from envbuild.base.git import empty_submodules, last_commit, last_saved
from envbuild.init.draft import Choice, Draft
from envbuild.init.framework import main_framework
from envbuild.init.packages import add_packages
from envbuild.init.readers.declared import Declared
from envbuild.init.readers.discovery import read_manifests
from envbuild.init.source_code import Code, read_code
from envbuild.init.versions import Question, Versions, choose_versions
from envbuild.manifest.schema import DEBIAN_PACKAGE, VARIABLE, WORKDIR, ExtraIndex
from envbuild.manifest.secrets import is_harmless
from envbuild.manifest.tables import known_distributions, known_images, matches
from envbuild.matrix.frameworks import frameworks
from envbuild.matrix.hosts import Host
from envbuild.matrix.resolve import resolve
from envbuild.model.requirements import pin_of

_WHY_NOT_CARRIED = "may be a secret, or describe another system"


@dataclass(frozen=True)
class ProjectFacts:
    """All that is read from the project's folder."""

    root: Path
    manifests: Sequence[Declared]
    code: Code
    committed: date | None
    empty_submodules: Sequence[str]


def read_project_facts(root: Path) -> ProjectFacts:
    manifests = read_manifests(root)
    files = [manifest.name_of(path) for manifest in manifests for path in manifest.files_read]
    return ProjectFacts(root, manifests, read_code(root), last_commit(root, files), empty_submodules(root))


def plan(project: ProjectFacts, host: Host, *, loosen: bool = False, python: str | None = None) -> Draft:
    manifests, code = project.manifests, project.code
    framework = main_framework(manifests, code, str(project.root))
    day = project.committed or last_saved([*code.files, *(project.root / one.origin for one in manifests)])
    stack = choose_versions(Question(framework, manifests, code, host, day, loosen, python))
    draft = Draft(day, bool(project.committed), findings=list(_worth_telling(stack)))
    _settle_framework(draft, stack, host)
    _settle_date(draft, stack)
    if project.empty_submodules:
        names = ", ".join(project.empty_submodules)
        message = f"Submodules are not checked out, so their needs are missing: {names}."
        draft.tell(
            "not-checked", message, "Run `git submodule update --init --recursive`, then init --force."
        )
    for message in stack.merged.disagreements:
        draft.tell("requirement-changed", f"The sources disagree: {message}")
    for manifest in manifests:
        _carry_over(draft, manifest, stack)
    add_packages(draft, stack, manifests, code, loosen=loosen)
    _make_importable(draft, project)
    return draft


def _worth_telling(stack: Versions) -> Iterator[Finding]:
    """The swap of a CPU build is done, not asked for; and there is none where no manifest names a build."""
    for found in stack.findings:
        if found.cause != "cpu-only-build":
            yield found
        elif stack.stated.firm:
            yield finding("requirement-changed", found.message, severity="note")


def _settle_framework(draft: Draft, stack: Versions, host: Host) -> None:
    environment, asked = stack.environment, stack.stated.requirement
    is_python_package = frameworks()[environment.framework].module
    # No requirement can ask for the older cuDNN that some GPUs need.
    pin = (
        environment.framework_requirement
        if is_python_package and "-cudnn" not in environment.name
        else environment.name
    )
    reasons = [stack.stated.where]
    if stack.moved:
        reasons.append(f"the nearest that works, as {stack.moved}")
    elif not pin_of(asked):
        reasons.append(f"the newest GPU build{f' {asked.specifier}' if asked.specifier else ''} of its date")
    elif str(asked) != pin:
        reasons.append(f"the GPU build of {asked}")
    if host.is_known and not stack.moved:
        reasons.append(f"fits {host}")
    draft.settings["framework"] = Choice(pin, "; ".join(reasons))
    draft.settings["python"] = Choice(environment.python, stack.python_reason)
    draft.other_pythons = [python for python in stack.pythons if python != environment.python]
    if stack.tf1_api:
        draft.settings["tf1_api"] = Choice("true", "`import tensorflow` gives version 1's API and behaviour")
    if stack.in_nvidia_image:
        image = known_images().tensorflow_1
        draft.settings["base"] = Choice(
            image.reference, "NVIDIA's TensorFlow 1.15 has tf.contrib; not tried by us"
        )
        draft.settings["framework_in_base"] = Choice("true", "the base brings Python and TensorFlow")
        draft.settings["python"] = Choice(image.python, "the base's own")
        draft.other_pythons = []


def _settle_date(draft: Draft, stack: Versions) -> None:
    environment = stack.environment
    framework_day = (
        resolve([environment.framework_requirement], Host()).environment.as_of
        if frameworks()[environment.framework].module
        else environment.as_of
    )
    is_bounded = (stack.stated.requirement.specifier & ">=999").is_unsatisfiable()
    if stack.in_nvidia_image:
        day, reason = known_images().tensorflow_1.as_of, "the base's date"
    elif framework_day > draft.written_on:
        day, reason = framework_day, f"the framework's date; the code's is {draft.written_on}"
    elif draft.dated_by_history:
        day, reason = draft.written_on, "the last commit that touched the code"
    elif is_bounded:
        day, reason = framework_day, "the framework's date, as there is no git history"
        draft.written_on = day
    else:
        day, reason = draft.written_on, "when the code was last saved, as there is no git history"
    draft.settings["as_of"] = Choice(str(day), reason)


def _carry_over(draft: Draft, manifest: Declared, stack: Versions) -> None:
    draft.left_out += dict.fromkeys(manifest.left_out)
    if manifest.unreadable:
        draft.left_out.append(manifest.unreadable)
        message = f"{manifest.origin} was passed over. {manifest.unreadable}"
        draft.tell("bad-input", message, "Correct it and run init again, if it matters.")
    if any(line.startswith("credentials") for line in manifest.left_out):
        message = f"{manifest.origin} has credentials in an address. They were not copied."
        fix = "Put them in ~/.netrc, or for an index in ENVBUILD_INDEX_<NAME>_USERNAME and _PASSWORD."
        draft.tell("requirement-changed", message, fix)
    for package in manifest.debian:
        if re.fullmatch(DEBIAN_PACKAGE, package) and not package.endswith(".deb"):
            draft.add_debian(package, manifest.origin)
    draft.foreign_debian = list(draft.debian)
    for spec in manifest.conda:
        if spec != stack.environment.framework:
            draft.conda.setdefault(spec, manifest.origin)
    _carry_over_variables(draft, manifest)
    for url, packages in manifest.indexes.items():
        if matches(urlsplit(url).hostname or "", known_distributions().mirror_hosts):
            draft.left_out.append(f"{url} ({manifest.origin}): to use a mirror, set ENVBUILD_PYPI_MIRROR")
        elif not _is_the_matrixs_own(url) and all(index.url != url for index in draft.indexes):
            draft.indexes[ExtraIndex(_index_name(url, draft), url, tuple(dict.fromkeys(packages)))] = (
                manifest.origin
            )


def _carry_over_variables(draft: Draft, manifest: Declared) -> None:
    others = []
    for name, value in manifest.variables.items():
        if not re.fullmatch(VARIABLE, name):
            continue
        if value and value.isprintable() and is_harmless(name, value):
            draft.variables.setdefault(name, Choice(value, manifest.origin))
        else:
            others.append(name)
            draft.left_out.append(f"the variable {name} ({manifest.origin}): it {_WHY_NOT_CARRIED}")
    if others:
        message = f"Variables of {manifest.origin} were not copied, as each {_WHY_NOT_CARRIED}: "
        fix = "Add those that training needs under `variables`. Give a secret with `run -e NAME` instead."
        draft.tell("requirement-changed", f"{message}{', '.join(others)}.", fix, "note")


def _is_the_matrixs_own(url: str) -> bool:
    """The default index, by its present or its old name, and those that hold only builds of a framework."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    own = [PYPI_SIMPLE_ENDPOINT, *(facts.index.url for facts in frameworks().values() if facts.index)]
    return (urlsplit(url).hostname or "").replace(".python.", ".") in {urlsplit(one).hostname for one in own}


def _index_name(url: str, draft: Draft) -> str:
    stem = re.sub(r"[^a-z0-9]+", "-", urlsplit(url).hostname or "").strip("-")
    stem = stem if stem[:1].isalpha() and "-" in stem else f"index-{stem}"
    taken = sum(index.name.startswith(stem) for index in draft.indexes)
    return f"{stem}-{taken + 1}" if taken else stem


def _make_importable(draft: Draft, project: ProjectFacts) -> None:
    """What `pip install -e .` does for imports, with no container: edits to the code count at once."""
    folders: dict[str, str] = {}
    for manifest in project.manifests:
        for folder in manifest.own_folders:
            inner = folder / "src"
            for path in (inner, folder) if any(inner.glob("*/*.py")) else (folder,):
                if manifest.holds(path):
                    place = Path(WORKDIR, path.resolve().relative_to(project.root))
                    folders.setdefault(str(place), manifest.origin)
        for folder in manifest.compiled:
            entry = f"./{manifest.name_of(folder)}".removesuffix("/.")
            message = f"{manifest.origin} compiles extensions, which init does not set up."
            fix = f"If training needs them, add `extensions: [{entry}]`, and `nvcc: true` for CUDA code."
            draft.tell("not-checked", message, fix, "note")
    places = [place for place in folders if place.isprintable() and ":" not in place]
    if places:
        reason = f"the project's own packages ({folders[places[0]]}), as with pip install -e"
        draft.variables["PYTHONPATH"] = Choice(":".join(places), reason)

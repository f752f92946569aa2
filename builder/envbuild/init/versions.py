"""Chooses the framework's release and the Python: what the project asks for, or the nearest that can work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from envbuild.base.errors import EnvbuildError, Fault
from envbuild.base.findings import Finding, finding
from envbuild.init.framework import framework_of, framework_statement
from envbuild.init.merge import Merged, merge
from envbuild.init.readers.declared import Declared, Stated
from envbuild.init.source_code import Code
from envbuild.manifest.tables import known_images, pythons_in_use
from envbuild.matrix.fit import fit
from envbuild.matrix.frameworks import companions, frameworks, owning
from envbuild.matrix.hosts import Host
from envbuild.matrix.recipe import libraries_of
from envbuild.matrix.releases import Build, builds, builds_of
from envbuild.matrix.resolve import resolve
from envbuild.model.environment import Base, Environment, Framework
from envbuild.model.versions import line_of

# How long a release of a framework is the one that people install.
_CURRENT_FOR = timedelta(days=150)
LOOSEN = "Or let init move the pins: envbuild init --force --loosen"


@dataclass(frozen=True)
class Question:
    framework: Framework
    manifests: Sequence[Declared]
    code: Code
    host: Host
    day: date
    loosen: bool
    python: str | None = None  # Where the index has shown which one has the wheels.


@dataclass(frozen=True)
class Versions:
    environment: Environment
    merged: Merged
    stated: Stated
    findings: tuple[Finding, ...]
    pythons: tuple[str, ...] = ()  # All that the release and the project allow, the best first.
    python_reason: str = ""
    moved: str | None = None  # Why this is not the release that the project asks for.
    tf1_api: bool = False
    in_nvidia_image: bool = False


def choose_versions(question: Question) -> Versions:
    try:
        wanted = _as_asked(replace(question, host=Host()))
    except Fault as fault:
        if not _is_older_than_the_tables(question):
            raise
        why = "the one asked for is older than any GPU build in the tables"
        return _moved(question, builds(question.framework)[0].version, why, fault)
    is_tensorflow_1 = question.framework == "tensorflow" and wanted.environment.version.startswith("1.")
    release = Version(wanted.environment.version)
    if is_tensorflow_1 and not _nearest(replace(question, host=Host(question.host.gpus)), release, below=2):
        return _tensorflow_1_on_a_newer_gpu(question, wanted)
    try:
        stack = _as_asked(question) if question.host.is_known else wanted
    except Fault as fault:
        if fault.cause != "gpu-arch-unsupported":
            raise
        return _moved(question, release, f"{release} cannot work on {question.host}", fault)
    if stack.environment.base_kind is Base.CUDA and _nearest(question, release):
        why = f"the CUDA {stack.environment.cuda} of {stack.environment.version} is in no package"
        return _moved(question, release, why, Fault(why))
    # Left open, the release follows the GPU; pins that were written for the older one are then soft.
    later = Version(stack.environment.version).release[:2] > release.release[:2]
    if later:
        return replace(stack, moved=f"{release} does not fit {question.host}")
    oldest = _nearest(replace(question, host=Host()), Version("0"))
    if oldest and oldest.line == line_of(str(release)) and _released(stack.environment) > question.day:
        return replace(stack, moved=f"no release of {question.day} has its CUDA in a package")
    return stack


def _as_asked(question: Question, release: Build | None = None) -> Versions:
    """Markers tie requirements to a Python, so each Python is tried, and the best outcome kept."""
    allowed, reason = _stated_pythons(question)
    others = [python for python in pythons_in_use() if python not in allowed]
    failures: list[EnvbuildError] = []
    for pythons in (allowed, others):
        stacks = []
        for python in pythons:
            try:
                stacks.append(_on_python(question, python, release))
            except EnvbuildError as error:
                failures.append(error)
        if stacks:
            ranked = sorted(stacks, key=lambda stack: _rank(stack.environment, question.day))
            able = [one for one in ranked if one.environment.version == ranked[0].environment.version]
            best = next((one for one in able if one.environment.python == question.python), able[0])
            why = f"{reason}, but the framework has no build for that" if pythons is others else reason
            if pythons is not allowed or len(allowed) > 1:
                own = (
                    "the pins have wheels for it"
                    if question.python
                    else "it suits the framework and the date"
                )
                why = "; ".join(filter(None, [why, own]))
            return replace(best, pythons=tuple(one.environment.python for one in able), python_reason=why)
    # That some Python has no build is the least telling of the failures.
    failure = min(failures, key=lambda error: "built with Python" in error.message)
    if isinstance(failure, Fault) and failure.cause == "python-package-conflict":
        failure.fix = f"{failure.fix} {LOOSEN}"
    raise failure


def _on_python(question: Question, python: str, release: Build | None) -> Versions:
    merged = merge(question.manifests, python)
    stated = framework_statement(question.framework, merged, question.code)
    said = {**merged.constraints, **merged.requirements}
    if release:
        texts = [f"{release.row.package}=={release.version}"]
        texts += [
            name
            for name in merged.requirements
            if name in companions() and framework_of(name) == question.framework
        ]
    else:
        texts = [str(stated.requirement)]
        texts += [str(one.requirement) for one in said.values() if _has_a_say(one, stated, question)]
    resolution = resolve(texts, question.host, python, question.day)
    return Versions(resolution.environment, merged, stated, resolution.findings)


def _has_a_say(other: Stated, stated: Stated, question: Question) -> bool:
    """Whether a requirement helps to choose the release, or rules one out."""
    if other.requirement.url or other.name in frameworks()[question.framework].distributions:
        return False
    if framework := framework_of(other.name):
        is_binding = other.firm and not question.loosen
        return framework == question.framework and (is_binding or not stated.requirement.specifier)
    return other.firm and not question.loosen and bool(other.requirement.specifier)


def _rank(environment: Environment, day: date) -> tuple[object, ...]:
    """Less is better: the newest release of the day, on the newest Python in common use by then."""
    version = Version(environment.version)
    released = _released(environment)
    then = min(day, released + _CURRENT_FOR)
    in_use_from = pythons_in_use()[environment.python]
    return (
        bool(environment.indexes),
        max(released, day),
        [-part for part in version.release],
        in_use_from > then,
        abs(in_use_from - then),
    )


def _released(environment: Environment) -> date:
    return builds_of(environment.framework, Version(environment.version))[0].released


def _stated_pythons(question: Question) -> tuple[list[str], str]:
    allowed, reasons = list(pythons_in_use()), []
    wishes = [(one.origin, versions) for one in question.manifests for versions in one.python]
    wishes += [(file, SpecifierSet(f">={new.python}")) for new, file in question.code.new_features.items()]
    for origin, versions in wishes:
        agreed = [one for one in allowed if not (versions & f"=={one}.*").is_unsatisfiable()]
        if agreed and len(agreed) < len(allowed):
            allowed = agreed
            reasons.append(f"{origin} asks for {versions}")
        elif not agreed:
            reasons.append(f"not {origin}'s {versions}")
    return allowed, "; ".join(reasons)


def _is_older_than_the_tables(question: Question) -> bool:
    known = SpecifierSet(f">={builds(question.framework)[0].version}")
    said = merge(question.manifests, next(iter(_stated_pythons(question)[0])))
    own = [
        one
        for name, one in (said.requirements | said.constraints).items()
        if owning(name) == question.framework
    ]
    return any((one.requirement.specifier & known).is_unsatisfiable() for one in own)


def _nearest(question: Question, release: Version, below: int = 100) -> Build | None:
    """The best patch of the first row from `release` on that builds and fits, at no cost if possible."""
    able = [
        (bool(outcome.findings), build.is_variant, build.version, build)
        for build in builds(question.framework)
        if build.version >= release and build.version.major < below
        if not build.row.needs_cuda_base and not build.row.last_resort
        if (outcome := fit(libraries_of(build), question.host)).fits is not False
    ]
    if not able:
        return None
    first = min(able, key=lambda one: one[:3])[3]
    if frameworks()[question.framework].patches_remove_apis:
        return first
    return max((one[3] for one in able if one[3].row is first.row), key=lambda build: build.version)


def _moved(question: Question, release: Version, why: str, fault: Fault) -> Versions:
    nearest = _nearest(question, release)
    if not nearest:
        raise fault
    if question.framework == "tensorflow" and release.major == 1 and nearest.version.major > 1:
        return _tensorflow_1_on_a_newer_gpu(
            question, _as_asked(replace(question, host=Host()), _last_1(question))
        )
    stack = _as_asked(question, nearest)
    message = f"{nearest.title} takes the place of {stack.stated.requirement} ({stack.stated.where}): {why}."
    fix = "If the code does not run on it, change `framework` in envbuild.yaml."
    changed = finding("requirement-changed", message, fix, severity="warning")
    return replace(stack, moved=why, findings=(changed, *stack.findings))


def _last_1(question: Question) -> Build:
    return max(
        (build for build in builds(question.framework) if build.version.major == 1),
        key=lambda one: one.version,
    )


def _tensorflow_1_on_a_newer_gpu(question: Question, wanted: Versions) -> Versions:
    why = f"TensorFlow 1's CUDA 10 cannot serve {Host(question.host.gpus)}"
    if question.code.tf_contrib:
        image = known_images().tensorflow_1
        outcome = fit([image.library], question.host)
        if error := next((one for one in outcome.findings if one.severity == "error"), None):
            raise Fault(
                f"{why}, and {image.reference} does not fit either. {error.message}",
                error.fix,
                cause=error.cause,
            )
        stack = _as_asked(replace(question, host=Host()), _last_1(question))
        message = (
            f"{why}, and {question.code.tf_contrib} uses tf.contrib, which TensorFlow 2 lacks. "
            f"So the base is NVIDIA's own TensorFlow 1.15, {image.reference}. It has not been tried by us."
        )
        fix = "Run `envbuild validate .` on the GPU before you trust it."
        findings = (finding("unbuilt-row", message, fix, severity="warning"), *outcome.findings)
        merged = merge(question.manifests, image.python)
        return replace(stack, merged=merged, findings=findings, moved=why, in_nvidia_image=True)
    nearest = _nearest(question, Version("2"))
    # With no such release, this raises the reason.
    stack = _as_asked(question, nearest or _last_1(question))
    message = f"{why}. TensorFlow {stack.environment.version} takes its place, "
    message += "and `import tensorflow` gives version 1's API and behaviour."
    changed = finding("requirement-changed", message, severity="warning")
    return replace(stack, findings=(changed, *stack.findings), moved=why, tf1_api=True)

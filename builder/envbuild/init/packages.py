"""Fills a draft with the project's Python packages: those it declares, and those it only imports."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from envbuild.init.draft import Choice, Draft, DraftRequirement
from envbuild.init.framework import framework_of
from envbuild.init.merge import applicable, quoted
from envbuild.init.readers.declared import Declared, Stated
from envbuild.init.source_code import Code
from envbuild.init.versions import Versions
from envbuild.manifest.compose import can_have_nvcc
from envbuild.manifest.schema import ExtraIndex
from envbuild.manifest.tables import known_distributions, known_imports, matches
from envbuild.matrix.cuda import is_cuda_wheel
from envbuild.matrix.frameworks import companions, frameworks, owning
from envbuild.model.environment import Framework
from envbuild.model.requirements import pin_of, with_versions

_MOST_NAMES_SHOWN = 12


def add_packages(
    draft: Draft, stack: Versions, manifests: Sequence[Declared], code: Code, *, loosen: bool
) -> None:
    own = {canonicalize_name(name) for manifest in manifests for name in manifest.own_names}
    for name, stated in stack.merged.requirements.items():
        if name in own or (owning(name) == stack.environment.framework and not stated.requirement.url):
            continue
        if why := _why_not(stated, stack, code):
            draft.left_out.append(f"{quoted(stated)}: {why}")
        elif framework := owning(name):
            _add_for_the_cpu(draft, framework, _need(stated, stack, loosen))
        else:
            draft.pip[name] = _need(stated, stack, loosen)
    for name, need in _imported(draft, stack, manifests, code):
        if name not in own:
            pinned = stack.merged.constraints.get(name)
            draft.pip[name] = replace(_need(pinned, stack, loosen), guessed=True) if pinned else need
    for name, stated in stack.merged.constraints.items():
        if name not in draft.pip and not stated.requirement.url and not _why_not(stated, stack, code):
            need = _need(stated, stack, loosen)
            if need.requirement.specifier:
                draft.constraints[name] = replace(
                    need, requirement=Requirement(f"{name}{need.requirement.specifier}")
                )
    if stack.moved:
        _keep_up_with_the_framework(draft, {*draft.pip, *stack.merged.constraints})
    _follow_the_framework(draft, stack)
    _cap_known_breakage(draft, stack, code)
    for name in (*draft.pip, *draft.constraints):
        draft.add_libraries_of(name)
    _set_extensions_apart(draft, stack)


def _add_for_the_cpu(draft: Draft, framework: Framework, need: DraftRequirement) -> None:
    """A second framework serves to load data or write logs. Its GPU build would bring a second CUDA."""
    facts = frameworks()[framework]
    name = next((name for name in facts.distributions if name.endswith("-cpu")), need.requirement.name)
    reason = f"{need.reason}; a second framework, so for the CPU"
    requirement = Requirement(f"{name}{need.requirement.specifier}")
    draft.pip[canonicalize_name(name)] = replace(need, requirement=requirement, reason=reason, firm=False)
    if facts.index:
        index = ExtraIndex(f"{framework}-cpu", facts.index.url.format(build="cpu"), facts.index.packages)
        draft.indexes[index] = f"{facts.title}'s CPU builds"


def _why_not(stated: Stated, stack: Versions, code: Code) -> str | None:
    if (framework := owning(stated.name)) == stack.environment.framework:
        return "the framework comes from the matrix"
    if framework and code.files and not _is_used(framework, code):
        return "it is a second framework, and no file imports it"
    if is_cuda_wheel(stated.name):
        return "the matrix chooses the CUDA libraries"
    return next(
        (rule.reason for rule in known_distributions().left_out if matches(stated.name, rule.names)), None
    )


def _is_used(framework: Framework, code: Code) -> bool:
    """Through a library of its own too: tensorflow_datasets needs TensorFlow, yet does not require it."""
    module = frameworks()[framework].module
    return any(module and name.startswith(module) for name in code.mentioned)


def _need(stated: Stated, stack: Versions, loosen: bool) -> DraftRequirement:
    requirement, reason = stated.requirement, stated.where
    if not requirement.url:
        requirement = with_versions(
            requirement, re.sub(r"\+(cpu|cu\d+|rocm)[\w.]*", "", str(requirement.specifier))
        )
    if stack.moved and known_distributions().follows_framework(stated.name) and requirement.specifier:
        return DraftRequirement(
            with_versions(requirement, ""),
            f"{reason} has {requirement.specifier}, for the older framework",
            False,
        )
    return DraftRequirement(requirement, reason, stated.firm and not loosen and not stack.moved)


def _imported(
    draft: Draft, stack: Versions, manifests: Sequence[Declared], code: Code
) -> Iterator[tuple[str, DraftRequirement]]:
    """With no manifest to go by, imports inside functions count too."""
    declared = set(stack.merged.requirements)
    optional = [stated for manifest in manifests for stated in manifest.optional]
    offered = {stated.name: stated for stated in applicable(reversed(optional), stack.environment.python)}
    unknown = []
    for module, file in (code.needed if declared else code.mentioned | code.needed).items():
        names = [canonicalize_name(name) for name in known_imports().providers(module) or [module]]
        framework = framework_of(names[0])
        if declared.intersection(names) or owning(names[0]) == stack.environment.framework:
            continue
        if framework not in (None, stack.environment.framework):
            draft.left_out.append(f"{names[0]} ({file} imports it): it is, or needs, a second framework")
        elif extra := next(filter(None, map(offered.get, names)), None):
            yield (
                extra.name,
                DraftRequirement(extra.requirement, f"{file} imports it; {extra.where}", False, guessed=True),
            )
        elif known_imports().providers(module) or names[0] in stack.merged.constraints:
            name = next((name for name in names if name in stack.merged.constraints), names[0])
            yield name, DraftRequirement(Requirement(name), f"{file} imports {module}", False, guessed=True)
        elif module in code.needed and not any(names[0] in name for name in declared):
            unknown.append(module)
            draft.left_out.append(f"{module} ({file} imports it): init does not know its package")
    if unknown:
        shown = ", ".join(unknown[:_MOST_NAMES_SHOWN]) + ", ..." * (len(unknown) > _MOST_NAMES_SHOWN)
        message = f"The code imports {shown}, for which init knows no package."
        fix = "If training needs one, and no other package brings it, add it under `pip`."
        draft.tell("python-package-conflict", message, fix, "note")


def _cap_known_breakage(draft: Draft, stack: Versions, code: Code) -> None:
    environment = stack.environment
    for api, file in code.removed_apis.items():
        cap, reason = Requirement(api.cap), f"{file} uses {api.what}"
        if framework := owning(cap.name):
            if framework == environment.framework and environment.version not in cap.specifier:
                message = f"{reason}, which needs {cap}, so that code will fail on {environment.version}."
                fix = f"Write {api.instead} in its place." if api.instead else None
                draft.tell("python-package-conflict", message, fix)
            continue
        if api.needs:
            draft.pip.setdefault(
                api.needs, DraftRequirement(Requirement(api.needs), reason, False, guessed=True)
            )
        _cap(draft, cap, api.since, reason)
    for breakage in known_distributions().broken_by:
        broken = Requirement(breakage.package)
        need = draft.pip.get(broken.name) or draft.constraints.get(broken.name)
        newer = str(broken.specifier).replace("<", ">=")
        if need and (need.requirement.specifier & newer).is_unsatisfiable():
            _cap(draft, Requirement(breakage.cap), breakage.since, f"later releases break {broken}")


def _cap(draft: Draft, cap: Requirement, since: date, reason: str) -> None:
    if draft.as_of < since:
        return
    needs = draft.pip if cap.name in draft.pip else draft.constraints
    need = needs.setdefault(cap.name, DraftRequirement(cap, reason, False))
    versions = need.requirement.specifier & cap.specifier
    if (
        need.requirement != cap
        and not need.requirement.url
        and not pin_of(need.requirement)
        and not versions.is_unsatisfiable()
    ):
        capped = with_versions(need.requirement, versions)
        needs[cap.name] = replace(need, requirement=capped, reason=f"{need.reason}; {reason}", firm=False)


def _keep_up_with_the_framework(draft: Draft, named: set[str]) -> None:
    draft.must_keep_up = [name for name in known_distributions().keep_up_with_framework if name in named]
    for switch in known_distributions().old_behaviour:
        if switch.package in draft.must_keep_up and draft.written_on < switch.before:
            reason = f"{switch.package} behaves as it did when the code was written"
            draft.variables.setdefault(switch.variable, Choice(switch.value, reason))


def _follow_the_framework(draft: Draft, stack: Versions) -> None:
    """Companions take the release built for the framework's, and soft pins yield to its known faults."""
    environment = stack.environment
    for name, need in draft.pip.items():
        companion = companions().get(name)
        if (
            companion
            and companion.strict
            and companion.framework == environment.framework
            and not need.requirement.url
        ):
            asked = need.requirement.specifier if need.firm else SpecifierSet()
            version = companion.built_for(Version(environment.version), asked)
            if version and version != pin_of(need.requirement):
                reason = f"{need.reason}; built for {environment.package} {environment.version}"
                draft.pip[name] = DraftRequirement(
                    with_versions(need.requirement, f"=={version}"), reason, True
                )
    for cap in map(Requirement, environment.constraints):
        for needs in (draft.pip, draft.constraints):
            held = needs.get(cap.name)
            if held and not held.firm and (held.requirement.specifier & cap.specifier).is_unsatisfiable():
                draft.move(cap.name, str(cap.specifier), f"the framework needs {cap}")


def _set_extensions_apart(draft: Draft, stack: Versions) -> None:
    for name, extension in known_distributions().extensions.items():
        if not (need := draft.pip.pop(name, None)):
            continue
        if extension.nvcc and not can_have_nvcc(stack.environment):
            why = f"it compiles CUDA code, and the nvcc of CUDA {stack.environment.cuda} is in no package"
            draft.left_out.append(f"{need.requirement} ({need.reason}): {why}")
            fix = "Add the address of a built wheel under `pip`, or set `base` to a CUDA devel image."
            draft.tell("requirement-changed", f"{name} is left out: {why}.", fix)
            continue
        draft.extensions[str(need.requirement)] = f"{need.reason}; it compiles against what is installed"
        if extension.nvcc:
            draft.settings["nvcc"] = Choice("true", f"{name} compiles CUDA code")
        for package in extension.debian:
            draft.add_debian(package, f"{name} compiles against it")

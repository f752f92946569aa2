"""Makes one requirement of all that a project's manifests say about a package."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement

from envbuild.base.errors import BadInput
from envbuild.init.readers.declared import Declared, Stated
from envbuild.manifest.tables import known_distributions
from envbuild.model.requirements import holds_in_image, pin_of, with_versions


@dataclass
class Merged:
    requirements: dict[str, Stated] = field(default_factory=dict)
    constraints: dict[str, Stated] = field(default_factory=dict)  # On what nothing requires outright.
    disagreements: list[str] = field(default_factory=list)


def merge(manifests: Sequence[Declared], python: str) -> Merged:
    statements: dict[str, list[Stated]] = defaultdict(list)
    required: dict[str, None] = {}
    for manifest in manifests:
        own: dict[str, list[Stated]] = defaultdict(list)
        for stated in applicable(manifest.requirements, python):
            own[stated.name].append(stated)
            required[stated.name] = None
        for stated in applicable(manifest.constraints, python):
            own[stated.name].append(stated)
        for name, said in own.items():
            whole, overruled = combine(said)
            if contradiction := next((one for one in overruled if one.firm), None):
                raise BadInput(
                    f"The pins of {name} conflict: {quoted(whole)} and {quoted(contradiction)}.",
                    "Remove or loosen one of them, then run init again.",
                    cause="python-package-conflict",
                )
            statements[name].append(whole)
    merged = Merged()
    for name in required | dict.fromkeys(statements):
        whole, overruled = combine(statements[name])
        merged.disagreements += [disagreement(whole, loser) for loser in overruled]
        if overruled:
            whole = replace(whole, where=f"{whole.where}, which wins over {quoted(overruled[0])}")
        (merged.requirements if name in required else merged.constraints)[name] = whole
    return merged


def combine(statements: Sequence[Stated]) -> tuple[Stated, list[Stated]]:
    """The narrowest requirement that they agree on, and those that lost to an earlier or firmer one."""
    whole, *rest = sorted(statements, key=lambda stated: not stated.firm)
    overruled = []
    for stated in rest:
        ours, theirs = whole.requirement, stated.requirement
        versions = ours.specifier & theirs.specifier
        if versions.is_unsatisfiable() or (theirs.url and whole.firm and pin_of(ours)):
            overruled.append(stated)
            continue
        if theirs.url and (not ours.url or not stated.firm):
            whole = stated
        elif not ours.url and theirs.specifier and not pin_of(ours):
            narrowed = with_versions(ours, theirs.specifier if pin_of(theirs) else versions)
            whole = replace(stated, requirement=narrowed)
        if extras := (ours.extras | theirs.extras) - whole.requirement.extras:
            whole = replace(whole, requirement=Requirement(str(whole.requirement)))
            whole.requirement.extras |= extras
    return whole, overruled


def quoted(stated: Stated) -> str:
    return f"{stated.requirement} ({stated.where})"


def disagreement(winner: Stated, loser: Stated) -> str:
    return f"{quoted(winner)} wins over {quoted(loser)}."


def applicable(statements: Iterable[Stated], python: str) -> Iterable[Stated]:
    """Those that hold in the image, without their markers, and under the name that was meant."""
    for stated in statements:
        requirement = stated.requirement
        meant = known_distributions().meant.get(stated.name)
        if not holds_in_image(requirement.marker, python, stated.where):
            continue
        if meant and not requirement.url:
            # sklearn==0.0 is the version of a placeholder.
            versions = (
                ""
                if pin_of(requirement) in ("0.0", "0.0.0") or ".post" in str(requirement)
                else requirement.specifier
            )
            yield Stated(Requirement(f"{meant}{versions}"), f"{stated.where} (as {requirement.name})", False)
        elif requirement.marker:
            yield replace(
                stated, requirement=Requirement(str(requirement).removesuffix(f"; {requirement.marker}"))
            )
        else:
            yield stated

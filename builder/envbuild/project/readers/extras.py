"""Which of a project's optional groups of requirements training needs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from packaging.utils import canonicalize_name

from envbuild.errors import BadInput
from envbuild.project.readers.declared import Declared

_FOR_TRAINING = re.compile(r"train(ing)?|gpu|cuda", re.IGNORECASE)
_FOR_OTHER_HARDWARE = re.compile(
    r"(?<![a-z])(cpu|tpu|rocm|mac|metal|xpu|npu|mps)(os)?(?![a-z])", re.IGNORECASE
)


@contextmanager
def add_extra(name: str, declared: Declared) -> Iterator[Declared]:
    """Yields what to read the extra's requirements into. A mistake in an optional one stops nothing."""
    if _FOR_TRAINING.fullmatch(name):
        yield declared
        return
    part = Declared(declared.root, declared.origin, included=set(declared.included))
    with suppress(BadInput):
        yield part
    if not _FOR_OTHER_HARDWARE.search(name):
        declared.optional += [replace(one, where=f"{one.where}, extra {name}") for one in part.requirements]
        declared.extras[canonicalize_name(name)] = part


def take_extras(manifests: Sequence[Declared]) -> None:
    """Requires the extras that are asked for by name: `-e .[audio]`, `own-name[audio]`, an included group."""
    askers = list(manifests)
    for asker in askers:
        for owner in manifests:
            for name in _asked_of(owner, asker):
                if part := owner.extras.pop(canonicalize_name(name), None):
                    owner.requirements += part.requirements
                    owner.left_out += part.left_out
                    for url, packages in part.indexes.items():
                        owner.indexes.setdefault(url, []).extend(packages)
                    askers.append(part)


def _asked_of(owner: Declared, asker: Declared) -> list[str]:
    folder = (owner.root / owner.origin).parent
    own = set(map(canonicalize_name, owner.own_names))
    by_name = [name for one in asker.requirements if one.name in own for name in one.requirement.extras]
    return [name for place, name in asker.extras_asked if place == folder] + sorted(by_name)

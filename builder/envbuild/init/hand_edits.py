"""Carries what a user wrote in envbuild.yaml into the draft that replaces it."""

import re
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuild.base.documents import commented_places, parse_yaml
from envbuild.base.errors import BadInput
from envbuild.init.draft import Choice, Draft, DraftRequirement
from envbuild.manifest.compose import default_name
from envbuild.manifest.schema import MANIFEST_FILE, ProjectManifest, mistakes
from envbuild.manifest.secrets import redacted

KEPT = "kept from the earlier file"

# How init's reasons begin. They cite one of the project's files, or speak of a package.
_INITS_REASON = re.compile(
    r"\S*(\.(txt|in|pip|toml|cfg|py|ipynb|ya?ml|lock)|(docker|container|pip)file\S*)([,; ]|$)"
    r"|\S+ (needs it|compiles|behaves as)|later releases break|the project's own packages"
    r"|NVIDIA's TensorFlow|the base brings|`import tensorflow`|other packages need it|\S+ CPU builds",
    re.IGNORECASE,
)


def earlier_manifest(text: str) -> ProjectManifest | None:
    try:
        manifest = parse_yaml(text, ProjectManifest, MANIFEST_FILE)
    except BadInput:
        return None
    return None if any(mistakes(manifest)) else manifest


def keep_name(draft: Draft, earlier: ProjectManifest, folder_name: str) -> None:
    """Images, pushed tags and results go by it."""
    draft.settings["name"] = Choice(earlier.name or default_name(earlier, folder_name), "the image's tag")


def keep_hand_edits(draft: Draft, earlier: ProjectManifest, text: str) -> None:
    """An entry is the user's unless it has one of init's reasons. Where both have a package, init's wins."""
    comments = commented_places(text)

    def users(place: str) -> str | None:
        comment = comments.get(place, KEPT)
        return None if _INITS_REASON.match(comment) else comment

    for key, needs in (("pip", draft.pip), ("constraints", draft.constraints)):
        for number, requirement in enumerate(map(Requirement, getattr(earlier, key))):
            if reason := users(f".{key}[{number}]"):
                needs.setdefault(
                    canonicalize_name(requirement.name), DraftRequirement(requirement, reason, True)
                )
    for key, items in (("conda", draft.conda), ("debian", draft.debian), ("extensions", draft.extensions)):
        for number, item in enumerate(getattr(earlier, key)):
            if reason := users(f".{key}[{number}]"):
                items.setdefault(item, reason)
    for number, index in enumerate(earlier.indexes):
        is_new = all(index.name != one.name and index.url != one.url for one in draft.indexes)
        if is_new and (reason := users(f".indexes[{number}].name")):
            draft.indexes[index] = reason
    for name, value in earlier.variables.items():
        if reason := users(f".variables.{name}"):
            draft.variables[name] = Choice(value, reason)
    for key in ("tf1_api", "base", "framework_in_base", "nvcc"):
        if (setting := getattr(earlier, key)) and (reason := users(f".{key}")):
            draft.settings[key] = Choice("true" if setting is True else setting, reason)
    draft.users_keys = {
        key: kept for key in ("setup", "copy", "command", "checks") if (kept := getattr(earlier, key))
    }


def entries_gone(before: ProjectManifest, after: ProjectManifest) -> Iterator[str]:
    """A variable's value is not shown."""
    for key in ("framework", "python", "as_of", "tf1_api", "base", "framework_in_base", "nvcc"):
        if (value := getattr(before, key)) and value != getattr(after, key):
            yield f"{key}: {value}"
    for key in ("pip", "constraints", "conda", "debian", "extensions"):
        yield from (redacted(item) for item in getattr(before, key) if item not in getattr(after, key))
    yield from (f"the index {one.name}" for one in before.indexes if one not in after.indexes)
    for name, value in before.variables.items():
        if after.variables.get(name) != value:
            yield f"the value of {name}"

"""Kubernetes taints, and the tolerations that answer them."""

import re
from collections.abc import Iterable

from envbuild.errors import BadInput

Fields = dict[str, str]

_TAINT = re.compile(
    r"(?P<key>\w[\w./-]*)(=(?P<value>[\w.-]*))?(:(?P<effect>NoSchedule|PreferNoSchedule|NoExecute))?"
)


def toleration_of(text: str) -> Fields:
    """`text` is a taint as `kubectl taint` takes it, or "all". A part that is left out matches anything."""
    if text == "all":
        return {"operator": "Exists"}
    if not (taint := _TAINT.fullmatch(text)):
        fix = (
            "Give KEY[=VALUE][:EFFECT] or `all`. The effects are NoSchedule, PreferNoSchedule and NoExecute."
        )
        raise BadInput(f"--tolerate: {text!r} is not a taint.", fix)
    parts = {name: part for name, part in taint.groupdict().items() if part is not None}
    return parts | {"operator": "Equal" if "value" in parts else "Exists"}


def barring(taints: Iterable[Fields], tolerations: list[Fields]) -> list[str]:
    """The taints that will keep a pod off its node. Kubernetes' own, such as for a full disk, may pass."""
    return [
        taint["key"] + (f"={taint['value']}" if taint.get("value") else "") + f":{taint['effect']}"
        for taint in taints
        if taint["effect"] != "PreferNoSchedule"
        and not taint["key"].startswith("node.kubernetes.io/")
        and not any(_tolerates(toleration, taint) for toleration in tolerations)
    ]


def _tolerates(toleration: Fields, taint: Fields) -> bool:
    any_value = toleration.get("operator") == "Exists"
    return all(toleration.get(part) in (None, "", taint[part]) for part in ("key", "effect")) and (
        any_value or toleration.get("value", "") == taint.get("value", "")
    )

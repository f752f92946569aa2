"""Findings, and the one catalogue of causes that every command speaks through."""

from collections.abc import Iterable
from functools import cache
from typing import Literal, get_args

from envbuild.base.documents import Record, load_yaml
from envbuild.base.paths import MATRICES

Severity = Literal["error", "warning", "note"]


class Cause(Record, frozen=True):
    explanation: str
    fix: str


class Finding(Record, frozen=True, forbid_unknown_fields=False):
    """Unknown keys are ignored, since an image may hold a newer probe."""

    cause: str
    severity: Severity
    message: str
    fix: str
    evidence: tuple[str, ...] = ()
    gpus: tuple[str, ...] = ()  # The UUIDs of the GPUs that it concerns. With none, it concerns all.


@cache
def causes() -> dict[str, Cause]:
    return load_yaml(MATRICES / "causes.yaml", dict[str, Cause])


def finding(
    cause: str,
    message: str,
    fix: str | None = None,
    *,
    severity: Severity = "error",
    evidence: Iterable[str] = (),
    gpus: Iterable[str] = (),
) -> Finding:
    """A finding of a catalogued cause, with the catalogue's fix unless the caller knows a closer one."""
    general_fix = causes()[cause].fix
    return Finding(cause, severity, message, fix or general_fix, tuple(evidence), tuple(gpus))


def is_ok(findings: Iterable[Finding]) -> bool:
    return all(one.severity != "error" for one in findings)


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """Errors first. Those of one severity keep their order."""
    return sorted(findings, key=lambda one: get_args(Severity).index(one.severity))

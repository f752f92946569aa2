"""How every command prints its result and ends."""

import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import msgspec
from typer import Option

from envbuild.base.findings import Finding, is_ok
from envbuild.base.terminal import printable, reportable
from envbuild.check.report import ProbeReport
from envbuild.probe import text as probe_text
from envbuild.probe.text import summary

Force = Annotated[
    bool, Option("--force", help="Write over files that envbuild did not make, or that have changed since.")
]

# What a command had achieved when an error ended it. The error's JSON has these fields too.
achieved: dict[str, object] = {}


def show(text: str) -> None:
    print(printable(text))


def describe(finding: Finding) -> str:
    return probe_text.describe(msgspec.structs.asdict(finding))


def print_json(findings: Sequence[Finding], **fields: object) -> None:
    report = msgspec.to_builtins({"ok": is_ok(findings), "findings": findings, **fields})
    print(msgspec.json.format(msgspec.json.encode(_reportable(report))).decode())


def finish(as_json: bool, findings: Sequence[Finding] = (), text: str = "", **fields: object) -> NoReturn:
    """Prints `text` and the findings, or one JSON object with `fields`. Exits 1 if a finding is an error."""
    if as_json:
        print_json(findings, **fields)
    elif parts := [part for part in (text, *map(describe, findings)) if part]:
        show("\n\n".join(parts))
    sys.exit(0 if is_ok(findings) else 1)


def _reportable(value: object) -> object:
    """With every text in it free of credentials, and valid UTF-8."""
    if isinstance(value, dict):
        return {key: _reportable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_reportable, value))
    return reportable(value) if isinstance(value, str) else value


def probe_table(report: ProbeReport) -> str:
    """The stack, the checks, the soak and the verdict. `cli.output.finish` adds the findings."""
    return summary({"ok": report.ok, **report.fields()})

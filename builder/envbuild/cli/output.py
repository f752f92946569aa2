"""What a command returns, and how that is printed.

Text is laid out by the probe's own functions, so that `envbuild-check` and `envbuild` look alike.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import msgspec

from envbuild.base.errors import Fault
from envbuild.base.findings import Finding, is_ok
from envbuild.base.terminal import printable, reportable
from envbuild.probe import text as layout

if TYPE_CHECKING:
    from envbuild.check.report import ProbeReport

Fields = dict[str, object]

table = layout.table


class CommandResult(msgspec.Struct, kw_only=True):
    """Each command returns a subclass, whose own fields are the keys of its JSON."""

    findings: Sequence[Finding] = ()
    text: str = ""  # Printed above the findings.
    exit_code: int | None = None  # By default, 1 if a finding is an error.

    def fields(self) -> Fields:
        common = msgspec.structs.asdict(CommandResult())
        return {key: value for key, value in msgspec.structs.asdict(self).items() if key not in common}

    @staticmethod
    def fields_on_failure() -> Fields:
        """The keys that a script can count on even when an error ends the command."""
        return {}

    def print_text(self) -> None:
        if parts := [part for part in (self.text, *map(describe, self.findings)) if part]:
            show("\n\n".join(parts))


class Unfinished(Exception):
    """An error ended a command whose work was partly done."""

    def __init__(self, error: Exception, result: CommandResult) -> None:
        self.error, self.result = error, result


@contextmanager
def partial_result(result: CommandResult) -> Iterator[None]:
    """If the block fails, the error's JSON has the fields that `result` has by then."""
    try:
        yield
    except Exception as error:
        raise Unfinished(error, result) from error


def finish(result: CommandResult, *, as_json: bool) -> NoReturn:
    if as_json:
        print_json(result.findings, result.fields())
    else:
        result.print_text()
    default = 0 if is_ok(result.findings) else Fault.exit_code
    sys.exit(default if result.exit_code is None else result.exit_code)


def show(text: str) -> None:
    print(printable(text))


def describe(finding: Finding) -> str:
    return layout.describe(msgspec.structs.asdict(finding))


def probe_table(report: "ProbeReport") -> str:
    """The versions, the checks, the soak and the verdict, without the findings."""
    return layout.summary({"ok": report.ok, **report.fields()})


def print_json(findings: Sequence[Finding], fields: Fields) -> None:
    report = msgspec.to_builtins({"ok": is_ok(findings), "findings": findings, **fields})
    print(msgspec.json.format(msgspec.json.encode(_reportable(report))).decode())


def _reportable(value: object) -> object:
    """With every text in it free of credentials, and valid UTF-8."""
    if isinstance(value, dict):
        return {key: _reportable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_reportable, value))
    return reportable(value) if isinstance(value, str) else value

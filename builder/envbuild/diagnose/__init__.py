"""Names the cause of a failure from its log."""

import gzip
import io
import sys
import zlib
from dataclasses import dataclass
from typing import IO, cast

from msgspec.structs import replace

from envbuild.base.errors import BadInput
from envbuild.base.findings import Finding, is_ok
from envbuild.diagnose.ranking import clues_in, matches_of, rank
from envbuild.diagnose.scan import PatternMatch, scan
from envbuild.diagnose.versions import LoggedVersions, versions_in_log
from envbuild.matrix.log_rules import rule_book


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    versions: LoggedVersions
    own_error: PatternMatch | None  # The program's first exception, if no finding is an error.
    harmless: dict[str, PatternMatch]  # By the reason.


def diagnose(log: IO[bytes]) -> list[Finding]:
    """The root cause first. No error among the findings means no known fault in the environment."""
    return examine(log).findings


def examine_file(file: str) -> Diagnosis:
    """The file may be gzipped, or "-" for stdin."""
    name = "The input" if file == "-" else file
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb") as raw:
            log = cast(io.BufferedReader, gzip.GzipFile(fileobj=raw)) if file.endswith(".gz") else raw
            if not log.peek(1):
                raise BadInput(f"{name} is empty.", "Most errors go to stderr: keep it with `2>&1`.")
            return examine(log)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise BadInput(f"Cannot read {file}: {reason}.", "Name a log file, or - for stdin.") from None


def examine(log: IO[bytes]) -> Diagnosis:
    book = rule_book()
    seen = scan(log, book.patterns(), book.harmless_patterns())
    versions = versions_in_log(seen)
    mistakes = matches_of(book.mistakes, seen)
    own_error = min(mistakes or matches_of(book.exceptions, seen), default=None)
    gpu_works = mistakes or matches_of(book.device_mix_ups, seen)
    wanted_a_gpu = matches_of(book.gpu_exceptions, seen) and not gpu_works
    clues = [
        clue
        for clue in (*versions.misfits(), *clues_in(seen, book.rules))
        if not any(clue.is_symptom_after(mistake) for mistake in mistakes)
    ]
    findings = rank(clues, crashed=bool(own_error and not wanted_a_gpu))
    if findings and findings[0].severity == "error" and findings[0].cause in book.cured_by_an_image:
        findings[0] = replace(findings[0], fix=f"{findings[0].fix} {versions.way_out()}".rstrip())
    harmless = {one.says: lines[0] for one in book.harmless if (lines := matches_of(one.lines, seen))}
    return Diagnosis(findings, versions, own_error if is_ok(findings) else None, harmless)

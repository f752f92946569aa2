"""Names the cause of a failure from its log."""

from dataclasses import dataclass
from typing import IO

from msgspec.structs import replace

from envbuild.base.findings import Finding
from envbuild.diagnose.ranking import clues_in, rank, sightings_of
from envbuild.diagnose.scan import PatternMatch, scan
from envbuild.diagnose.versions import LoggedVersions, versions_in_log
from envbuild.matrix.log_rules import rule_book


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    stack: LoggedVersions
    own_error: PatternMatch | None  # The first exception, which matters if no finding is an error.
    harmless: dict[str, PatternMatch]  # By the reason.


def diagnose(log: IO[bytes]) -> list[Finding]:
    """The root cause first. No error among the findings means no known fault in the environment."""
    return examine(log).findings


def examine(log: IO[bytes]) -> Diagnosis:
    book = rule_book()
    seen = scan(log, book.patterns(), book.harmless_patterns())
    stack = versions_in_log(seen)
    mistakes = sightings_of(book.mistakes, seen)
    own_error = min(mistakes or sightings_of(book.exceptions, seen), default=None)
    gpu_works = mistakes or sightings_of(book.device_mix_ups, seen)
    wanted_a_gpu = sightings_of(book.gpu_exceptions, seen) and not gpu_works
    clues = [
        clue
        for clue in (*stack.misfits(), *clues_in(seen, book.rules))
        if not any(clue.is_symptom_after(mistake) for mistake in mistakes)
    ]
    findings = rank(clues, crashed=bool(own_error and not wanted_a_gpu))
    if findings and findings[0].severity == "error" and findings[0].cause in book.cured_by_an_image:
        findings[0] = replace(findings[0], fix=f"{findings[0].fix} {stack.way_out()}".rstrip())
    harmless = {one.says: lines[0] for one in book.harmless if (lines := sightings_of(one.lines, seen))}
    return Diagnosis(findings, stack, own_error, harmless)

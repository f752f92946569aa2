"""The table of what log lines mean. Its file explains the fields."""

from typing import Literal, NamedTuple

from msgspec import field

from envbuild.base.documents import Record
from envbuild.matrix import lazy_table


class Rule(Record, frozen=True, kw_only=True):
    cause: str
    role: Literal["fault", "symptom", "fallback", "hint"] = "fault"
    says: str
    fix: str | None = None
    lines: tuple[str, ...]
    other_causes: tuple[str, ...] = field(name="or", default=())
    follows: tuple[str, ...] = ()
    only_with: tuple[str, ...] = field(name="with", default=())
    unless: tuple[str, ...] = ()


class Harmless(Record, frozen=True):
    says: str
    lines: tuple[str, ...]


class RuleBook(Record, frozen=True):
    rules: tuple[Rule, ...]
    mistakes: tuple[str, ...]
    exceptions: tuple[str, ...]
    gpu_exceptions: tuple[str, ...]
    device_mix_ups: tuple[str, ...]
    cured_by_an_image: tuple[str, ...]
    harmless: tuple[Harmless, ...]
    facts: dict[str, tuple[str, ...]]

    def harmless_patterns(self) -> tuple[str, ...]:
        return tuple(pattern for one in self.harmless for pattern in one.lines)

    def patterns(self) -> tuple[str, ...]:
        """Every pattern, once."""
        groups = [
            *(rule.lines + rule.only_with + rule.unless for rule in self.rules),
            self.harmless_patterns(),
            *self.facts.values(),
            self.mistakes,
            self.exceptions,
            self.gpu_exceptions,
            self.device_mix_ups,
        ]
        return tuple(dict.fromkeys(pattern for group in groups for pattern in group))


class LineRule(NamedTuple):
    cause: str
    pattern: str
    unless: tuple[str, ...]  # The rule is void where one of these matches any line.


rule_book = lazy_table("log_rules.yaml", RuleBook)


def log_rules() -> list[LineRule]:
    """For readers with only Python's `re`: the first of these that matches any line gives the cause."""
    return [
        LineRule(rule.cause, f"(?i){pattern}", tuple(f"(?i){one}" for one in rule.unless))
        for role in ("fault", "fallback", "symptom")
        for rule in rule_book().rules
        if rule.role == role and not rule.only_with
        for pattern in rule.lines
    ]

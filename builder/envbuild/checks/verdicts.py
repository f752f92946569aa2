"""What one report of the probe proves about each GPU model in it, or about the CPU."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from envbuild.checks.probe_report import Check, GpuFound, ProbeReport
from envbuild.probe.report import CHECKS, REQUIRED_CHECKS


@dataclass(frozen=True)
class Verdict:
    gpu: GpuFound | None  # One card of the model. None for the CPU.
    passed: bool
    checks: tuple[Check, ...]
    causes: tuple[str, ...]


def verdicts(report: ProbeReport) -> Iterator[Verdict]:
    """A model gets none where the run proves nothing about it, either way."""
    if report.device == "cpu":
        yield _verdict(report, ())
        return
    models: dict[tuple[str, str], list[GpuFound]] = {}
    for gpu in report.gpus:
        models.setdefault((gpu.name, gpu.capability), []).append(gpu)
    for cards in models.values():
        verdict = _verdict(report, cards)
        own = [check for check in verdict.checks if check.gpu is not None]
        if not verdict.causes:
            # A project's checks do not start once any GPU has failed.
            is_proof = bool(own) and not any(map(_is_skipped_project_check, verdict.checks))
        else:
            # Older probes name no GPU in a finding, which may then be about another model.
            may_be_blameless = len(models) > 1 and not any(card.uuid for card in cards)
            is_proof = not (may_be_blameless and _all_passed(own))
        if is_proof:
            yield verdict


def _verdict(report: ProbeReport, cards: Sequence[GpuFound]) -> Verdict:
    indexes, uuids = {card.index for card in cards}, {card.uuid for card in cards}
    checks = tuple(check for check in report.checks if check.gpu is None or check.gpu in indexes)
    errors = [one for one in report.findings if one.severity == "error"]
    causes = dict.fromkeys(one.cause for one in errors if not one.gpus or uuids.intersection(one.gpus))
    return Verdict(cards[0] if cards else None, not causes and _all_passed(checks), checks, tuple(causes))


def _all_passed(checks: Sequence[Check]) -> bool:
    """Whether the checks that every framework runs passed, on every card."""
    statuses = {(check.name, check.status) for check in checks if check.name in REQUIRED_CHECKS}
    return statuses == {(name, "pass") for name in REQUIRED_CHECKS}


def _is_skipped_project_check(check: Check) -> bool:
    return check.name not in CHECKS and check.gpu is None and check.status == "not-run"

"""Runs the probe in a container, then the user's own checks."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import msgspec

from envbuild import probe
from envbuild.base.errors import Fault
from envbuild.base.findings import finding
from envbuild.base.terminal import say
from envbuild.check.config import probe_config
from envbuild.check.report import Check, ProbeReport, nothing_ran, parse_probe_report
from envbuild.evidence.attachments import Evidence, read_evidence
from envbuild.evidence.results import record_results
from envbuild.matrix import hosts
from envbuild.model import image_paths
from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci.store import Store
from envbuild.probe.report import EVIDENCE_LINES
from envbuild.runtime.base import Container, Mount, StartRefused
from envbuild.runtime.choose import RuntimeName
from envbuild.runtime.console import Console
from envbuild.workflows import containers
from envbuild.workflows.targets import LoadedTarget, prepare, project_named
from envbuild.workflows.workspace import as_caller, with_plain_sources

_MOUNTED_PROBE = "/envbuild-probe"
_MOUNTED_BRIEFING = "/envbuild-briefing.json"
_WITH_ITS_PYTHON = (
    'for python in python python3; do command -v $python >/dev/null && exec $python "$@"; done; '
    'echo "The image has no python on its PATH." >&2; exit 127'
)


@dataclass(frozen=True)
class ProbeOptions:
    """What the probe is asked to do."""

    cpu: bool = False
    soak_seconds: int = 0
    timeout: int | None = None

    @property
    def flags(self) -> tuple[str, ...]:
        return (
            "--json",
            *(["--cpu"] if self.cpu else []),
            *(["--soak", f"--soak-seconds={self.soak_seconds}"] if self.soak_seconds else []),
            *([f"--timeout={self.timeout}"] if self.timeout else []),
        )


@dataclass(frozen=True)
class Validation:
    report: ProbeReport
    digest: str | None = None  # Of the image's manifest, where it is known.
    evidence: Evidence = field(default_factory=Evidence)  # As it stood before this run.


def validate(target: str, trial: ProbeOptions, runtime: RuntimeName | None, gpus: str | None) -> Validation:
    project = project_named(target, runtime)
    try:
        chosen = () if trial.cpu else containers.chosen_gpus(gpus, hosts.detect_host())
        ready = prepare(target, project, runtime)
    except Fault as fault:
        return Validation(nothing_ran(finding(fault.cause, fault.message, fault.fix)))
    container = replace(containers.bare_container(ready, chosen), network="none")
    say(f"Checking {ready.name or target} on the {'CPU' if trial.cpu else 'GPU'}")
    environment = None
    try:
        environment = containers.environment_of(ready)
        report = _probe(ready, container, trial)
    except StartRefused as refusal:
        report = nothing_ran(*containers.faults_behind(refusal))
    about_image = report
    if report.device and environment and environment.checks:
        if project and project.folder and not environment.copy:
            report = _with_checks_in_folder(report, ready, container, project.folder, environment.checks)
        else:
            container = replace(container, folder=image_paths.WORKDIR)
            report = about_image = _with_own_checks(report, ready, container, environment.checks)
    if not ready.digest:
        return Validation(report)
    evidence = read_evidence(store := Store(), ready.digest)
    record_results(store, ready.digest, ready.name or "other", about_image)
    return Validation(report, ready.digest, evidence)


def report_from(stdout: str, log: bytes | bytearray, trial: ProbeOptions) -> ProbeReport:
    """A probe that died before it could report is explained by what it printed."""
    if stdout.rstrip().endswith("}"):
        return parse_probe_report(stdout)
    last_lines = log.decode(errors="replace").splitlines()[-EVIDENCE_LINES:]
    silence = finding("check-failed", "The check ended without a report.", evidence=last_lines)
    return nothing_ran(*containers.faults_in(log, cpu=trial.cpu), silence)


def _probe(ready: LoadedTarget, container: Container, trial: ProbeOptions) -> ProbeReport:
    console = Console()
    if ready.name:
        ready.runtime.run(replace(container, entry_point=IN_IMAGE.check, command=trial.flags), console)
    else:
        with NamedTemporaryFile(prefix="envbuild-briefing-") as file:
            (told := Path(file.name)).write_bytes(probe_config(None))
            told.chmod(0o644)  # For the image's own user.
            mounts = (
                Mount(Path(probe.__file__).parent, _MOUNTED_PROBE, True),
                Mount(told, _MOUNTED_BRIEFING, True),
            )
            command = (
                "-c",
                _WITH_ITS_PYTHON,
                "sh",
                _MOUNTED_PROBE,
                f"--briefing={_MOUNTED_BRIEFING}",
                *trial.flags,
            )
            ready.runtime.run(replace(container, entry_point="sh", command=command, mounts=mounts), console)
    return report_from(console.stdout.decode(errors="replace"), console.log, trial)


def _with_checks_in_folder(
    report: ProbeReport, ready: LoadedTarget, container: Container, folder: Path, commands: tuple[str, ...]
) -> ProbeReport:
    """For an image that holds none of the project's code. They still see nothing that `run` installed."""
    say("With no `copy:`, the checks run in the project's folder, and are no evidence about the image")
    with TemporaryDirectory(prefix="envbuild-checks-", ignore_cleanup_errors=True) as scratch:
        container = with_plain_sources(as_caller(container, ready, folder, Path(scratch)), Path(scratch))
        return _with_own_checks(report, ready, container, commands)


def _with_own_checks(
    report: ProbeReport, ready: LoadedTarget, container: Container, commands: tuple[str, ...]
) -> ProbeReport:
    """They run only where ours passed."""
    checks, findings = list(report.checks), []
    container = replace(container, entry_point=IN_IMAGE.entry_point)
    for command in commands:
        if not report.ok:
            checks.append(Check(command, "not-run"))
            continue
        say(f"Checking: {command}")
        console = Console()
        code = ready.runtime.run(replace(container, command=("sh", "-c", command)), console)
        checks.append(Check(command, "fail" if code else "pass"))
        if code:
            findings += containers.faults_in(console.log, cpu=not container.gpus)
            message = f"The project's check `{command}` exited with {code}."
            fix = (
                "Run it with `envbuild run` to see all of its output. The image must hold all that it needs."
            )
            findings.append(
                finding("check-failed", message, fix, evidence=console.last_lines(EVIDENCE_LINES))
            )
    return msgspec.structs.replace(
        report, ok=report.ok and not findings, checks=tuple(checks), findings=(*findings, *report.findings)
    )

"""`envbuild doctor`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from envbuild.base.findings import is_ok
from envbuild.cli.output import CommandResult, Fields, probe_table, show, table

if TYPE_CHECKING:
    from envbuild.check.report import ProbeReport


class DoctorResult(CommandResult):
    links: list[dict[str, str]]
    report: "ProbeReport | None"
    bug_report: str | None

    def fields(self) -> Fields:
        summary = {"bug_report": self.bug_report} if self.bug_report else {}
        return {"links": self.links, **(self.report.fields() if self.report else {}), **summary}

    def print_text(self) -> None:
        if self.bug_report:
            show(self.bug_report)
        else:
            super().print_text()


def doctor(
    python: Annotated[
        str | None,
        Option(
            metavar="PATH", help="Also check this Python: the program, or its virtualenv or conda folder."
        ),
    ] = None,
    framework: Annotated[
        str | None, Option(metavar="NAME", help="The one to run, where that Python has several.")
    ] = None,
    soak: Annotated[
        bool, Option("--soak", help="Look for a GPU that fails now and then, with many short CUDA processes.")
    ] = False,
    soak_seconds: Annotated[int, Option(min=1, metavar="S", help="How long the soak takes.")] = 60,
    engines: Annotated[bool, Option(help="Check the sandbox, Docker, Podman and Apptainer too.")] = True,
    bug_report: Annotated[
        bool, Option("--bug-report", help="Print a summary with no secrets, paths, or user or host names.")
    ] = False,
) -> DoctorResult:
    """Check this host, and a Python outside any container.

    It goes from the card up, and the first fault leads. It changes nothing outside envbuild's own folders.

    \b
    Examples:
      envbuild doctor
      envbuild doctor --python ~/venvs/speech --soak
    """
    from envbuild.doctor.checks import check_machine
    from envbuild.doctor.report import findings_of, summarise

    checks, report = check_machine(python, framework, soak_seconds if soak else 0, with_engines=engines)
    findings = findings_of(checks)
    text = table((one.status, one.name, one.detail) for one in checks)
    if report and (report.device or report.soak):
        text += f"\n\n{probe_table(report)}"
    elif not report and is_ok(findings):
        text += "\n\nNo fault in the host. To prove that training works, add --python PATH."
    links = [{"name": one.name, "status": one.status, "detail": one.detail} for one in checks]
    summary = summarise(text, findings) if bug_report else None
    return DoctorResult(links, report, summary, text=text, findings=findings)

"""`envbuild doctor`."""

import sys
from typing import Annotated

from typer import Option

from envbuild.base.errors import Fault
from envbuild.base.findings import is_ok
from envbuild.cli.options import Json
from envbuild.cli.output import finish, show
from envbuild.probe.text import table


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
    engines: Annotated[bool, Option(help="Check Docker, Podman and Apptainer too.")] = True,
    bug_report: Annotated[
        bool, Option("--bug-report", help="Print a summary with no secrets, paths, or user or host names.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check this host, and a Python outside any container.

    It goes from the card up, and the first broken link leads. Nothing is installed or changed.

    \b
    Examples:
      envbuild doctor
      envbuild doctor --python ~/venvs/speech --soak
    """
    from envbuild.cli.output import probe_table
    from envbuild.doctor.checks import check_machine
    from envbuild.doctor.report import findings_of, summary

    done = check_machine(python, framework, soak_seconds if soak else 0, with_engines=engines)
    links, report = done.checks, done.report
    findings = findings_of(links)
    text = table((link.status, link.name, link.detail) for link in links)
    if report and (report.device or report.soak):
        text += f"\n\n{probe_table(report)}"
    elif not report and is_ok(findings):
        text += "\n\nNo fault in the host. To prove that training works, add --python PATH."
    if bug_report and not as_json:
        show(summary(text, findings))
        sys.exit(0 if is_ok(findings) else Fault.exit_code)
    finish(
        as_json,
        findings,
        text,
        links=[{"name": link.name, "status": link.status, "detail": link.detail} for link in links],
        **(report.fields() if report else {}),
        **({"bug_report": summary(text, findings)} if bug_report else {}),
    )

"""`envbuild diagnose`."""

from typing import Annotated

from typer import Argument

from envbuild.base.findings import is_ok
from envbuild.cli.output import CommandResult, Fields


class DiagnoseResult(CommandResult):
    stack: str
    own_error: str | None
    harmless: list[Fields]


def diagnose(
    file: Annotated[str, Argument(metavar="FILE", help="The log, which may be gzipped, or - for stdin.")],
) -> DiagnoseResult:
    """Name the cause of a failure from its log.

    Reads logs of TensorFlow, PyTorch, JAX, Kaldi, eesen, NCCL, Docker, pip and the kernel. Give it the
    whole log: the cause often comes long before the traceback.

    \b
    Examples:
      envbuild diagnose train.log
      sudo dmesg | envbuild diagnose -
    """
    from envbuild.diagnose import examine_file

    found = examine_file(file)
    own_error = str(found.own_error) if found.own_error else None
    lines = ["No environment fault found."] if is_ok(found.findings) else []
    if own_error:
        lines += ["The first error looks like the program's own:", f"    | {own_error}"]
    if found.versions.host.is_known or found.versions.version:
        lines.append(f"The log shows {found.versions}.")
    lines += (f"Line {line.line_number} is harmless. {reason}" for reason, line in found.harmless.items())
    harmless: list[Fields] = [{"line": str(line), "reason": why} for why, line in found.harmless.items()]
    text = "\n".join(lines)
    return DiagnoseResult(str(found.versions), own_error, harmless, text=text, findings=found.findings)

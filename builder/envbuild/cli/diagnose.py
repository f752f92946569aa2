"""`envbuild diagnose`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from envbuild.base.findings import is_ok
from envbuild.cli.output import CommandResult, Fields

if TYPE_CHECKING:
    from envbuild.diagnose import Diagnosis


class DiagnoseResult(CommandResult):
    diagnosis: "Diagnosis"

    def fields(self) -> Fields:
        found = self.diagnosis
        return {
            "stack": str(found.versions),
            "own_error": found.own_error and str(found.own_error),
            "harmless": [{"line": str(line), "reason": reason} for reason, line in found.harmless.items()],
        }

    def text(self) -> str:
        found = self.diagnosis
        lines = ["No environment fault found."] if is_ok(self.findings) else []
        if found.own_error:
            lines += ["The first error looks like the program's own:", f"    | {found.own_error}"]
        if found.versions.host.is_known or found.versions.version:
            lines.append(f"The log shows {found.versions}.")
        lines += (f"Line {line.line_number} is harmless. {reason}" for reason, line in found.harmless.items())
        return "\n".join(lines)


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
    return DiagnoseResult(found, findings=found.findings)

"""`envbuild diagnose`."""

import gzip
import io
import sys
import zlib
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING, Annotated, cast

from typer import Argument

from envbuild.base.errors import BadInput
from envbuild.base.findings import is_ok
from envbuild.base.terminal import without_credentials
from envbuild.cli.options import Json
from envbuild.cli.output import finish

if TYPE_CHECKING:
    from envbuild.diagnose import Diagnosis


def diagnose(
    file: Annotated[str, Argument(metavar="FILE", help="The log, which may be gzipped, or - for stdin.")],
    as_json: Json = False,
) -> None:
    """Name the cause of a failure from its log.

    Reads logs of TensorFlow, PyTorch, JAX, Kaldi, eesen, NCCL, Docker, pip and the kernel. Give it the
    whole log: the cause often comes long before the traceback.

    \b
    Examples:
      envbuild diagnose train.log
      sudo dmesg | envbuild diagnose -
    """
    found = _examine(file)
    own_error = found.own_error if is_ok(found.findings) else None
    finish(
        as_json,
        found.findings,
        _text(found),
        stack=str(found.stack),
        own_error=own_error and without_credentials(str(own_error)),
        harmless=[
            {"line": without_credentials(str(line)), "reason": reason}
            for reason, line in found.harmless.items()
        ],
    )


def _examine(file: str) -> "Diagnosis":
    from envbuild.diagnose import examine

    name = "The input" if file == "-" else file
    try:
        with ExitStack() as stack:
            raw = stack.enter_context(open(sys.stdin.fileno() if file == "-" else file, "rb"))
            log = cast("IO[bytes]", stack.enter_context(gzip.open(raw))) if file.endswith(".gz") else raw
            if not cast(io.BufferedReader, log).peek(1):
                raise BadInput(f"{name} is empty.", "Most errors go to stderr: keep it with `2>&1`.")
            return examine(log)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise BadInput(f"Cannot read {file}: {reason}.", "Name a log file, or - for stdin.") from None


def _text(found: "Diagnosis") -> str:
    lines = []
    if is_ok(found.findings):
        lines.append("No environment fault found.")
        if found.own_error:
            lines += ["The first error looks like the program's own:", f"    | {found.own_error}"]
    if found.stack.host.is_known or found.stack.version:
        lines.append(f"The log shows {found.stack}.")
    lines += (f"Line {line.line_number} is harmless. {reason}" for reason, line in found.harmless.items())
    return "\n".join(lines)

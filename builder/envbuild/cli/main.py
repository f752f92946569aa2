"""The `envbuild` command. Every error is caught here, once."""

import errno
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from envbuild import __version__
from envbuild.base.errors import BadInput, CannotDo, EnvbuildError
from envbuild.base.findings import finding
from envbuild.base.terminal import say
from envbuild.cli import (
    audit,
    build,
    diagnose,
    doctor,
    environments,
    init,
    memory,
    publish,
    report,
    run,
    validate,
)
from envbuild.cli.output import achieved, describe, print_json, show

# In the order of --help.
COMMANDS: dict[str, Callable[..., None]] = {
    "list": environments.list_environments,
    "show": environments.show,
    "resolve": environments.resolve,
    "init": init.init,
    "lock": build.lock,
    "render": build.render,
    "build": build.build,
    "audit": audit.audit,
    "validate": validate.validate,
    "run": run.run,
    "push": publish.push,
    "pull": publish.pull,
    "doctor": doctor.doctor,
    "diagnose": diagnose.diagnose,
    "memory": memory.memory,
    "report": report.report,
    "prune": build.prune,
}

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 110},
)
for name, command in COMMANDS.items():
    app.command(name)(command)


def _print_version(asked: bool) -> None:
    if asked:
        show(f"envbuild {__version__}")
        raise typer.Exit


@app.callback()
def envbuild(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """GPU training environments that are proved to work.

    Exit codes: 0 fine, 1 a fault was found, 2 bad input, 3 the work could not be done.
    Set ENVBUILD_TRACEBACK=1 to see tracebacks.
    """


def main() -> NoReturn:
    # So that `finally` blocks stop containers and cancel jobs, as they do on Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(app(standalone_mode=False, prog_name="envbuild"))
    except SystemExit as ending:
        if ending.code in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            sys.stdout.flush()
            os._exit(int(ending.code or 0))  # Python would wait for threads that are stuck in a transfer.
        raise
    except Exception as error:
        if os.environ.get("ENVBUILD_TRACEBACK"):
            raise
        _fail(_explained(error))


def _explained(error: Exception) -> EnvbuildError:
    if isinstance(error, EnvbuildError):
        return error
    if isinstance(error, typer.Abort):
        sys.exit(130)
    if isinstance(error, BrokenPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    if usage_message := getattr(error, "format_message", None):
        if len(sys.argv) == 1:
            say(usage_message())
            sys.exit(BadInput.exit_code)
        if sys.argv[1] == "run" and "--" not in sys.argv:
            return BadInput(usage_message(), "Put -- before your own command. See `envbuild run --help`.")
        return BadInput(usage_message(), "See --help.")
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return CannotDo("The disk is full.", cause="disk-full")
        return CannotDo(f"{error}.")
    return CannotDo(
        f"Internal error: {error!r}.", "Run it again with ENVBUILD_TRACEBACK=1 and report the output."
    )


def _fail(error: EnvbuildError) -> NoReturn:
    found = finding(error.cause, error.message, error.fix)
    own_arguments = sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv
    if "--json" in own_arguments:
        print_json([found], **_empty_result("".join(sys.argv[1:2])) | achieved)
    else:
        say(describe(found))
    sys.exit(error.exit_code)


def _empty_result(command: str) -> dict[str, object]:
    """The keys that a script can count on in a command's JSON, whether or not it succeeded."""
    match command:
        case "list":
            return {"environments": []}
        case "show" | "resolve" | "init":
            return {"environment": None}
        case "build" | "push" | "pull":
            return {"images": []}
        case "validate":
            from envbuild.check.report import nothing_ran

            return nothing_ran().fields()
    return {}

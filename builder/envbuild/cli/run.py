"""`envbuild run`."""

from typing import Annotated

from typer import Argument, Option

from envbuild.base.errors import BadInput
from envbuild.base.terminal import say
from envbuild.cli.options import Cpu, Gpus, Locked, RuntimeChoice, Target
from envbuild.cli.output import CommandResult, describe


class RunResult(CommandResult):
    """The output is the user's command's, so this has no JSON and prints only to stderr."""

    def print_text(self) -> None:
        for found in self.findings:
            say(f"\nenvbuild: {describe(found)}")


def run(
    target: Target,
    command: Annotated[
        list[str] | None,
        Argument(metavar="[-- CMD...]", help="The default is the project's command, or bash."),
    ] = None,
    cpu: Cpu = False,
    gpus: Gpus = None,
    volumes: Annotated[
        list[str] | None,
        Option("--volume", "-v", metavar="SOURCE[:TARGET][:ro]", help="Mount one more path."),
    ] = None,
    variables: Annotated[
        list[str] | None,
        Option("--env", "-e", metavar="NAME[=VALUE]", help="Set a variable, or pass yours on."),
    ] = None,
    ports: Annotated[
        list[str] | None,
        Option(
            "--publish",
            "-p",
            metavar="[ADDRESS:]PORT[:INSIDE]",
            help="Publish a port, on 127.0.0.1 by default.",
        ),
    ] = None,
    network: Annotated[
        str | None, Option(metavar="NAME", help="none, host, or one of the runtime's.")
    ] = None,
    runtime: RuntimeChoice = None,
    ignore_fit: Annotated[
        bool,
        Option("--ignore-fit", help="Run even if the GPU or driver is said not to fit."),
    ] = False,
    locked: Locked = False,
    _json: Annotated[bool, Option("--json", help="If envbuild refuses to run it, say why as JSON.")] = False,
) -> RunResult:
    """Run a command with the GPUs, as you, in your folder.

    It builds first if needed, and what the command writes is kept. The exit code is the command's own.
    Without --cpu, a host with no GPU that fits is refused.

    Example: envbuild run . -v /data:ro -- python train.py
    """
    from envbuild.runtime.options import parse_mount, parse_port, parse_variables
    from envbuild.workflows import run as workflow

    if cpu and gpus is not None:
        raise BadInput("--cpu and --gpus exclude each other.")
    request = workflow.RunOptions(
        command=tuple(command or ()),
        cpu=cpu,
        gpus=gpus,
        mounts=tuple(map(parse_mount, volumes or ())),
        variables=parse_variables(variables or ()),
        ports=tuple(map(parse_port, ports or ())),
        network=network,
        ignore_fit=ignore_fit,
    )
    code, findings = workflow.run(target, request, runtime)
    return RunResult(findings=findings, exit_code=code)

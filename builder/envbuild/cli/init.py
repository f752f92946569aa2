"""envbuild init."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from envbuild.cli import options
from envbuild.cli.output import finish


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The project's folder.")] = Path(),
    gpu: options.Gpu = None,
    driver: options.Driver = None,
    force: Annotated[
        bool, Option("--force", help="Write envbuild.yaml anew, keeping your additions and a backup.")
    ] = False,
    loosen: Annotated[bool, Option("--loosen", help="Move the project's pins where they conflict.")] = False,
    offline: Annotated[bool, Option("--offline", help="Do not check the choices against the index.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the file and write nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    """Write DIR/envbuild.yaml from a project's own manifests and code.

    It chooses for the GPU and driver that you name, or else for this machine's, and runs none of the
    project's code.

    Example: envbuild init ~/tacotron --gpu "RTX 4090"
    """
    from envbuild.base.terminal import say
    from envbuild.cli.environments import environment_json
    from envbuild.init.command import init_project
    from envbuild.matrix.hosts import choose_host

    host = choose_host(gpu, driver)
    done = init_project(folder, host, force=force, loosen=loosen, offline=offline, write=not dry_run)
    if not dry_run:
        say(f"Wrote {done.path}")
    finish(as_json, done.findings, done.text.rstrip(), environment=environment_json(done.environment))

"""`envbuild install`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from envbuild.base.findings import is_ok
from envbuild.cli.options import Env, Locked
from envbuild.cli.output import CommandResult, Fields


class InstallResult(CommandResult):
    name: str
    prefix: str
    python: str

    @staticmethod
    def fields_on_failure() -> Fields:
        return dict.fromkeys(("name", "prefix", "python"))


def install(
    env: Env,
    prefix: Annotated[
        Path, Option("--prefix", metavar="DIR", help="A new or empty folder, or one to bring up to date.")
    ],
    locked: Locked = False,
) -> InstallResult:
    """Install into a plain folder, to use like a virtualenv. It needs no container and no root.

    Example: envbuild install tf1.15-cu10.0 --prefix ~/tf1 && ~/tf1/bin/envbuild-check
    """
    from envbuild.manifest.project import load_project
    from envbuild.workflows.install import install_project

    project = load_project(env)
    layout, findings = install_project(project, prefix)
    name, programs = project.environment.name, shlex.quote(f"{layout.prefix}/bin")
    text = (
        f"Installed {name} in {layout.prefix}\n"
        f"  Check it:  {programs}/envbuild-check\n"
        f"  Use it:    {programs}/python, or . {programs}/activate"
        if is_ok(findings)
        else f"{name} is in {layout.prefix}, but fails its audit."
    )
    return InstallResult(name, str(layout.prefix), layout.python, text=text, findings=findings)

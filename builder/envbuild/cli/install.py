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

    def text(self) -> str:
        if not is_ok(self.findings):
            return f"{self.name} is in {self.prefix}, but fails its audit."
        programs = shlex.quote(f"{self.prefix}/bin")
        return (
            f"Installed {self.name} in {self.prefix}\n"
            f"  Check it:  {programs}/envbuild-check\n"
            f"  Use it:    {programs}/python, or . {programs}/activate"
        )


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
    return InstallResult(project.environment.name, str(layout.prefix), layout.python, findings=findings)

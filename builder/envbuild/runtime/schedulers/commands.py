"""Runs a scheduler's own client."""

import subprocess
from pathlib import Path

from envbuild.errors import CannotDo
from envbuild.runtime.programs import require_program


def ask(
    *command: str, variables: dict[str, str] | None = None, folder: Path | None = None, aloud: bool = False
) -> str:
    """Its stdout. It keeps our stdin, and if `aloud` our stderr, since a login may have questions."""
    require_program(command[0])
    errors = None if aloud else subprocess.PIPE
    done = subprocess.run(
        command, env=variables, cwd=folder, stdout=subprocess.PIPE, stderr=errors, text=True, errors="replace"
    )
    if done.returncode:
        words = " ".join((done.stderr or "see above").strip().splitlines()[-3:]).rstrip(".")
        raise CannotDo(f"{command[0]} failed: {words}.")
    return done.stdout

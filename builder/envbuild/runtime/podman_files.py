"""The files of a Podman container, for `rescue`."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from envbuild.base.errors import CannotDo
from envbuild.runtime.programs import run_program
from envbuild.runtime.rescue import Remains, remains_of

PROGRAM = "podman"


def inspect(name: str) -> Remains | None:
    try:
        return remains_of(json.loads(run_program(PROGRAM, "container", "inspect", name))[0])
    except CannotDo as error:
        if "no such" in error.message:
            return None
        raise


def stop(name: str) -> None:
    run_program(PROGRAM, "stop", "--time=0", name)


def changes(name: str) -> dict[str, str]:
    kinds = json.loads(run_program(PROGRAM, "diff", "--format=json", name))
    return {path: kind for kind, paths in kinds.items() for path in paths or ()}


@contextmanager
def archive(name: str, path: str) -> Iterator[IO[bytes]]:
    command = [PROGRAM, "cp", f"{name}:{path}", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as copying:
        assert copying.stdout and copying.stderr
        yield copying.stdout
        copying.stdout.close()
        words = copying.stderr.read().decode(errors="replace").strip()
    if copying.returncode > 0 and not re.search("(broken|closed) pipe", words):
        raise CannotDo(f"Podman could not copy {path}: {words}")


def remove(name: str) -> None:
    run_program(PROGRAM, "rm", "--force", "--ignore", "--volumes", "--time=0", name)

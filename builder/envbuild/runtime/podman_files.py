"""Podman's side of `rescue` and `steps`: reading, changing and removing a container."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import IO

from envbuild.base.errors import CannotDo
from envbuild.runtime.programs import read_output, relay
from envbuild.runtime.rescue import ContainerState, state_from

PROGRAM = "podman"


def inspect(name: str) -> ContainerState | None:
    try:
        return state_from(json.loads(read_output(PROGRAM, "container", "inspect", name))[0])
    except CannotDo as error:
        if "no such" in error.message:
            return None
        raise


def stop(name: str) -> None:
    read_output(PROGRAM, "stop", "--time=0", name)


def changes(name: str) -> dict[str, str]:
    kinds = json.loads(read_output(PROGRAM, "diff", "--format=json", name))
    return {path: kind for kind, paths in kinds.items() for path in paths or ()}


def archive(name: str, path: str) -> AbstractContextManager[IO[bytes]]:
    return stream_from(f"copy {path}", "cp", f"{name}:{path}", "-")


@contextmanager
def stream_from(doing: str, *arguments: str) -> Iterator[IO[bytes]]:
    """Podman's stdout, which need not be read to its end. `doing` completes "Podman could not ..."."""
    with subprocess.Popen([PROGRAM, *arguments], stdout=PIPE, stderr=PIPE) as podman:
        assert podman.stdout and podman.stderr
        yield podman.stdout
        podman.stdout.close()
        words = podman.stderr.read().decode(errors="replace").strip()
    if podman.returncode > 0 and not re.search("(broken|closed) pipe", words):
        raise CannotDo(f"Podman could not {doing}: {words}")


def remove(name: str) -> None:
    read_output(PROGRAM, "rm", "--force", "--ignore", "--volumes", "--time=0", name)


@contextmanager
def start_idle(image_id: str) -> Iterator[str]:
    name = f"envbuild-step-{os.urandom(6).hex()}"
    options = f"--name={name}", "--rm", "--interactive", "--pull=never", "--log-driver=none", "--user=0"
    # It ends when its input does, so also when envbuild is killed.
    command = PROGRAM, "run", *options, "--entrypoint=/bin/sh", image_id, "-c", "echo; read -r _"
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as podman:
        assert podman.stdout and podman.stderr
        try:
            if not podman.stdout.readline():
                words = podman.stderr.read().decode(errors="replace").strip()
                raise CannotDo(f"Podman could not run a build step: {words}")
            yield name
        finally:
            with suppress(CannotDo):
                remove(name)


def put(name: str, tar: IO[bytes]) -> None:
    command = PROGRAM, "cp", "-", f"{name}:/"
    if (done := subprocess.run(command, input=tar.read(), capture_output=True)).returncode:
        raise CannotDo(f"Podman could not copy into the container: {done.stderr.decode(errors='replace')}")


def execute(
    name: str, command: Iterable[str], stdout: Callable[[bytes], object], stderr: Callable[[bytes], object]
) -> int:
    def write(stream: int, data: bytes) -> bool:
        (stdout if stream == 1 else stderr)(data)
        return True

    with subprocess.Popen(
        [PROGRAM, "exec", name, *command], stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    ) as podman:
        assert podman.stdout and podman.stderr
        try:
            relay({podman.stdout: 1, podman.stderr: 2}, write)
        except BaseException:
            podman.kill()
            raise
    return podman.returncode

"""Builds a rendered Dockerfile with the engine's own builder."""

import io
import os
import posixpath
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

from docker.errors import DockerException

from envbuild.base.errors import BadInput
from envbuild.base.http import proxy_variables
from envbuild.base.terminal import progress, say
from envbuild.fetch.mirrors import write_step_settings
from envbuild.image.steps import Step
from envbuild.model.environment import Environment
from envbuild.packages.entries import Entry, chunks_of, file, reading, tar_entries
from envbuild.runtime.docker import archive
from envbuild.runtime.docker.archive import END, member
from envbuild.runtime.docker.engine import client, engine_errors, failure, outside_network


def build_context(context: Path, tag: str, *, fresh: bool) -> None:
    recent: deque[str] = deque(maxlen=20)
    with engine_errors("build the image"):
        events = client().api.build(
            fileobj=_as_tar(context),  # type: ignore[arg-type]
            custom_context=True,
            tag=tag,
            rm=True,
            forcerm=True,
            nocache=fresh,
            decode=True,
            network_mode=outside_network(),
            buildargs=proxy_variables(),  # Docker keeps these out of the image's history.
        )
        for event in events:
            if "error" in event:
                raise failure("build the image", "\n".join([*recent, event["error"]]))
            for line in event.get("stream", "").strip().splitlines():
                recent.append(line)
                if line.startswith("Step "):
                    say(line[:110])


def _as_tar(context: Path) -> Iterator[bytes]:
    """The SDK would first copy the whole context into a temporary file."""
    paths = sorted(path for path in context.rglob("*") if path.is_file())
    with progress("Sending the context", sum(path.stat().st_size for path in paths)) as advance:
        for path in paths:
            with path.open("rb") as file:
                size = path.stat().st_size
                for chunk in archive.member(str(path.relative_to(context)), size, chunks_of(file, size)):
                    yield chunk
                    advance(len(chunk))
    yield archive.END


_FOLDER = "/tmp/envbuild-step"
_PATHS = f"{_FOLDER}/paths"
_MODIFIED, _DELETED = 0, 2
_NOT_KEPT = ("/tmp/", "/var/tmp/", "/root/.cache/pip/", "/dev/", "/proc/", "/sys/", "/run/", "/.dockerenv/")


def step_changes(
    image_id: str, environment: Environment, step: Step, source: Path | None, scratch: Path
) -> Iterator[Entry]:
    """`source` is a layer to unpack first. `scratch` is an empty folder that only this user can read."""
    say(f"Running {step.title} in a container")
    write_step_settings(environment, step.command, scratch, _FOLDER)
    with engine_errors(f"run {step.title}"):
        container = client().containers.create(
            image_id,
            entrypoint=["/bin/sh", "-c", "read -r _"],
            stdin_open=True,
            auto_remove=True,
            user="0",
            network_mode=outside_network(),
            use_config_proxy=True,
        )
        # It ends when its input does, so also when envbuild is killed.
        lifeline = container.attach_socket(params={"stdin": 1, "stream": 1})
        try:
            container.start()
            _put(container, {path.name: path.read_bytes() for path in scratch.iterdir()})
            if source:
                with source.open("rb") as archive:
                    container.put_archive("/", archive)
            _run(container.id, step)
            _drop_stale_bytecode(container)
            yield from _changes(container, scratch)
        finally:
            with suppress(DockerException):
                container.remove(force=True)
            lifeline.close()


def _run(container_id: str | None, step: Step) -> None:
    api = client().api
    command = ["/bin/sh", "-c", f'. {_FOLDER}/settings && exec /bin/sh -ec "$0"', step.command]
    execution = api.exec_create(container_id, command)["Id"]
    recent: deque[bytes] = deque(api.exec_start(execution, stream=True), maxlen=200)
    if code := api.exec_inspect(execution)["ExitCode"]:
        lines = b"".join(recent).decode(errors="replace").splitlines()[-30:]
        message = "\n".join([f"In the image, {step.title} failed with exit code {code}:", *lines])
        raise BadInput(message, "Correct it in envbuild.yaml. The steps before it are kept.")


def _drop_stale_bytecode(container: Any) -> None:
    """In a layer every file has the same time, so bytecode would outlive an edit that keeps the size."""
    modified = (Path(one["Path"]) for one in container.diff() or () if one["Kind"] == _MODIFIED)
    stems = [path.parent / "__pycache__" / path.stem for path in modified if path.suffix == ".py"]
    remove = 'for stem; do rm -f "$stem".*.pyc; done'
    _with_paths(container, ["xargs", "-0a", _PATHS, "sh", "-c", remove, "sh"], map(str, stems), io.BytesIO())


def _put(container: Any, files: dict[str, bytes]) -> None:
    members = (member(f"{_FOLDER[1:]}/{name}", len(data), [data]) for name, data in files.items())
    container.put_archive("/", b"".join(chain(*members, [END])))


def _with_paths(container: Any, command: list[str], paths: Iterable[str], stdout: IO[bytes]) -> None:
    _put(container, {"paths": b"".join(os.fsencode(path) + b"\0" for path in paths)})
    api, stderr = client().api, b""
    execution = api.exec_create(container.id, command)["Id"]
    for out, err in api.exec_start(execution, stream=True, demux=True):
        stdout.write(out or b"")
        stderr += err or b""
    if api.exec_inspect(execution)["ExitCode"]:
        raise failure("collect what the step changed", stderr.decode(errors="replace"))


def _changes(container: Any, scratch: Path) -> Iterator[Entry]:
    changes = {
        one["Path"]: one["Kind"]
        for one in container.diff() or ()
        if not f"{one['Path']}/".startswith(_NOT_KEPT)
    }
    present = sorted(path[1:] for path, kind in changes.items() if kind != _DELETED)
    with (scratch / "changes.tar").open("w+b") as stream, reading("made by a build step"):
        _with_paths(container, f"tar -C / --no-recursion --null -T {_PATHS} -cf -".split(), present, stream)
        stream.seek(0)
        yield from tar_entries(stream, "")
    for path in sorted(path for path, kind in changes.items() if kind == _DELETED):
        yield file(posixpath.join(posixpath.dirname(path), f".wh.{posixpath.basename(path)}"), b"")

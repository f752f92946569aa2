"""Runs a build step in a container of Docker's or Podman's, and reads back the files that it changed."""

import io
import os
import posixpath
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import PurePosixPath
from typing import IO, Protocol

from envbuild.base.errors import CannotDo
from envbuild.packages.entries import Entry, file, reading, tar_entries
from envbuild.runtime.base import STEP_SCRATCH, STEP_SETTINGS, StepContainer, StepFailed
from envbuild.runtime.rescue import ContainerFiles

_PATHS = f"{STEP_SETTINGS}/paths"
_Sink = Callable[[bytes], object]


class StepContainers(ContainerFiles, Protocol):
    def start_idle(self, image_id: str) -> AbstractContextManager[str]:
        """The name of a container that waits as root. It ends with the block, or if envbuild is killed."""

    def put(self, name: str, tar: IO[bytes]) -> None:
        """Unpacks a plain or gzipped archive at the container's root."""

    def execute(self, name: str, command: Iterable[str], stdout: _Sink, stderr: _Sink) -> int: ...


def run_step(engine: StepContainers, step: StepContainer, output: _Sink) -> Iterator[Entry]:
    with engine.start_idle(step.image.id) as name:
        _put_files(engine, name, {path.name: path.read_bytes() for path in step.settings.iterdir()})
        if step.source:
            with step.source.open("rb") as layer:
                engine.put(name, layer)
        if code := engine.execute(name, step.command, output, output):
            raise StepFailed(code)
        _drop_stale_bytecode(engine, name, output)
        changes = {
            path: kind
            for path, kind in engine.changes(name).items()
            if not f"{path}/".startswith(STEP_SCRATCH)
        }
        present = sorted(path[1:] for path, kind in changes.items() if kind != "deleted")
        with (step.scratch / "changes.tar").open("w+b") as stream, reading("made by a build step"):
            pack = f"tar -C / --no-recursion --null -T {_PATHS} -cf -".split()
            _run_on_paths(engine, name, pack, present, stream.write)
            stream.seek(0)
            yield from tar_entries(stream, "")
    for path in sorted(path for path, kind in changes.items() if kind == "deleted"):
        yield file(posixpath.join(posixpath.dirname(path), f".wh.{posixpath.basename(path)}"), b"")


def _drop_stale_bytecode(engine: StepContainers, name: str, output: _Sink) -> None:
    changed = (PurePosixPath(path) for path, kind in engine.changes(name).items() if kind == "changed")
    stems = [str(path.parent / "__pycache__" / path.stem) for path in changed if path.suffix == ".py"]
    remove = 'for stem; do rm -f "$stem".*.pyc; done'
    _run_on_paths(engine, name, ["xargs", "-0a", _PATHS, "sh", "-c", remove, "sh"], stems, output)


def _put_files(engine: StepContainers, name: str, files: dict[str, bytes]) -> None:
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        for file_name, data in files.items():
            header = tarfile.TarInfo(f"{STEP_SETTINGS[1:]}/{file_name}")
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    engine.put(name, io.BytesIO(tar.getvalue()))


def _run_on_paths(
    engine: StepContainers, name: str, command: list[str], paths: list[str], stdout: _Sink
) -> None:
    """The paths go in a file, since there may be too many for a command line."""
    _put_files(engine, name, {"paths": b"".join(os.fsencode(path) + b"\0" for path in paths)})
    if engine.execute(name, command, stdout, (stderr := bytearray()).extend):
        raise CannotDo(f"Could not collect what the step changed: {stderr.decode(errors='replace').strip()}")

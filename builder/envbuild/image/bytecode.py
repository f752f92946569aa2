"""Adds bytecode to a layer, compiled by the image's own Python. Without it, every container would compile."""

import os
import re
import subprocess
import tarfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from pathlib import Path
from tempfile import TemporaryFile

from envbuild.base.errors import CannotDo
from envbuild.packages.entries import MTIME, Entry, file

_COMPILER = Path(__file__).parent / "guest/compile_sources.py"
# What marshal writes depends on what the process compiled before. So each batch gets a new process,
# and batches are cut by size alone.
_BATCH_BYTES = 2 << 20
_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "LC_ALL": "C",
    # Otherwise malloc hands each file's syntax tree back to the kernel, which costs a tenth of the time.
    "MALLOC_TOP_PAD_": str(64 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}
_LARGEST_SOURCE = 32 << 20
# Packages' own test suites are a third of their source, and training imports none of it.
_TEST_SUITE = re.compile("/tests/|/torch/testing/_internal/")


def with_bytecode(
    entries: Iterable[Entry], interpreter: Callable[[], Path], python: str, compilers: Executor
) -> Iterator[Entry]:
    tag = f"cpython-{python.replace('.', '')}"
    batches = []
    batch: dict[str, bytes] = {}
    size = 0
    for entry in entries:
        if _is_importable(entry):
            batch[entry.path] = entry.read()
            size += entry.size
        if size >= _BATCH_BYTES:
            batches.append(compilers.submit(_compile, interpreter, batch, tag))
            batch, size = {}, 0
        yield entry
    if batch:
        batches.append(compilers.submit(_compile, interpreter, batch, tag))
    while batches:
        yield from batches.pop(0).result()


def _is_importable(entry: Entry) -> bool:
    is_source = entry.kind == tarfile.REGTYPE and entry.path.endswith(".py") and entry.size < _LARGEST_SOURCE
    return is_source and "/site-packages/" in entry.path and not _TEST_SUITE.search(entry.path)


def _compile(interpreter: Callable[[], Path], sources: dict[str, bytes], tag: str) -> list[Entry]:
    # Files, as `subprocess` would feed a pipe 4 kB at a time.
    with TemporaryFile() as request, TemporaryFile() as answer:
        for path, source in sources.items():
            name = os.fsencode(path)
            request.write(b"%d %d\n%s%s" % (len(name), len(source), name, source))
        request.seek(0)
        done = subprocess.run(
            [interpreter(), "-sSB", "-c", _COMPILER.read_text(), str(MTIME)],
            stdin=request,
            stdout=answer,
            stderr=subprocess.PIPE,
            cwd="/",
            env=_VARIABLES,
            check=False,
        )
        if done.returncode:
            raise CannotDo(f"The image's Python failed to compile bytecode: {done.stderr.decode()[-500:]}")
        answer.seek(0)
        codes = {path: answer.read(int(answer.readline())) for path in sources}
    return [file(_cached_at(path, tag), code) for path, code in codes.items() if code]


def _cached_at(source: str, tag: str) -> str:
    parent, _, name = source.rpartition("/")
    return f"{parent}/__pycache__/{name.removesuffix('.py')}.{tag}.pyc"

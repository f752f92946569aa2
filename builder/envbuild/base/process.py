"""Runs other programs, logs what they print, and saves the whole log of a step that failed.

Everything goes to the `envbuild.process` logger at level DEBUG, without credentials. `--verbose` shows it.
"""

import logging
import os
import re
import selectors
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from envbuild.base.errors import CannotDo
from envbuild.base.files import delete, find_named, is_older
from envbuild.base.paths import cache_home
from envbuild.base.terminal import printable, reportable

Command = Sequence[str | Path]

LOG_DAYS = 7  # A plain `prune` deletes the logs that are older.
_FIRST_LINES, _LAST_LINES = 8, 30

_logger = logging.getLogger("envbuild.process")


def run_program(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str | None = None,
    timeout: float | None = None,
    merge_stderr: bool = False,
    log_stdout: bool = True,
    errors: str = "replace",
    umask: int = -1,
    pass_fds: Sequence[int] = (),
) -> subprocess.CompletedProcess[str]:
    """Like `subprocess.run` with the output captured as text. The program never reads the terminal.

    Turn `log_stdout` off where it is data or a secret. `stdin` and `env` are never logged.
    """
    log_command(command)
    with ExitStack() as stack:
        source = subprocess.DEVNULL
        if stdin is not None:
            # A file, so that a program that prints before it reads cannot block on us.
            source = stack.enter_context(tempfile.TemporaryFile()).fileno()
            os.pwrite(source, stdin.encode(), 0)
        stderr = subprocess.STDOUT if merge_stderr else subprocess.PIPE
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=stderr,
            umask=umask,
            pass_fds=pass_fds,
        )
        stack.enter_context(process)
        stack.callback(process.kill)  # Does nothing once it has ended.
        out, err = (data.decode(errors=errors) for data in _read_to_end(process, timeout, log_stdout))
    if process.returncode:
        log_output(f"{os.path.basename(command[0])} exited with {process.returncode}")
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def log_command(command: Command) -> None:
    """For a program that cannot go through `run_program`, such as one that takes over the terminal."""
    log_output("$ " + shlex.join(map(str, command)))


def log_output(text: str) -> None:
    """For whole lines of output that come some other way, such as from Docker's API."""
    if _logger.isEnabledFor(logging.DEBUG):
        for line in text.splitlines():
            _logger.debug("%s", printable(line))


def report_failure(step: str, output: str, excerpt: str | None = None) -> str:
    """Saves the output of a failed step. Returns, for the error, an excerpt of it and the file's name."""
    excerpt = excerpt_of(output) if excerpt is None else excerpt
    try:
        return f"{excerpt}\nThe whole log is in {save_log(step, output)}".lstrip("\n")
    except (OSError, CannotDo):  # A full disk may be what failed the step, and must not hide that failure.
        return excerpt


def excerpt_of(output: str) -> str:
    """The first and the last lines, without credentials."""
    lines = reportable(output).strip().splitlines()
    if len(lines) > _FIRST_LINES + _LAST_LINES + 2:
        lines[_FIRST_LINES:-_LAST_LINES] = ["…"]
    return "\n".join(lines)


def save_log(step: str, output: str) -> Path:
    """Only the user can read the file, since a step may print secrets that nothing here recognises."""
    (folder := cache_home() / "logs").mkdir(mode=0o700, parents=True, exist_ok=True)
    name = re.sub(r"[^A-Za-z0-9.]+", "-", step)[:60]
    descriptor, path = tempfile.mkstemp(".log", f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-", folder)
    with open(descriptor, "w", encoding="utf-8", errors="replace") as file:
        file.write(reportable(output))
    return Path(path)


def prune_logs(*, everything: bool) -> int:
    """Returns the bytes freed."""
    logs = find_named(cache_home() / "logs", r"\d{8}-\d{6}-.*\.log")
    return delete(path for path in logs if everything or is_older(path, LOG_DAYS))


def _read_to_end(
    process: subprocess.Popen[bytes], timeout: float | None, log_stdout: bool
) -> list[bytearray]:
    """Its stdout and its stderr. Each line is logged as soon as it is whole."""
    deadline = time.monotonic() + (timeout or 0)
    received, logged = [bytearray(), bytearray()], [0, 0]

    def seconds_left() -> float | None:
        if timeout is not None and time.monotonic() >= deadline:
            raise subprocess.TimeoutExpired(process.args, timeout, *map(bytes, received))
        return None if timeout is None else deadline - time.monotonic()

    with selectors.DefaultSelector() as pipes:
        for number, pipe in enumerate(filter(None, (process.stdout, process.stderr))):
            pipes.register(pipe, selectors.EVENT_READ, number)
        while pipes.get_map():
            for key, _ in pipes.select(seconds_left()):
                data, start = received[key.data], logged[key.data]
                data += (chunk := os.read(key.fd, 1 << 16))
                if not chunk:
                    pipes.unregister(key.fd)
                if (key.data or log_stdout) and (not chunk or b"\n" in chunk):
                    logged[key.data] = end = data.rindex(b"\n") + 1 if chunk else len(data)
                    log_output(data[start:end].decode(errors="replace"))
    process.wait(seconds_left())
    return received


def run_git(root: Path, *arguments: str) -> str:
    """Empty without git, or outside a repository."""
    if not shutil.which("git"):
        return ""
    # Reading the index would start the program that the repository names as its monitor.
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(root), *arguments]
    return run_program(command, log_stdout=False, errors="surrogateescape").stdout

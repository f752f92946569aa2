"""Finds the real programs that tests use, and runs servers for the length of a block."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools/bin"
# What root would install into the system, another user gets here. Some tests start these by name.
if (_USER_TOOLS := TOOLS.parent / "user/bin").is_dir():
    os.environ["PATH"] += f"{os.pathsep}{_USER_TOOLS}"
_SEARCH_PATH = os.pathsep.join([str(TOOLS), "/usr/sbin", "/usr/bin", os.environ["PATH"]])


def tool(name):
    """The program's path. A missing one fails the test: a skip would look like a pass."""
    return shutil.which(name, path=_SEARCH_PATH) or pytest.fail(
        f"{name} is not installed. Run scripts/install-test-tools.", pytrace=False
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


def succeeds(*command, **options):
    return subprocess.run(command, capture_output=True, **options).returncode == 0


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.05)
    return result


@contextmanager
def short_folder():
    """A socket's path holds about 100 bytes, and pytest's own folders can be longer."""
    with tempfile.TemporaryDirectory(prefix="rig-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def serving(command, log, ready, env=None):
    """Starts a server and waits until `ready()`. Stops it and its children afterwards."""
    with log.open("ab") as output:
        server = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | {"PATH": _SEARCH_PATH} | (env or {}),
            start_new_session=True,
        )
    try:
        wait_until(lambda: server.poll() is not None or ready(), seconds=120)
        assert server.poll() is None, f"{command[0]} did not start:\n{log.read_text()[-3000:]}"
        yield server
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()

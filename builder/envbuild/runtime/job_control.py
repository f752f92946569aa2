"""Gives a command in Docker or Podman what a shell gives its jobs: a umask, real pipes, and Ctrl-C for all.

An engine reads a container's output itself, so the command would never learn that its reader has left, and
it signals only the first process. So the output goes through named pipes, and a helper takes orders.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from envbuild.runtime.base import Container, LoadedImage, Mount
from envbuild.runtime.console import CHUNK, Console

_MOUNTED = "/run/envbuild"
# The helper holds both pipes open, and drains them once its orders end, as when envbuild is killed.
_THROUGH_PIPES = """
(
    trap '' HUP INT QUIT TERM USR1 USR2
    exec 3<>{pipes}/1 4<>{pipes}/2 5<>{pipes}/orders 6<{pipes}/orders 5<&- >/dev/null 2>&1
    {{
        while read -r order <&6; do
            case $order in 1) exec 3<&- ;; 2) exec 4<&- ;; *) kill -s "$order" 0 ;; esac
        done
        cat <&3 &
        cat <&4
    }} &
)
exec "$@" >{pipes}/1 2>{pipes}/2
"""


@contextmanager
def with_job_control(
    container: Container, image: LoadedImage, console: Console, pipes_in: Path | None
) -> Iterator[Container]:
    """The image needs `sh`. Give no folder for the pipes where the engine runs on another kernel."""
    umask = os.umask(0o077)
    os.umask(umask)
    with ExitStack() as stack:
        script, mounts = 'exec "$@"', container.mounts
        if pipes_in and not console.is_terminal:
            pipes_in.mkdir(exist_ok=True)
            folder = Path(stack.enter_context(TemporaryDirectory(dir=pipes_in)))
            if _make_pipes(folder):
                stack.enter_context(_relaying(folder, console))
                script = _THROUGH_PIPES.format(pipes=f"{_MOUNTED}/{folder.name}")
                # The parent stays: an engine copies nothing out of a container whose mount has gone.
                mounts = *mounts, Mount(pipes_in, _MOUNTED)
        command = "-c", f"umask {umask:04o}\n{script}", "sh", *image.entry_point, *container.command
        yield replace(container, entry_point="sh", command=command, mounts=mounts)


def _make_pipes(folder: Path) -> bool:
    with suppress(OSError):  # Some file systems have none.
        for name in ("1", "2", "orders"):
            os.mkfifo(folder / name, 0o600)
        return True
    return False


@contextmanager
def _relaying(folder: Path, console: Console) -> Iterator[None]:
    def relay(stream: int, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as pipe:
            while data := pipe.read(CHUNK):
                if not console.write(stream, data):
                    order(stream)
                    return

    def order(word: object) -> None:
        os.write(orders, f"{word}\n".encode())

    with ExitStack() as stack:
        orders = os.open(folder / "orders", os.O_RDWR)
        stack.callback(os.close, orders)
        for stream in (1, 2):
            reader = os.open(folder / str(stream), os.O_RDONLY | os.O_NONBLOCK)
            os.set_blocking(reader, True)
            # With no writer, the pipe would end before the container had opened it.
            writer = os.open(folder / str(stream), os.O_WRONLY)
            (thread := threading.Thread(target=relay, args=(stream, reader), daemon=True)).start()
            stack.callback(thread.join)
            stack.callback(os.close, writer)
        console.signal_job = lambda number: order(signal.Signals(number).name.removeprefix("SIG"))
        yield

"""Messages and progress, on stderr."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

Advance = Callable[[int], None]

_SECONDS_BETWEEN_LOG_LINES = 5
# The user of an SSH address is no secret, unlike its password. A careless password may hold a slash.
_LOGIN = re.compile(
    r"((?<!ssh)://|ssh://(?=[^/\s@]*:))(?:[^/\s]+@|[^/\s:@\[]+:(?!\d+/)[^\s@]{1,200}@(?!sha256:))"
)
_SECRET_PARAMETER = re.compile(
    r"([?&][\w.-]{0,40}(?:token|key|secret|passw(?:or)?d|sig|signature|credential|auth)=)[^&#\s'\"`]+",
    re.IGNORECASE,
)
_bars_lock = threading.Lock()


def printable(text: str) -> str:
    """Text from images, logs and servers cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", reportable(text))


def reportable(text: str) -> str:
    """Without credentials, and with the bytes of a file name that is not UTF-8 spelt out."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:x}", without_credentials(text))


def without_credentials(text: str) -> str:
    return _SECRET_PARAMETER.sub(r"\1***", _LOGIN.sub(r"\1", text))


def say(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")


def size_text(size: float) -> str:
    unit, scale = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / scale:.1f} {unit}"


@contextmanager
def progress(label: str, total_bytes: int) -> Iterator[Advance]:
    """Yields a function that any thread may call with the bytes it has just done."""
    if not total_bytes:
        yield lambda _: None
        return
    started = latest = time.monotonic()
    with (_bar if sys.stderr.isatty() else _log_lines)(label, total_bytes) as show:

        def advance(size: int) -> None:
            nonlocal latest
            latest = time.monotonic()  # Steps overlap, so one may be over long before its block is.
            show(size)

        yield advance
    say(f"{label}: {size_text(total_bytes)} in {latest - started:.1f} s")


@contextmanager
def _log_lines(label: str, total: int) -> Iterator[Advance]:
    started = last_line = time.monotonic()
    done = 0
    lock = threading.Lock()

    def advance(size: int) -> None:
        nonlocal done, last_line
        with lock:
            done += size
            if (now := time.monotonic()) - last_line >= _SECONDS_BETWEEN_LOG_LINES and 0 < done < total:
                last_line = now
                left = (now - started) * (total - done) / done
                estimate = f", {left:.0f} s left" if done > total / 5 else ""  # The start says little.
                say(f"{label}: {size_text(done)} of {size_text(total)}{estimate}")

    yield advance


@contextmanager
def _bar(label: str, total: int) -> Iterator[Advance]:
    with _bars_lock:
        bars = _bars()
        task = bars.add_task(printable(label), total=total)
        bars.start()
    try:
        yield lambda size: bars.advance(task, size)
    finally:
        with _bars_lock:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()


@cache
def _bars() -> "Progress":
    from rich import progress as bars
    from rich.console import Console

    label = bars.TextColumn("{task.description}", markup=False)
    columns = bars.BarColumn(), bars.DownloadColumn(), bars.TransferSpeedColumn(), bars.TimeRemainingColumn()
    return bars.Progress(label, *columns, console=Console(stderr=True), transient=True, redirect_stdout=False)

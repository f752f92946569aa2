"""What git knows of a project: when its code last changed, and what is not checked out."""

import shutil
from collections.abc import Sequence
from datetime import UTC, date, datetime
from pathlib import Path

from envbuild.base.process import run_program

_CODE = ("*.py", "*.ipynb")


def last_commit(root: Path, manifests: Sequence[str]) -> date | None:
    """The day of the last commit to the code or the manifests. None without git's history."""
    paths = [*_CODE, *(f":(literal){name}" for name in manifests)]
    # A repository's own settings could name a program to check signatures with.
    seconds = git_output(root, "log", "-1", "--no-show-signature", "--format=%ct", "--", *paths).strip()
    return _day(int(seconds)) if seconds.isdigit() else None


def empty_submodules(root: Path) -> list[str]:
    entries = git_output(root, "config", "--null", "--file", ".gitmodules", "--get-regexp", r"\.path$")
    paths = [entry.partition("\n")[2] for entry in entries.split("\0") if entry]
    return [path for path in paths if (root / path).is_dir() and not any((root / path).iterdir())]


def last_saved(files: Sequence[Path]) -> date:
    """The day of the newest file, for a project with no history. Unpacking an archive keeps those times."""
    return _day(max(path.stat().st_mtime for path in files))


def _day(seconds: float) -> date:
    return datetime.fromtimestamp(min(seconds, datetime.now(UTC).timestamp()), UTC).date()


def git_output(root: Path, *arguments: str) -> str:
    """Empty without git, or outside a repository."""
    if not shutil.which("git"):
        return ""
    # Reading the index would start the program that the repository names as its monitor.
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(root), *arguments]
    return run_program(command, log_stdout=False, errors="surrogateescape").stdout

"""The rules of .dockerignore and of git, asked about one path at a time on the way down a folder."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envbuild.base.documents import read_text
from envbuild.base.process import run_git

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_FILE, _FOLDER, _ANY = "\0file", "\0folder", "\0*"


class DockerRules:
    source = ".dockerignore"

    def __init__(self, root: Path) -> None:
        from docker.utils.build import Pattern

        lines = map(str.strip, read_text(root / self.source).splitlines())
        patterns = (Pattern(line) for line in lines if not line.startswith("#"))
        self._root, self._patterns = root, [one for one in patterns if one.dirs]
        self._last_match = {root: -1}
        self._exceptions = [one.cleaned_pattern for one in self._patterns if one.exclusion]
        self.named = {root / exception for exception in self._exceptions}  # As in `!.env`.

    def ignores(self, path: Path, is_folder: bool) -> bool:
        """A folder stays if an exception may bring back something in it."""
        name, last = str(path.relative_to(self._root)), self._deciding(path)
        if last < 0 or self._patterns[last].exclusion:
            return False
        later = (one.dirs for one in self._patterns[last:] if one.exclusion)
        return not (is_folder and any(_may_be_inside(name.split("/"), parts) for parts in later))

    def _deciding(self, path: Path) -> int:
        """The last pattern that matches the path, or a folder that it is in."""
        if path not in self._last_match:
            name = str(path.relative_to(self._root))
            own = (number for number, pattern in enumerate(self._patterns) if pattern.match(name))
            self._last_match[path] = max([self._deciding(path.parent), *own])
        return self._last_match[path]


def _may_be_inside(folder: list[str], pattern: list[str]) -> bool:
    from docker.utils.fnmatch import fnmatch

    for name, part in zip(folder, pattern, strict=False):
        if "**" in part:
            return True
        if not fnmatch(name, part):
            return False
    return len(pattern) > len(folder)


class GitRules:
    """They hold in an unpacked archive too, and where git is not installed."""

    source = "git's ignore rules"

    def __init__(self, root: Path) -> None:
        self._root = root
        self._specs: dict[Path, list[tuple[Path, GitIgnoreSpec]]] = {}
        self.named: set[Path] = set()
        self._top = next((one for one in (root, *root.parents) if (one / ".git").exists()), root)
        # A repository that ignores the whole project, as one for a home folder does, has no say in it.
        way_down = [one for one in (root, *root.parents) if self._top in one.parents]
        if any(self._matches(folder, True) for folder in way_down) and not self.tracked:
            self._top, self._specs = root, {}

    @cached_property
    def tracked(self) -> set[Path]:
        """Files in git's index, and their folders."""
        names = run_git(self._root, "ls-files", "-z", "--recurse-submodules").split("\0")
        paths: set[Path] = set()
        for name in filter(None, names):
            path = self._root / name
            while path not in paths and path != self._root:
                paths.add(path)
                path = path.parent
        return paths

    def ignores(self, path: Path, is_folder: bool) -> bool:
        return self.excludes(path, is_folder) and path not in self.tracked

    def excludes(self, path: Path, is_folder: bool) -> bool:
        """By the rules alone, whether it is tracked or not."""
        if self._matches(path, is_folder):
            return True
        # An ignored folder is entered only for its tracked files, and hides all the others.
        return path.parent in self.tracked and self.excludes(path.parent, True)

    def _matches(self, path: Path, is_folder: bool) -> bool:
        for folder, spec in self._specs_in(path.parent):
            verdict = spec.check_file(f"{path.relative_to(folder)}/{_FOLDER if is_folder else _FILE}").include
            if verdict is not None:
                return verdict
        return False

    def _specs_in(self, folder: Path) -> "list[tuple[Path, GitIgnoreSpec]]":
        """Those that hold in a folder, the nearest first."""
        if folder not in self._specs:
            files, outer = [folder / ".gitignore"], []
            if folder == self._top or (folder / ".git").exists():
                own = run_git(folder, "rev-parse", "--git-path", "info/exclude").rstrip("\n")
                files += [folder / (own or ".git/info/exclude"), _users_ignore_file(folder)]
            else:
                outer = self._specs_in(folder.parent)
            self._specs[folder] = [(folder, _read_spec(file)) for file in files if file.is_file()] + outer
        return self._specs[folder]


def _users_ignore_file(folder: Path) -> Path:
    chosen = run_git(folder, "config", "--path", "core.excludesFile").rstrip("\n")
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return folder / (chosen or f"{settings}/git/ignore")


def _read_spec(file: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in read_text(file, errors="surrogateescape").split("\n"):
        if (rule := re.sub(r"(?<!\\) +$", "", line)).strip("!/") and not rule.startswith("#"):
            with suppress(ValueError):  # git passes over a malformed line.
                patterns += GitIgnoreSpec.from_lines([_of_the_entry_itself(rule)]).patterns
    return GitIgnoreSpec(patterns)


def _of_the_entry_itself(rule: str) -> str:
    """pathspec lets a rule decide all that is below a folder, where git asks anew about each entry.

    So paths and rules both end in a mark that no file has.
    """
    sign, body = ("!", rule[1:]) if rule.startswith("!") else ("", rule)
    path = body.removesuffix("/")
    anchored = path if "/" in path else f"**/{path}"
    inside = "/*" if anchored.endswith("/**") else ""
    return f"{sign}{anchored}{inside}/{_FOLDER if body.endswith('/') else _ANY}"

"""The packages that a shell command would install. The command itself is never run or carried over."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise, takewhile
from pathlib import Path

from envbuild.base.errors import BadInput
from envbuild.init.read.dependency_file import DependencyFile
from envbuild.init.read.pip import PipReader

_OPTIONS_WITH_VALUE = (
    *("-c", "--channel", "-n", "--name", "-p", "--prefix", "--file", "--solver"),  # conda's
    *("-t", "--target-release", "-o", "--option"),  # apt's
)
_BUILD_TOOLS = ("make", "cmake", "bazel", "gcc", "g++", "nvcc")


def read_shell_command(script: str, folder: Path, deps: DependencyFile, where: str) -> None:
    for words in _commands(script):
        verb = next((at for at, word in enumerate(words) if word in ("install", "create")), len(words))
        programs = {word.rpartition("/")[2] for word in words[:verb]}
        arguments = [word for word in words[verb + 1 :] if "$" not in word or "://" in word]
        if programs & {"apt", "apt-get"}:
            deps.debian += [word.partition("=")[0] for word in _operands(arguments)]
        elif programs & {"conda", "mamba", "micromamba"}:
            deps.conda += _operands(arguments)
        elif any(re.fullmatch(r"pip[\d.]*|\$\{?PIP\w*\}?", program) for program in programs):
            _pip_install(arguments, folder, deps, where)
        elif words[0] in _BUILD_TOOLS:
            # Its options and variables could hold anything.
            shown = list(takewhile(re.compile(r"[\w./+][\w./+-]*").fullmatch, words))
            deps.leave_out(
                f"`{' '.join(shown)}{' ...' * (shown != words)}`", "if training needs it, add it to `setup`"
            )


def _operands(arguments: list[str]) -> Iterator[str]:
    for before, word in pairwise(["", *arguments]):
        # -f names a file to conda, and takes no value to apt.
        if (
            word[0] != "-"
            and before not in _OPTIONS_WITH_VALUE
            and not word.endswith((".yml", ".yaml", ".txt", ".lock"))
        ):
            yield word


def _pip_install(arguments: list[str], folder: Path, deps: DependencyFile, where: str) -> None:
    # A file that was copied into the image is looked for under the same name in the project.
    for at, word in enumerate(arguments):
        if word.endswith(".txt") and "://" not in word:
            places = (deps.root / word, folder / word, deps.root / Path(word).name)
            arguments[at] = str(next(filter(deps.holds, places), word))
    try:
        PipReader(deps, deps.root).arguments(arguments, where)
    except BadInput as error:
        deps.leave_out("part of a pip command", error.message.rstrip("."))


def _commands(script: str) -> Iterator[list[str]]:
    # `numpy>=1.2` is meant as a requirement, whatever the shell made of it, so > does not split words.
    lexer = shlex.shlex(
        script.replace("\\\n", " ").replace("\n", " ; "), posix=True, punctuation_chars=";&|()"
    )
    lexer.whitespace_split, lexer.commenters = True, ""
    words: list[str] = []
    ended = False
    try:
        for word in [*lexer, ";"]:
            if word and not word.strip(";&|()"):
                if words:
                    yield words
                words, ended = [], False
            elif re.match(r"#|\d?[<>]", word):
                ended = True
            elif word and not ended:
                words.append(word)
    except ValueError:
        return

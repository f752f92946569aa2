"""The rules' patterns, rewritten for text that has had characters taken out."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

COLOUR = r"\x1b\[[0-?]*[@-~]"
# The letters, but for the m and K that end colour codes.
SKELETON = "abcdefghijlnopqrstuvwxyz"

_PART = re.compile(
    r"(?P<gap>(?:\.|\[\^[^]]*\])\{\d+,\d\d+\}\??)"
    r"|(?P<syntax>\(\?P<it>|\(\?-i:|\)(?:[?*+]|\{[\d,]+\})?|[(|])"
    r"|(?P<words>[A-Za-z][A-Za-z ]*(?![?*+{]))"
    r"|(?P<layout> [?*+]?|[$^])"
    r"|(?P<character>\\.|\[\^?\]?(?:\\.|[^]])*\]|.)(?P<times>[?*+]|\{[\d,]+\}|)"
)


def options() -> Any:
    chosen = re2.Options()
    chosen.encoding = re2.Options.Encoding.LATIN1
    chosen.case_sensitive = False
    chosen.max_mem = 32 << 20
    return chosen


@cache
def compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), options())


@cache
def squashed(pattern: str, after_each_character: str = "") -> str:
    """The pattern for text without white space, where spaces and anchors mean nothing."""

    def rewrite(part: re.Match[str]) -> str:
        if part["words"]:
            return "".join(letter + after_each_character for letter in part["words"].replace(" ", ""))
        if not part["character"]:
            return part["syntax"] or part["gap"] or ""
        character = r"[^\x1b]" if part["character"] == "." else part["character"]
        return f"(?:{character}{after_each_character}){part['times']}"

    return _PART.sub(rewrite, pattern)


def skeleton(pattern: str) -> str:
    """A looser pattern, for text that has only the letters of SKELETON."""

    def rewrite(part: re.Match[str]) -> str:
        if part["words"]:
            return "".join(filter(_takes_a_letter, part["words"]))
        if not part["character"]:
            return ".*" if part["gap"] else part["syntax"] or ""
        if not _takes_a_letter(part["character"]):
            return ""
        return part[0] if part["character"].isalpha() else ".*"

    return _PART.sub(rewrite, pattern)


@cache
def _takes_a_letter(character: str) -> bool:
    return bool(re.search(character, SKELETON, re.IGNORECASE))


def pieces(pattern: str) -> Iterator[list[str]]:
    """Each alternative of the pattern, cut at its long gaps. Groups stay whole."""
    cut, depth = [""], 0
    for part in _PART.finditer(pattern):
        depth += part[0].startswith("(") - part[0].startswith(")")
        if not depth and part[0] == "|":
            yield cut
            cut = [""]
        elif not depth and part["gap"]:
            cut.append("")
        else:
            cut[-1] += part[0]
    yield cut

"""Versions of drivers, toolkits and GPUs, which are plain dotted numbers."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated

from msgspec import Meta

Dotted = Annotated[str, Meta(pattern=r"\A[0-9]+(\.[0-9]+)*\Z")]
Target = Annotated[str, Meta(pattern=r"\A[0-9]+\.[0-9][af]?\Z")]  # A capability that code is made for.


@lru_cache(maxsize=4096)
def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]+", version)))


def reaches(version: str, floor: str) -> bool:
    """A version that gives only its branch, such as 525, counts as that branch's latest."""
    given = numbers(version)
    return given >= numbers(floor)[: len(given)]


def at_or_before(version: str, known: Iterable[str]) -> str:
    """The key of a table that applies to `version`: the last one not after it, else the first."""
    ordered = sorted(known, key=numbers)
    return next((one for one in reversed(ordered) if reaches(version, one)), ordered[0])


def line_of(version: str) -> str:
    """The release line: "2.4" for "2.4.1"."""
    return ".".join(version.split(".")[:2])


def dotted(numbers: tuple[int, ...]) -> str:
    return ".".join(map(str, numbers))

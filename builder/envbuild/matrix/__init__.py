"""The compatibility tables, and whether an environment fits a host."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from envbuild.base.documents import load_yaml
from envbuild.base.paths import MATRICES

T = TypeVar("T")


def lazy_table(name: str, shape: type[T]) -> Callable[[], T]:
    """A function that gives a file of matrices/, which is read on the first call."""
    return cache(lambda: load_yaml(MATRICES / name, shape))

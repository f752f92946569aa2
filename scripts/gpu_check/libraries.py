"""Lets the checkout's own code run in a Python that has none of its dependencies.

`substitutes/` does what the checks need of each library with no package at all. They are used even
where the real ones are installed, so that every machine runs what the tests have compared with those.
"""

import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from gpu_check import CHECKOUT


def make_envbuild_importable() -> None:
    sys.path[:0] = [str(Path(__file__).with_name("substitutes")), str(CHECKOUT / "builder")]
    for paths in _copies_of_packaging():
        if find_spec("packaging"):
            return
        sys.path += paths
    if not find_spec("packaging"):
        print("This needs `packaging`, pip or setuptools, and this Python has none.", file=sys.stderr)
        sys.exit(3)


def _copies_of_packaging() -> Iterator[list[str]]:
    """pip and setuptools each carry one. Python itself carries pip, as a wheel that can be imported."""
    for carrier in "pip", "setuptools":
        if (spec := find_spec(carrier)) and spec.origin:
            yield [str(Path(spec.origin).with_name("_vendor"))]
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip/_bundled")
    for folder in bundled, Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled):
        for wheel in folder.glob("pip-*.whl"):
            yield [str(wheel), f"{wheel}/pip/_vendor"]

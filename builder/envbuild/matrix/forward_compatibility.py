"""NVIDIA's cuda-compat packages, which bring a newer CUDA library to an older kernel module.

NVML goes on reporting the module's version. Only some GPUs and driver branches take such a package, by
rules that change with each release, so the library itself is asked: it refuses to start elsewhere.
"""

import os
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from envbuild.matrix.hosts import Host
from envbuild.matrix.versions import numbers

_INSTALLED = "usr/local/cuda*/compat"
_START_CUDA = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).cuInit(0) != 0)"
_SECONDS = 60


@dataclass(frozen=True)
class CompatPackage:
    folder: Path  # It counts only at the front of the loader's path.
    driver: str  # The release that its libraries are from.


def is_newer_branch(library: str | None, module: str | None) -> bool:
    """Whether a CUDA library of that release can only be such a package, or half of an upgrade."""
    return bool(library and module and numbers(library)[:1] > numbers(module)[:1])


def find_compat_package(host: Host, root: Path = Path("/")) -> CompatPackage | None:
    """The newest that starts on this host, of those on LD_LIBRARY_PATH and where NVIDIA installs them."""
    on_path = map(Path, filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
    packages = dict.fromkeys(filter(None, map(_read_package, [*on_path, *sorted(root.glob(_INSTALLED))])))
    newer = [one for one in packages if is_newer_branch(one.driver, host.driver)]
    return next(filter(_starts, sorted(newer, key=lambda one: numbers(one.driver), reverse=True)), None)


def _read_package(folder: Path) -> CompatPackage | None:
    library = Path(os.path.realpath(folder / "libcuda.so.1"))
    release = re.fullmatch(r"libcuda\.so\.(\d{3}(?:\.\d+)+)", library.name)
    return CompatPackage(library.parent, release[1]) if release else None


def _starts(package: CompatPackage) -> bool:
    """In a child process, which a library that does not fit may crash."""
    library = package.folder / f"libcuda.so.{package.driver}"
    # Its own libraries must come first. Which GPUs the user has hidden says nothing of the package.
    variables = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    paths = filter(None, (str(package.folder), os.environ.get("LD_LIBRARY_PATH")))
    variables["LD_LIBRARY_PATH"] = ":".join(paths)
    with suppress(OSError, subprocess.SubprocessError):
        command = [sys.executable, "-I", "-S", "-c", _START_CUDA, str(library)]
        subprocess.run(command, env=variables, capture_output=True, check=True, timeout=_SECONDS)
        return True
    return False

"""Completes the start of Python in an installed folder. A .pth file imports this."""

import os
import site
import sys

_LOCKED = os.path.dirname(os.path.abspath(__file__))
_LIBRARIES = os.path.normpath(os.path.join(_LOCKED, "../../../../envbuild/lib"))
_added: "list[str]" = []


def add_locked_packages() -> None:
    """Runs their own .pth files, once. Python reads those of a virtualenv twice."""
    if not _added:
        _added.append(_LOCKED)
        site.addsitedir(_LOCKED)


def _hide_libraries_from_children() -> None:
    """The loader has read its path by now. The host's programs must not get Debian's libraries from it."""
    first, _, rest = os.environ.get("LD_LIBRARY_PATH", "").partition(":")
    if first == _LIBRARIES:
        os.environ["LD_LIBRARY_PATH"] = rest


class _FindLibraryHere:
    """Extends ctypes.util.find_library, which asks only the host's ldconfig and compiler, on its import."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "ctypes.util":
            return None
        from importlib.machinery import PathFinder
        from typing import Any, cast

        spec = cast(Any, PathFinder).find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_extend(module: Any) -> None:
            execute(module)
            on_host = module.find_library
            module.find_library = lambda name: _find_library(name) or on_host(name)

        spec.loader.exec_module = execute_and_extend
        return spec


def _find_library(name: str) -> "str | None":
    folders = [_LIBRARIES, os.path.join(_LIBRARIES, os.pardir, "cuda/lib64")]
    files = [file for folder in folders if os.path.isdir(folder) for file in sorted(os.listdir(folder))]
    return next((file for file in files if file.startswith("lib" + name + ".so.")), None)


_hide_libraries_from_children()
sys.meta_path.insert(0, _FindLibraryHere())  # type: ignore[arg-type]

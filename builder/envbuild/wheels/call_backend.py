"""Calls one hook of a source tree's build backend (PEP 517).

A script for the image's Python, which may be 3.6: too old for the pyproject-hooks library.
"""

import importlib
import json
import os
import sys


def main(tree: str, backend_name: str, hook: str, output: str, *backend_path: str) -> None:
    os.chdir(tree)
    sys.path[:1] = [os.path.abspath(folder) for folder in backend_path]
    module, _, attributes = backend_name.partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    if hook == "requires":
        with open(os.path.join(output, "requires.json"), "w") as file:
            json.dump(getattr(backend, "get_requires_for_build_wheel", list)(), file)
    elif hook == "metadata" and hasattr(backend, "prepare_metadata_for_build_wheel"):
        backend.prepare_metadata_for_build_wheel(output)
    else:
        try:
            backend.build_wheel(output)
        except AttributeError:
            if not backend_name.endswith(":__legacy__"):
                raise
            # Many an old setup.py sets attributes of __builtins__, which works only in the main script.
            os.execv(sys.executable, [sys.executable, "setup.py", "bdist_wheel", "--dist-dir", output])


if __name__ == "__main__":
    main(*sys.argv[1:])

#!/usr/bin/env python3
"""Tries envbuild on this machine's GPU, with nothing installed. docs/gpu-check.md tells more.

Python 3.6 can run this file, so that an older Python with a framework can hand over to a newer one.
"""

import os
import shutil
import subprocess
import sys

NEEDED = (3, 11)


def find_newer_python():
    for name in ["python3", *(f"python3.{minor}" for minor in range(NEEDED[1], 20))]:
        path = shutil.which(name)
        question = [path, "-c", f"import sys; sys.exit(sys.version_info < {NEEDED})"]
        if path and not subprocess.call(question, stderr=subprocess.DEVNULL):
            return path
    return None


if __name__ == "__main__":
    if sys.version_info < NEEDED:
        newer = find_newer_python()
        if not newer:
            print("This needs a Python 3.11 or newer on PATH too, with no packages.", file=sys.stderr)
            sys.exit(3)
        os.execv(newer, [newer, __file__, "--python", sys.executable, *sys.argv[1:]])

    sys.dont_write_bytecode = True
    sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))
    from gpu_check.libraries import make_envbuild_importable

    make_envbuild_importable()
    from gpu_check.command import main

    sys.exit(main())

"""Loads the library in ENVBUILD_TORCH_PRELOAD just before PyTorch. A .pth file imports this.

Its functions then take the place of the copies that are linked into PyTorch. LD_PRELOAD would do the same,
but would slow the start of every program in the image.
"""

import os
import sys


class _BeforeTorch:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        library = os.environ.get("ENVBUILD_TORCH_PRELOAD")
        if name == "torch" and library:
            import ctypes

            ctypes.CDLL(library, ctypes.RTLD_GLOBAL)


sys.meta_path.insert(0, _BeforeTorch())

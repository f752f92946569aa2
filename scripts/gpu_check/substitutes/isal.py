"""It only speeds up the standard library's modules."""

import gzip as igzip
import zlib as isal_zlib

__all__ = ["igzip", "isal_zlib"]

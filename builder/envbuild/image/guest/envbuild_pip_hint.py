"""When the image's constraints stop a `pip install`, says why and what to do. A .pth file imports this."""

import os
import sys

_HINT = """
envbuild: this environment pins its GPU build of the framework in {}/opt/envbuild/constraints.txt.
  If that is the conflict, keep it with: pip install --no-deps PACKAGE
  or add the package to an envbuild.yaml and build again.
"""


def _running_pip() -> bool:
    try:
        with open("/proc/self/cmdline", "rb") as file:
            words = file.read().split(b"\0")
    except OSError:
        return False
    before_install = words[: words.index(b"install")] if b"install" in words else []
    return any(os.path.basename(word).startswith(b"pip") for word in before_install)


def _watch_pip() -> None:
    import atexit
    import logging
    from typing import Any

    make_record = logging.getLogRecordFactory()

    def hint() -> None:
        sys.stderr.write(_HINT.format(os.environ.get("ENVBUILD_PREFIX", "")))

    def watching(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make_record(*arguments, **options)
        if "ResolutionImpossible" in str(record.msg):
            atexit.unregister(hint)
            atexit.register(hint)
        return record

    logging.setLogRecordFactory(watching)


if _running_pip():
    _watch_pip()

"""Keeps installs made during `envbuild run`, and the GPU build too. A .pth file beside it imports this."""

import os
import sys

_USER_SITE = os.path.dirname(os.path.abspath(__file__))
_ELSEWHERE = (b"--target", b"-t", b"--prefix", b"--root", b"--no-user", b"--python")


def _install_for_the_user() -> None:
    """Root, or a rootless engine's user, could write to the image's packages, which do not last."""
    try:
        with open("/proc/self/cmdline", "rb") as file:
            words = [word.partition(b"=")[0] for word in file.read().split(b"\0")]
    except OSError:
        return
    # On an old host, the loader and its options come before Python's own words.
    before_install = words[: words.index(b"install")] if b"install" in words else []
    is_pip_install = any(os.path.basename(word).startswith(b"pip") for word in before_install)
    has_place = set(words) & set(_ELSEWHERE) or {"PIP_TARGET", "PIP_PREFIX"} & set(os.environ)
    if is_pip_install and not has_place:
        os.environ.setdefault("PIP_USER", "1")


def _set_aside(module: str) -> None:
    """To import the right one is not enough: TensorFlow loads kernels from every site folder."""
    import shutil

    names = {module}
    for info in os.listdir(_USER_SITE):
        record = os.path.join(_USER_SITE, info, "RECORD")
        if os.path.isfile(record):
            with open(record, encoding="utf-8", errors="replace") as file:
                paths = [line.partition(",")[0] for line in file]
            if module + "/__init__.py" in paths:
                names |= {info, *(path.partition("/")[0] for path in paths if path.startswith(module))}
    aside = os.path.join(_USER_SITE, os.pardir, "set-aside")
    os.makedirs(aside, exist_ok=True)
    for name in names & set(os.listdir(_USER_SITE)):
        shutil.rmtree(os.path.join(aside, name), ignore_errors=True)
        os.replace(os.path.join(_USER_SITE, name), os.path.join(aside, name))
    sys.stderr.write(
        "envbuild: an installed {} would have replaced the image's GPU build, so it was moved to {}.\n"
        "  To use another build, name it in envbuild.yaml.\n".format(module, os.path.normpath(aside))
    )


def keep(*modules: str) -> None:
    """`modules` are the framework's own."""
    # A virtual environment has no user site, except the host runtime's, which the variable names.
    if sys.prefix in (sys.base_prefix, os.environ.get("ENVBUILD_USER_INSTALLS")):
        _install_for_the_user()
    for module in modules:
        if os.path.exists(os.path.join(_USER_SITE, module, "__init__.py")):
            try:  # noqa: SIM105  # Importing contextlib would slow every start.
                _set_aside(module)
            except FileNotFoundError:  # Another process was quicker.
                pass

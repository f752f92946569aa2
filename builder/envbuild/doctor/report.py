"""The outcome of one of `doctor`'s checks, and the anonymous summary of them all for a bug report."""

import getpass
import platform
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from envbuild import __version__
from envbuild.base.findings import Finding, by_severity, is_ok


@dataclass(frozen=True)
class HostCheck:
    name: str
    detail: str
    findings: tuple[Finding, ...] = ()
    checked: bool = True

    @property
    def status(self) -> str:
        if not is_ok(self.findings):
            return "fail"
        if any(one.severity == "warning" for one in self.findings):
            return "warn"
        return "pass" if self.checked else "not-run"


def findings_of(checks: Iterable[HostCheck]) -> list[Finding]:
    """Errors first, in the order of the checks. What two checks say in the same words is said once."""
    distinct = dict.fromkeys(one for check in checks for one in check.findings)
    return by_severity(distinct)


_PRIVATE = {
    r"\w+://\S+": "<address>",
    r"(?:GPU|MIG)-[0-9a-f][0-9a-f-]*": "<uuid>",
    r"(?i)\b(\w*(?:token|secret|password|key)\w*)=\S+": r"\1=<secret>",
    r"\b\d{1,3}(?:\.\d{1,3}){3}(?=:\d)": "<address>",
    # Of a path outside the system's own folders, only the last part is kept.
    r"(?<![\w.])/(?!(?:dev|proc|sys|etc|usr)/)(?:[^/\n'\"`,:;]+/)+": ".../",
}


def summarise(body: str, findings: list[Finding]) -> str:
    """Lines of evidence are left out, since they are other programs' output and may hold anything."""
    system = platform.system()
    with suppress(OSError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    heading = f"envbuild {__version__} on {system}, kernel {platform.release()}, {platform.machine()}"
    listed = "\n".join(f"{one.severity}: {one.message} [{one.cause}]" for one in findings)
    text = "\n\n".join(filter(None, (body, listed)))
    return f"```\n{heading}\n\n{anonymous(text)}\n```"


def anonymous(text: str) -> str:
    for pattern, placeholder in _PRIVATE.items():
        text = re.sub(pattern, placeholder, text)
    names = {socket.gethostname(): "<host>"}
    with suppress(KeyError, OSError):  # A container's user may have no name.
        names[getpass.getuser()] = "<user>"
    for name, placeholder in names.items():
        text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", placeholder, text)
    return text

"""What a build step in a container is told of this user's mirrors, proxies and logins."""

import netrc
import os
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from envbuild import http
from envbuild.lock import mirrors
from envbuild.lock.permissions import permissions
from envbuild.matrix.environment import Environment
from envbuild.terminal import say, without_credentials


def write_step_settings(environment: Environment, command: str, folder: Path, mount: str) -> None:
    """Writes `settings`, a shell script, and the files that it names. The step sees `folder` at `mount`."""
    indexes = [mirrors.pypi(), *map(mirrors.index_url, environment.indexes)]
    variables = http.proxy_variables() | {
        "PIP_INDEX_URL": indexes[0],
        "PIP_EXTRA_INDEX_URL": " ".join(indexes[1:]),
        "PIP_NO_CACHE_DIR": "1",
    }
    if bundle := http.ca_bundle():
        shutil.copyfile(bundle, folder / "ca.pem")
        variables |= http.trusting(f"{mount}/ca.pem")
    hosts = {urlsplit(index).hostname or "" for index in indexes}
    hosts |= set(re.findall(r"https?://(?:[^/\s]*@)?([\w.-]+)", command.lower()))
    if not permissions.run_package_code:  # Nobody has said that this project can be trusted.
        variables = {name: without_credentials(value) for name, value in variables.items()}
    elif logins := _read_netrc(hosts):
        say(f"The step gets your .netrc login for {', '.join(logins)}")
        (folder / "netrc").write_text("".join(logins.values()))
        variables["NETRC"] = f"{mount}/netrc"
    lines = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    (folder / "settings").write_text("".join(lines))


def _read_netrc(hosts: set[str]) -> dict[str, str]:
    """The entries for these hosts, as lines of a .netrc."""
    path = Path(os.environ.get("NETRC") or Path.home() / ".netrc")
    try:
        entries = netrc.netrc(path).hosts if path.is_file() else {}
    except netrc.NetrcParseError:  # Its message may quote a password.
        say(f"warning: {path} is malformed, so the step gets no login from it.")
        return {}
    return {
        host: f"machine {host} login {_token(login)} password {_token(password)}\n"
        for host, (login, _, password) in entries.items()
        if host.lower() in hosts
    }


def _token(text: str | None) -> str:
    """Quoted only if need be, since old Pythons read the quotes as part of it."""
    if text and not re.search(r'[\s"\\]', text):
        return text
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text or "") + '"'

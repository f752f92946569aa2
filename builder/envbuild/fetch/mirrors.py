"""Where packages come from, and with which logins: for envbuild itself, and for the build steps of a project.

envbuild's own settings come first, then pip's, conda's and apt's, then the defaults of libraries.
"""

import configparser
import netrc
import os
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

import yaml
from platformdirs import site_config_dir, user_config_path

from envbuild.base import network
from envbuild.base.documents import read_text
from envbuild.base.errors import BadInput
from envbuild.base.files import write_whole
from envbuild.base.parallel import once
from envbuild.base.paths import data_home
from envbuild.base.permissions import permissions
from envbuild.base.process import run_program
from envbuild.base.terminal import say, without_credentials
from envbuild.model.environment import Environment, PackageIndex


def pypi() -> str:
    names = "ENVBUILD_PYPI_MIRROR", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"
    return next(filter(None, map(os.environ.get, names)), None) or _pip_index() or pypi_default()


def pypi_default() -> str:
    from packageurl.contrib.purl2url import get_repo_url

    return urljoin(get_repo_url("pkg:pypi/pip"), "/simple/")  # type: ignore[no-untyped-call]


def _pip_index() -> str | None:
    shared = site_config_dir("pip", multipath=True).split(os.pathsep)
    files = [*(Path(folder, "pip.conf") for folder in shared), Path("/etc/pip.conf")]
    files += [Path.home() / ".pip/pip.conf", user_config_path("pip") / "pip.conf"]
    if (named := os.environ.get("PIP_CONFIG_FILE")) == os.devnull:
        return None
    settings = configparser.RawConfigParser()
    settings.optionxform = lambda key: key.lower().replace("_", "-")  # type: ignore[assignment, method-assign]
    try:
        settings.read([*files, *filter(None, [named])], encoding="utf-8-sig")
    except configparser.Error as error:
        raise BadInput(f"pip's configuration is malformed: {error.message.splitlines()[0]}") from None
    return settings.get("install", "index-url", fallback=settings.get("global", "index-url", fallback=None))


def index_variable(index: PackageIndex) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in index.name).upper()


def index_login(index: PackageIndex) -> tuple[str, str] | None:
    stem = f"ENVBUILD_INDEX_{index_variable(index)}"
    login = os.environ.get(f"{stem}_USERNAME", ""), os.environ.get(f"{stem}_PASSWORD", "")
    if not any(login):
        return None
    if not os.environ.get(f"{stem}_URL"):
        _bind_login_to_host(stem, index)
    return login


def _bind_login_to_host(stem: str, index: PackageIndex) -> None:
    """Any project can reuse an index's name, so a login goes only to the first host that got it."""
    parts = urlsplit(index.url)
    origin, path = f"{parts.scheme}://{parts.netloc}", data_home() / "index-logins" / stem
    if not path.exists():
        write_whole(path, origin.encode())
    if (first := path.read_text()) != origin:
        raise BadInput(
            f"{stem}_USERNAME and _PASSWORD are for {first}, but this project's index is at {origin}.",
            f"To send it there, set {stem}_URL={index.url}. To send none, unset the two variables.",
        )


def index_location(index: PackageIndex) -> str:
    """Where the index is for this user: its own address, or that of a mirror."""
    return os.environ.get(f"ENVBUILD_INDEX_{index_variable(index)}_URL") or index.url


def index_url(index: PackageIndex) -> str:
    """The index's address with its credentials, for requests and never for a file or a message."""
    if not (login := index_login(index)):
        return index_location(index)
    parts = urlsplit(index_location(index))
    return parts._replace(netloc=f"{quote(login[0], '')}:{quote(login[1], '')}@{parts.netloc}").geturl()


def conda_forge() -> str:
    if chosen := os.environ.get("ENVBUILD_CONDA_MIRROR"):
        return chosen.rstrip("/")
    root = os.environ.get("CONDA_CHANNEL_ALIAS") or os.environ.get("MAMBA_CHANNEL_ALIAS")
    named: list[str | Path] = [os.environ["CONDARC"]] if "CONDARC" in os.environ else []
    for path in map(
        Path, [*named, Path.home() / ".mambarc", Path.home() / ".condarc", "/etc/conda/.condarc"]
    ):
        if not root and path.is_file():
            try:
                settings = yaml.safe_load(read_text(path)) or {}
                root = (settings.get("custom_channels") or {}).get("conda-forge") or settings.get(
                    "channel_alias"
                )
            except (yaml.YAMLError, AttributeError):
                raise BadInput(f"conda's configuration, {path}, is malformed.") from None
    if root:
        return f"{root.rstrip('/')}/conda-forge"
    from rattler import Channel

    return Channel("conda-forge").base_url.rstrip("/")


def debian(archive: str) -> str:
    """The root of the "main" or "security" archive."""
    suffix = "-security" if archive == "security" else ""
    if archive == "security" and (chosen := os.environ.get("ENVBUILD_DEBIAN_SECURITY_MIRROR")):
        return chosen.rstrip("/")
    if chosen := os.environ.get("ENVBUILD_DEBIAN_MIRROR"):
        return chosen.rstrip("/") + suffix
    return _apt_archives().get("Debian" + suffix.title()) or debian_default(archive)


def debian_default(archive: str) -> str:
    from packageurl.contrib.purl2url import get_download_url

    url: str = get_download_url("pkg:deb/debian/apt@1?arch=amd64")  # type: ignore[no-untyped-call]
    root = url.partition("/pool/")[0]
    return root + ("-security" if archive == "security" else "")


@once
def _apt_archives() -> dict[str, str]:
    """This host's Debian mirrors, by the label of their archive."""
    if not shutil.which("apt-get"):
        return {}
    command = ["apt-get", "indextargets", "--format", "$(LABEL)\t$(REPO_URI)", "Origin: Debian"]
    lines = run_program(command, log_stdout=False).stdout.splitlines()
    pairs = (line.partition("\t")[::2] for line in reversed(lines))
    return {label: uri.rstrip("/") for label, uri in pairs if uri.startswith(("http://", "https://"))}


def write_step_settings(environment: Environment, command: str, folder: Path, mount: str) -> None:
    """Writes `settings`, a shell script, and the files that it names. The step sees `folder` at `mount`."""
    indexes = [pypi(), *map(index_url, environment.indexes)]
    variables = network.proxy_variables() | {
        "PIP_INDEX_URL": indexes[0],
        "PIP_EXTRA_INDEX_URL": " ".join(indexes[1:]),
        "PIP_NO_CACHE_DIR": "1",
    }
    if bundle := network.ca_bundle():
        shutil.copyfile(bundle, folder / "ca.pem")
        variables |= network.ca_variables(f"{mount}/ca.pem")
    hosts = {urlsplit(index).hostname or "" for index in indexes}
    hosts |= set(re.findall(r"https?://(?:[^/\s]*@)?([\w.-]+)", command.lower()))
    if not permissions.trust_project:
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

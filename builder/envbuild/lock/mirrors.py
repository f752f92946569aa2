"""Where packages come from: envbuild's settings, then pip's, conda's and apt's, then library defaults."""

import configparser
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote, urlsplit

import yaml
from platformdirs import site_config_dir, user_config_path

from envbuild.documents import read_text
from envbuild.errors import BadInput
from envbuild.files import write_whole
from envbuild.matrix.environment import Index
from envbuild.parallel import once
from envbuild.places import data_home


def pypi() -> str:
    names = "ENVBUILD_PYPI_MIRROR", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"
    if chosen := next(filter(None, map(os.environ.get, names)), None) or _pip_index():
        return chosen
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return PYPI_SIMPLE_ENDPOINT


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


def index_variable(index: Index) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in index.name).upper()


def index_login(index: Index) -> tuple[str, str] | None:
    stem = f"ENVBUILD_INDEX_{index_variable(index)}"
    login = os.environ.get(f"{stem}_USERNAME", ""), os.environ.get(f"{stem}_PASSWORD", "")
    if not any(login):
        return None
    if not os.environ.get(f"{stem}_URL"):
        _hold_login_to_its_host(stem, index)
    return login


def _hold_login_to_its_host(stem: str, index: Index) -> None:
    """Any project may name its index as the user named theirs, so a login goes where it first went."""
    parts = urlsplit(index.url)
    origin, path = f"{parts.scheme}://{parts.netloc}", data_home() / "index-logins" / stem
    if not path.exists():
        write_whole(path, origin.encode())
    if (first := path.read_text()) != origin:
        raise BadInput(
            f"{stem}_USERNAME and _PASSWORD are for {first}, but this project's index is at {origin}.",
            f"To send it there, set {stem}_URL={index.url}. To send none, unset the two variables.",
        )


def index_location(index: Index) -> str:
    """Where the index is for this user: its own address, or that of a mirror."""
    return os.environ.get(f"ENVBUILD_INDEX_{index_variable(index)}_URL") or index.url


def index_url(index: Index) -> str:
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
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    pairs = (line.partition("\t")[::2] for line in reversed(lines))
    return {label: uri.rstrip("/") for label, uri in pairs if uri.startswith(("http://", "https://"))}

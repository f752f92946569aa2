"""The user's login for a registry, from the files and helpers of Docker, Podman or Apptainer."""

import os
import warnings
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_config_path

from envbuild.errors import CannotDo
from envbuild.registry.endpoint import docker_folder
from envbuild.registry.reference import Reference


@dataclass(frozen=True)
class Login:
    basic: str | None = field(repr=False)  # The Authorization header of a name and password.
    identity_token: str | None = field(repr=False)


def login_for(reference: Reference) -> Login | None:
    """The login for the longest path that holds the repository, as in containers-auth.json(5)."""
    parts, files = reference.repository.split("/"), list(filter(os.path.isfile, _login_files()))
    keys = ("/".join(parts[:count]) for count in range(len(parts), 0, -1))
    return next(filter(None, (_read_login(file, key) for key in keys for file in files)), None)


def _read_login(file: Path, key: str) -> Login | None:
    # Imported here because most pulls need no login.
    from docker.auth import load_config
    from docker.errors import DockerException

    host, _, namespace = key.partition("/")
    try:
        with warnings.catch_warnings(action="ignore"):
            config = load_config(str(file))
            if namespace:
                found = None if host in config.cred_helpers else config.auths.get(key)
            else:
                # The library would take any namespace's login for the whole host's.
                config["auths"] = {name: one for name, one in config.auths.items() if _is_host(name)}
                found = config.resolve_authconfig(host)
    except (DockerException, ValueError, LookupError, AttributeError, TypeError):
        # The library's own message may quote what a helper printed.
        raise CannotDo(
            f"Cannot read the login for {host}: {file.name} is malformed, "
            "or its credential helper is missing or failed.",
            cause="registry-denied",
        ) from None
    entry = {name.lower(): value for name, value in (found or {}).items()}
    if token := entry.get("identitytoken"):
        return Login(None, token)
    if user := entry.get("username"):
        return Login("Basic " + b64encode(f"{user}:{entry['password']}".encode()).decode(), None)
    return None


def _is_host(key: str) -> bool:
    """Old clients wrote a host as an address, such as https://HOST/v1/."""
    return "://" in key or key.partition("/")[2] in ("", "v1/", "v2/")


def _login_files() -> list[Path]:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    podman = f"{runtime}/containers/auth.json" if runtime else f"/run/containers/{os.getuid()}/auth.json"
    return [
        docker_folder() / "config.json",
        Path(os.environ.get("REGISTRY_AUTH_FILE") or podman),
        user_config_path("containers") / "auth.json",
        Path.home() / ".apptainer/docker-config.json",
    ]

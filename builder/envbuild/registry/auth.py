"""The user's login for a registry, from the files and helpers of Docker, Podman or Apptainer."""

import os
import re
import threading
import time
import warnings
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.request import parse_http_list

import msgspec
import requests
from platformdirs import user_config_path

from envbuild.base.errors import CannotDo
from envbuild.registry.endpoint import Endpoint, allows_http, docker_folder, raise_refusal, read_body
from envbuild.registry.reference import Reference

Scopes = tuple[str, ...]

# A token that dies on the way to the registry would cost a whole layer's upload.
_TRUSTED_SHARE_OF_LIFETIME = 0.8


@dataclass(frozen=True)
class Login:
    basic: str | None = field(repr=False)  # The Authorization header of a name and password.
    identity_token: str | None = field(repr=False)


def find_login(reference: Reference) -> Login | None:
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


class _Grant(msgspec.Struct):
    token: str | None = None
    access_token: str | None = None
    expires_in: float | None = None


class Authorizer:
    def __init__(self, endpoint: Endpoint, reference: Reference) -> None:
        self._reference = reference
        self._endpoint = endpoint
        self._lock = threading.Lock()
        self._scheme = ""
        self._challenge: dict[str, str] = {}
        self._tokens: dict[Scopes, tuple[str, float]] = {}

    @cached_property
    def login(self) -> Login | None:
        return find_login(self._reference)

    def header(self, scopes: Scopes) -> str | None:
        """The Authorization header. There is none until the registry has asked for one."""
        with self._lock:
            if self._scheme == "basic":
                return self.login.basic if self.login else None
            if self._scheme != "bearer":
                return None
            if scopes not in self._tokens or self._tokens[scopes][1] < time.monotonic():
                self._tokens[scopes] = self._new_token(scopes)
            return self._tokens[scopes][0]

    def challenged(self, response: requests.Response, refused: str | None) -> None:
        """Takes note of a 401. Of the threads that had one token refused, only the first renews it."""
        offers = response.raw.headers.getlist("WWW-Authenticate") or [""]
        scheme, _, parameters = max(offers, key=lambda one: one.lower().startswith("bearer")).partition(" ")
        pairs = (pair.partition("=") for pair in parse_http_list(parameters))
        with self._lock:
            self._scheme = scheme.lower()
            self._challenge = {key.lower(): value.strip('"') for key, _, value in pairs}
            self._tokens = {scopes: held for scopes, held in self._tokens.items() if held[0] != refused}

    def _new_token(self, scopes: Scopes) -> tuple[str, float]:
        asked_at = time.monotonic()
        with self._ask_for_token(scopes) as response:
            if response.status_code == 400:
                response.status_code = 401  # OAuth 2 says "invalid_grant" with 400.
            raise_refusal(response)
            try:
                grant = msgspec.json.decode(read_body(response), type=_Grant, strict=False)
            except msgspec.DecodeError:
                grant = _Grant()
        if not re.fullmatch(r"[!-~]+", token := grant.token or grant.access_token or ""):
            raise CannotDo(
                f"The token service of {self._endpoint.host} gave no token.", cause="registry-denied"
            )
        return f"Bearer {token}", asked_at + (grant.expires_in or 60) * _TRUSTED_SHARE_OF_LIFETIME

    def _ask_for_token(self, scopes: Scopes) -> requests.Response:
        realm = self._challenge.get("realm") or ""
        plain_will_do = self._endpoint.url.startswith("http://") or not self.login
        if not (realm.startswith("https://") or (plain_will_do and allows_http(realm))):
            raise CannotDo(
                f"{self._endpoint.host} names a token service without TLS, so no login was sent.",
                "Ask the registry's owner for an https:// realm.",
                cause="registry-denied",
            )
        query = {"service": self._challenge.get("service"), "scope": scopes}
        if self.login and self.login.identity_token:
            form = query | {
                "scope": " ".join(scopes),
                "grant_type": "refresh_token",
                "refresh_token": self.login.identity_token,
                "client_id": "envbuild",
            }
            # A redirect would carry the form, and the secret in it, to wherever it points.
            return self._endpoint.send("POST", realm, data=form, allow_redirects=False)
        return self._endpoint.send("GET", realm, self.login.basic if self.login else None, params=query)

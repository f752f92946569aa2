"""Answers a registry's Basic and Bearer challenges, and renews tokens before they expire."""

import re
import threading
import time
from functools import cached_property
from urllib.request import parse_http_list

import msgspec
import requests

from envbuild.errors import CannotDo
from envbuild.registry.credentials import Login, login_for
from envbuild.registry.endpoint import Endpoint, allows_http
from envbuild.registry.reference import Reference
from envbuild.registry.responses import body_of, raise_refusal

Scopes = tuple[str, ...]

# A token that dies on the way to the registry would cost a whole layer's upload.
_TRUSTED_SHARE_OF_LIFETIME = 0.8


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
        return login_for(self._reference)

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
                grant = msgspec.json.decode(body_of(response), type=_Grant, strict=False)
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

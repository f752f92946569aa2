"""How a registry is reached: its address, plain HTTP or TLS, private CAs and client certificates."""

import ipaddress
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
import requests
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from envbuild.base import http, network
from envbuild.base.blobs import digest_of, hex_of
from envbuild.base.errors import CannotDo
from envbuild.base.files import write_whole
from envbuild.base.paths import cache_home
from envbuild.base.terminal import without_credentials
from envbuild.oci.spec import MAX_DOCUMENT_BYTES
from envbuild.registry.reference import DOCKER_HUB

_LONGEST_COMPLAINT = 500


def allows_http(url: str) -> bool:
    insecure = os.environ.get("ENVBUILD_INSECURE_REGISTRIES", "").replace(",", " ").split()
    return _is_loopback(url) or urlsplit(url).netloc in insecure


def docker_folder() -> Path:
    return Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")


class Endpoint:
    def __init__(self, host: str) -> None:
        self.host = host

    @cached_property
    def url(self) -> str:
        address = f"registry-1.{DOCKER_HUB}" if self.host == DOCKER_HUB else self.host
        if not allows_http(plain := f"http://{address}"):
            return f"https://{address}"
        try:
            # A TLS server answers plain HTTP with 400, or hangs up.
            with self.send("GET", f"{plain}/v2/", allow_redirects=False) as answer:
                if answer.status_code != 400 and not answer.is_redirect:
                    return plain
        except requests.ConnectionError as cut:
            try:
                self.send("GET", f"https://{address}/v2/", allow_redirects=False).close()
            except requests.exceptions.SSLError as error:
                if "CERTIFICATE" not in str(error):
                    raise cut from None
        return f"https://{address}"

    def owns(self, url: str) -> bool:
        """Whether credentials for this registry may go to `url`."""
        return not http.session().should_strip_auth(self.url, url)  # type: ignore[no-untyped-call]

    def send(
        self, method: str, url: str, authorization: str | None = None, **options: Any
    ) -> requests.Response:
        """A streamed response. requests drops `authorization` when a redirect leaves the host."""

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers.pop("Cookie", None)  # Harbor takes a client with cookies for a browser.
            if authorization:
                request.headers["Authorization"] = authorization
            return request

        if _is_loopback(url):
            options["proxies"] = {"no_proxy": urlsplit(url).hostname}
        options.setdefault("timeout", http.timeout())
        return http.session().request(method, url, auth=sign, stream=True, **self._tls, **options)

    @cached_property
    def _tls(self) -> dict[str, Any]:
        """What Docker and Podman keep in certs.d: *.crt adds a CA; *.cert and *.key identify the client."""
        configuration = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        roots = [top / engine for top in (configuration, Path("/etc")) for engine in ("docker", "containers")]
        folders = [root / "certs.d" / self.host for root in (docker_folder(), *roots)]
        files = [file for one in folders if os.access(one, os.R_OK) for file in sorted(one.iterdir())]
        options: dict[str, Any] = {"verify": network.ca_bundle() or True}
        if authorities := [file for file in files if file.suffix == ".crt"]:
            options["verify"] = _bundle([Path(network.ca_bundle() or DEFAULT_CA_BUNDLE_PATH), *authorities])
        if client := next((file for file in files if file.suffix == ".cert"), None):
            options["cert"] = str(client), str(client.with_suffix(".key"))
        return options


def _bundle(files: list[Path]) -> str:
    certificates = b"\n".join(file.read_bytes() for file in files)
    path = cache_home() / "certificates" / f"{hex_of(digest_of(certificates))}.pem"
    write_whole(path, certificates, durable=False)
    return str(path)


def _is_loopback(url: str) -> bool:
    name = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name == "localhost"


class _RegistryError(msgspec.Struct):
    code: object = None
    message: object = None
    detail: object = None  # Any JSON. It often holds the only reason that says what to do.

    def __str__(self) -> str:
        parts = filter(None, (self.code, self.message, self.detail))
        return ": ".join(one if isinstance(one, str) else msgspec.json.encode(one).decode() for one in parts)


class _RegistryErrors(msgspec.Struct):
    errors: list[_RegistryError]


def read_body(response: requests.Response, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    body = bytearray()
    for chunk in response.iter_content(1 << 16):
        body += chunk
        if len(body) > limit:
            raise CannotDo(f"The registry sent a document past the limit of {limit:,} bytes.")
    return bytes(body)


def raise_refusal(response: requests.Response) -> None:
    """Like `raise_for_status`, but with the registry's own words in place of the address."""
    if not response.ok:
        with response:
            raise requests.HTTPError(_error_text(read_body(response)), response=response)


def _error_text(body: bytes) -> str:
    """Empty unless the body is an error in the specification's form."""
    try:
        words = "; ".join(map(str, msgspec.json.decode(body, type=_RegistryErrors).errors))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return ""
    # An address's query may hold an upload's state or a signature.
    words = re.sub(r"(://[^\s?]*)\?[^\s\"]*", r"\1", without_credentials(words[: 10 * _LONGEST_COMPLAINT]))
    return " ".join(words.split())[:_LONGEST_COMPLAINT]

"""HTTP for mirrors and registries: one session, one retry policy, and downloads that resume."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
import tenacity
import urllib3
from requests.adapters import HTTPAdapter

from envbuild import __version__
from envbuild.base.blobs import Blobs, hex_of
from envbuild.base.errors import BadInput, CannotDo
from envbuild.base.files import CHUNK
from envbuild.base.network import ca_bundle
from envbuild.base.terminal import Advance

Get = Callable[[dict[str, str]], requests.Response]

TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
_BROKEN_TRANSFER = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
    urllib3.exceptions.HTTPError,
)
_LONGEST_PAUSE = 120


def timeout() -> tuple[float, float]:
    """Seconds to connect, and seconds of silence after which a transfer counts as stalled."""
    text = os.environ.get("ENVBUILD_TIMEOUT") or os.environ.get("PIP_DEFAULT_TIMEOUT") or "60"
    if not text.replace(".", "", 1).isdecimal() or not (silence := float(text)):
        raise BadInput(f"ENVBUILD_TIMEOUT or PIP_DEFAULT_TIMEOUT is {text!r}, not a number of seconds.")
    return min(silence, 15), silence


class _Session(requests.Session):
    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        # Given with each request, since requests lets variables overrule `Session.verify`.
        if options.get("verify") in (None, True):
            options["verify"] = ca_bundle() or True
        return super().request(*arguments, **options)


@cache
def session() -> requests.Session:
    """Proxies and ~/.netrc are requests' own work. Pass `timeout()` with each request."""
    shared = _Session()
    shared.headers["User-Agent"] = f"envbuild/{__version__}"
    for scheme in ("http://", "https://"):
        shared.mount(scheme, HTTPAdapter(pool_maxsize=32))
    return shared


def get(url: str, headers: dict[str, str] | None = None) -> requests.Response:
    return session().get(url, headers=headers, stream=True, timeout=timeout())


def status_of(error: BaseException) -> int | None:
    is_answer = isinstance(error, requests.HTTPError)
    return getattr(getattr(error, "response", None), "status_code", None) if is_answer else None


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError):
        return status_of(error) in TRANSIENT_STATUSES
    return isinstance(error, _BROKEN_TRANSFER) and not isinstance(error, requests.exceptions.SSLError)


def _pause(attempt: tenacity.RetryCallState) -> float:
    response = getattr(attempt.outcome and attempt.outcome.exception(), "response", None)
    if response is not None and (asked := response.headers.get("Retry-After")):
        with suppress(urllib3.exceptions.InvalidHeader):
            return min(urllib3.Retry().parse_retry_after(asked), _LONGEST_PAUSE)
    return tenacity.wait_exponential(multiplier=0.2)(attempt)


retrying = tenacity.retry(
    retry=tenacity.retry_if_exception(_is_transient),
    wait=_pause,
    stop=tenacity.stop_after_attempt(5),
    reraise=True,
)

FAILURES = (requests.RequestException, urllib3.exceptions.HTTPError)


def reason_for(error: Exception) -> str:
    """What a host did to cause one of `FAILURES`."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.SSLError):
        return "has a certificate that is not trusted (set SSL_CERT_FILE)"
    if isinstance(error, requests.exceptions.ProxyError):
        return "cannot be reached through the proxy"
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return "stopped answering"
    return "cannot be reached, or broke off"


def host_of(url: str) -> str:
    """What a message may say of an address, as the rest may hold a token."""
    return urlsplit(url).netloc.rpartition("@")[2]


def unreachable(what: str, url: str, error: Exception) -> CannotDo:
    return CannotDo(f"Cannot get {what}: {host_of(url)} {reason_for(error)}.", cause="source-unreachable")


def download(blobs: Blobs, digest: str, get: Get, advance: Advance, size: int | None = None) -> Path:
    """The blob's file, fetched unless it is here. Raises one of `FAILURES` when the server is at fault."""
    with blobs.lock(digest):
        if blobs.has(digest):
            advance(blobs.path(digest).stat().st_size)
            return blobs.path(digest)
        partial = blobs.partial(digest)
        transfer = _Transfer(partial, get, advance, size)
        resumed = transfer.received > 0
        transfer.finish()
        if transfer.hash.hexdigest() != hex_of(digest) and resumed:
            # What an earlier run left may be the damaged part.
            transfer.restart()
            transfer.finish()
        if (found := transfer.hash.hexdigest()) != hex_of(digest):
            partial.unlink()
            raise CannotDo(f"Expected {digest}, but received sha256:{found}.", cause="hash-mismatch")
        blobs.adopt(partial, digest)
        return blobs.path(digest)


class _Transfer:
    def __init__(self, partial: Path, get: Get, advance: Advance, size: int | None) -> None:
        self.partial, self.get, self.advance, self.size = partial, get, advance, size
        partial.touch()
        with partial.open("rb") as file:
            self.hash = hashlib.file_digest(file, "sha256")
            self.received = file.tell()
        advance(self.received)

    def restart(self) -> None:
        self.partial.write_bytes(b"")
        self.advance(-self.received)
        self.hash, self.received = hashlib.sha256(), 0

    def finish(self) -> None:
        while not self._continue():
            pass

    @retrying
    def _continue(self) -> bool:
        """Whether the end was reached. A cut that follows progress does not count against the retries."""
        headers = {"Accept-Encoding": "identity"}
        if self.received:
            headers["Range"] = f"bytes={self.received}-"
        with self.get(headers) as response:
            if response.status_code == 416 and self.received:
                return True
            response.raise_for_status()
            before = self.received
            if response.status_code != 206:
                self.restart()
            try:
                self._append(response)
            except _BROKEN_TRANSFER:
                if self.received <= before:
                    raise
                return False
        return True

    def _append(self, response: requests.Response) -> None:
        with self.partial.open("ab") as file:
            while chunk := response.raw.read(CHUNK, decode_content=False):
                file.write(chunk)
                self.hash.update(chunk)
                self.received += len(chunk)
                self.advance(len(chunk))
                if self.size is not None and self.received > self.size:
                    return

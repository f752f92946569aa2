"""One repository of a registry: signed requests, manifests, and errors in plain words."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests

from envbuild.base import http
from envbuild.base.blobs import digest_of
from envbuild.base.errors import BadInput, CannotDo
from envbuild.oci.spec import INDEX_TYPES, MANIFEST_TYPES
from envbuild.registry.auth import Authorizer
from envbuild.registry.endpoint import Endpoint, raise_refusal, read_body
from envbuild.registry.reference import Reference

_ACCEPT = {"Accept": ", ".join(MANIFEST_TYPES + INDEX_TYPES)}
_SHORT_PAUSE = 3


class Unavailable(CannotDo):
    """The registry is busy or out of reach, so a later try may work."""


class NotFound(BadInput):
    """The registry has no such image."""

    cause = "image-not-found"


class Client:
    """Threads may share one. Its methods raise `http.FAILURES`; call them inside `explaining`."""

    def __init__(self, reference: Reference, *, push: bool = False) -> None:
        self.reference = reference
        self._scope = f"repository:{reference.path}:{'pull,push' if push else 'pull'}"
        self._endpoint = Endpoint(reference.host)
        self._authorizer = Authorizer(self._endpoint, reference)
        self._is_hurried = False

    def stream(
        self, method: str, place: str, also_read: str | None = None, **options: Any
    ) -> requests.Response:
        """`place` is a path below the repository, or an address that the registry gave out."""
        url = urljoin(f"{self._endpoint.url}/v2/{self.reference.path}/", place)
        if not self._endpoint.owns(url):
            return self._endpoint.send(method, url, **options)
        scopes = (self._scope, f"repository:{also_read}:pull") if also_read else (self._scope,)
        authorization = self._authorizer.header(scopes)
        response = self._endpoint.send(method, url, authorization, **options)
        # A challenge from the far end of a redirect is not the registry's, and gets no answer.
        if response.status_code == 401 and self._endpoint.owns(response.url):
            response.close()
            self._authorizer.challenged(response, authorization)
            response = self._endpoint.send(method, url, self._authorizer.header(scopes), **options)
        return response

    def call(
        self, method: str, place: str, *, tolerate: Collection[int] = (), **options: Any
    ) -> tuple[requests.Response, bytes]:
        """A response and its small body. Any error status but those tolerated is raised."""
        with self.stream(method, place, **options) as response:
            if response.status_code not in tolerate:
                self.check(response)
            return response, read_body(response)

    def check(self, response: requests.Response) -> None:
        """Raises an error status."""
        try:
            raise_refusal(response)
        except requests.HTTPError as error:
            pause = response.headers.get("Retry-After", "0")
            if self._is_hurried and not (pause.isdecimal() and int(pause) <= _SHORT_PAUSE):
                raise self._explained("reach", error) from None
            raise

    @contextmanager
    def hurried(self) -> Iterator[None]:
        """For optional requests: a long Retry-After counts as a failure and is not waited for."""
        self._is_hurried = True
        try:
            yield
        finally:
            self._is_hurried = False

    @http.retrying
    def manifest(self, target: str) -> tuple[str, bytes] | None:
        """The media type and verified bytes of the manifest or index with this tag or digest."""
        response, body = self.call("GET", f"manifests/{target}", headers=_ACCEPT, tolerate=[404])
        if not response.ok:
            return None
        media_type = response.headers.get("Content-Type", "").partition(";")[0].strip()
        if media_type not in MANIFEST_TYPES + INDEX_TYPES:
            raise BadInput(
                f"{self.reference.repository} holds {target} as {media_type!r}, which is not an OCI "
                "or Docker schema 2 manifest."
            )
        expected = target if ":" in target else response.headers.get("Docker-Content-Digest", "")
        if expected.startswith("sha256:") and digest_of(body) != expected:
            raise self.damaged(expected)
        return media_type, body

    @http.retrying
    def put_manifest(self, target: str, media_type: str, body: bytes) -> requests.Response:
        return self.call("PUT", f"manifests/{target}", data=body, headers={"Content-Type": media_type})[0]

    def damaged(self, digest: str) -> CannotDo:
        return CannotDo(
            f"{self.reference.repository} sent {digest} corrupt: its bytes do not match that digest.",
            "Nothing of it was kept. If it happens again, have it deleted from the registry and pushed anew.",
            cause="hash-mismatch",
        )

    @contextmanager
    def explaining(self, verb: str) -> Iterator[None]:
        """Turns a failed request into one line. It names hosts alone, as an address may hold a token."""
        try:
            yield
        except http.FAILURES as error:
            raise self._explained(verb, error) from None

    def _explained(self, verb: str, error: Exception) -> CannotDo:
        host, action = self.reference.host, f"Cannot {verb} {self.reference}"
        url = getattr(getattr(error, "request", None), "url", None) or f"//{host}"
        response = error.response if isinstance(error, requests.HTTPError) else None
        # requests' own message ends with the address, which may hold a token.
        is_complaint = response is not None and str(error) and f"for url: {response.url}" not in str(error)
        said = f" ({error})" if is_complaint else ""
        if response is not None and response.status_code in (401, 403) and not response.history:
            reason = "refused your credentials" if self._authorizer.login else "wants credentials"
            return CannotDo(
                f"{action}: {host} {reason}{said}.",
                f"Run `docker login {host}` with an account that may {verb} there, and check the name.",
                cause="registry-denied",
            )
        reason = f"{urlsplit(url).netloc.rpartition('@')[2]} {http.reason_for(error)}"
        is_final = response is not None and response.status_code not in (408, 429, 500, 502, 503, 504)
        return (CannotDo if is_final else Unavailable)(
            f"{action}: {reason}{said}.",
            "Check the registry, and the proxy and CA settings. Finished transfers are kept.",
            cause="source-unreachable",
        )

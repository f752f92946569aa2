"""Uploads blobs: skips those that the registry has, mounts those it has elsewhere, and resumes the rest."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

import requests

from envbuild.base import http
from envbuild.base.blobs import digest_of_file, key_of
from envbuild.base.errors import CannotDo
from envbuild.base.files import CHUNK
from envbuild.base.terminal import Advance
from envbuild.oci.spec import Descriptor
from envbuild.oci.store import Store, StoreRecord
from envbuild.registry.client import Client
from envbuild.registry.reference import Reference, parse_reference

_OCTETS = {"Content-Type": "application/octet-stream"}
_REFUSALS = frozenset(range(400, 500)) - {408, 429}


def note_holder(store: Store, reference: Reference, digest: str) -> None:
    """Remembers that this repository has the blob, so that others in its registry can mount it."""
    store.write_record(StoreRecord.BLOB_HOLDER, key_of(reference.host, digest), reference.path)


class Uploader:
    """Sends blobs to one repository. Threads may share one."""

    def __init__(self, reference: str | Reference, store: Store | None = None) -> None:
        self.client = Client(parse_reference(reference), push=True)
        self.store = store or Store()
        self.uploaded: set[str] = set()  # The blobs that were neither there nor mounted.

    def send(self, descriptor: Descriptor, path: Path, advance: Advance = lambda _: None) -> None:
        key = key_of(self.client.reference.repository, descriptor.digest)
        with self.client.explaining("push"), self.store.lock(key):
            upload = _Upload(self.client, self.store, key, descriptor, path, advance)
            while not upload.proceed():
                pass
            upload.reached(descriptor.size)
            self.store.delete_record(StoreRecord.UPLOAD, key)
            note_holder(self.store, self.client.reference, descriptor.digest)
            if upload.sent_any:
                self.uploaded.add(descriptor.digest)


class _Upload:
    """One PATCH with the whole blob, as Docker sends it: some registries take no smaller chunks.

    After a cut, the registry is asked how much it kept. The session's address is in the store, so the next
    run can ask too.
    """

    def __init__(
        self, client: Client, store: Store, key: str, blob: Descriptor, path: Path, advance: Advance
    ) -> None:
        self.client, self.store, self.key = client, store, key
        self.blob, self.path, self.advance = blob, path, advance
        self.start = self.position = self.most_kept = 0
        self.sent_any = False

    @http.retrying
    def proceed(self) -> bool:
        """Whether the blob is in. A cut that follows progress does not count against the retries."""
        self.advance(0)  # So that no retry follows an interrupt.
        if self.client.call("HEAD", f"blobs/{self.blob.digest}", tolerate=[404])[0].ok:
            return True
        if self.path.stat().st_size != self.blob.size:
            raise self._damaged()
        location, self.start = self._open_session()
        if self.start > self.most_kept:
            self.most_kept = self.start
            return False
        if location is None:
            return True
        try:
            self._finish(location)
        except requests.HTTPError as error:
            if error.response is None or error.response.status_code not in _REFUSALS:
                raise
            self.store.delete_record(StoreRecord.UPLOAD, self.key)
            if digest_of_file(self.path) != self.blob.digest:
                raise self._damaged() from None
            if not self.start and error.response.status_code not in (404, 416):
                raise
            # The session expired, or what it held was no good: a broken transfer, to be tried afresh.
            raise requests.ConnectionError(request=error.request) from None
        return True

    def _open_session(self) -> tuple[str | None, int]:
        """Where to send, and how many bytes are there already. Nowhere, if a mount did the work."""
        if earlier := self.store.read_record(StoreRecord.UPLOAD, self.key, str):
            # An address that no longer answers is tried only once.
            self.store.delete_record(StoreRecord.UPLOAD, self.key)
            response, _ = self.client.call("GET", earlier, tolerate=range(400, 600))
            kept = re.fullmatch(r"(?:bytes=)?0-(\d{1,15})", response.headers.get("Range", ""))
            # "0-0" stands for no bytes as well as for one.
            if response.status_code == 204 and kept and 0 < int(kept[1]) < self.blob.size:
                return self._follow(response, earlier), int(kept[1]) + 1
        response = self._mount_or_begin()
        return None if response.status_code == 201 else self._follow(response), 0

    def _mount_or_begin(self) -> requests.Response:
        reference = self.client.reference
        holder = self.store.read_record(
            StoreRecord.BLOB_HOLDER, key_of(reference.host, self.blob.digest), str
        )
        if holder and holder != reference.path:
            with suppress(requests.HTTPError):
                query = {"mount": self.blob.digest, "from": holder}
                return self.client.call("POST", "blobs/uploads/", params=query, also_read=holder)[0]
        return self.client.call("POST", "blobs/uploads/")[0]

    def _follow(self, response: requests.Response, otherwise: str | None = None) -> str:
        if not (place := response.headers.get("Location", otherwise)):
            raise CannotDo(f"{self.client.reference.host} gave no address to upload to. Is it a registry?")
        self.store.write_record(StoreRecord.UPLOAD, self.key, location := urljoin(response.url, place))
        return location

    def _finish(self, location: str) -> None:
        self.sent_any = True
        if self.start < self.blob.size:
            span = {"Content-Range": f"{self.start}-{self.blob.size - 1}"} if self.start else {}
            # One number, or the short wait for a connection would also be the limit for each write.
            response, _ = self.client.call(
                "PATCH", location, data=self, headers=_OCTETS | span, timeout=http.timeout()[1]
            )
            location = self._follow(response, location)
        # The registry hashes what it received, so a blob that was damaged here goes no further.
        self.client.call("PUT", location, params={"digest": self.blob.digest}, headers=_OCTETS)

    def _damaged(self) -> CannotDo:
        if self.path == self.store.path(self.blob.digest):
            self.path.unlink(missing_ok=True)
        return CannotDo(
            f"The local copy of {self.blob.digest} is corrupt, and was not published.",
            "Build or pull the image again, which replaces it.",
            cause="hash-mismatch",
        )

    def reached(self, position: int) -> None:
        self.advance(position - self.position)
        self.position = position

    # The request's body. requests would read a plain file 16 kB at a time.

    def __len__(self) -> int:
        return self.blob.size - self.start

    def __iter__(self) -> Iterator[memoryview]:
        buffer = memoryview(bytearray(CHUNK))
        with self.path.open("rb", buffering=0) as file:
            file.seek(self.start)
            while size := file.readinto(buffer):
                yield buffer[:size]
                self.reached(file.tell())

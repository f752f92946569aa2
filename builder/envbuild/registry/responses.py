"""Reads what a registry sends, within a limit."""

import re

import msgspec
import requests

from envbuild.errors import CannotDo
from envbuild.image.oci import MAX_DOCUMENT_BYTES
from envbuild.terminal import without_credentials

_LONGEST_COMPLAINT = 500


class _Complaint(msgspec.Struct):
    code: object = None
    message: object = None
    detail: object = None  # Any JSON. It often holds the only reason that says what to do.

    def __str__(self) -> str:
        parts = filter(None, (self.code, self.message, self.detail))
        return ": ".join(one if isinstance(one, str) else msgspec.json.encode(one).decode() for one in parts)


class _Complaints(msgspec.Struct):
    errors: list[_Complaint]


def body_of(response: requests.Response, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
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
            raise requests.HTTPError(_complaint_in(body_of(response)), response=response)


def _complaint_in(body: bytes) -> str:
    """Nothing unless it is in the specification's form."""
    try:
        words = "; ".join(map(str, msgspec.json.decode(body, type=_Complaints).errors))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return ""
    # An address's query may hold an upload's state or a signature.
    words = re.sub(r"(://[^\s?]*)\?[^\s\"]*", r"\1", without_credentials(words[: 10 * _LONGEST_COMPLAINT]))
    return " ".join(words.split())[:_LONGEST_COMPLAINT]

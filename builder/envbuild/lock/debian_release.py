"""Reads a Debian suite's Release file, and believes it only if it is signed, current and of that suite."""

import os
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path

import pysequoia
from debian.deb822 import Release

from envbuild import http
from envbuild.errors import BadInput, CannotDo
from envbuild.lock import mirrors
from envbuild.terminal import say

SHIPPED_KEYS = Path(__file__).with_name("debian-keys.asc")
# The security index is valid for a week, and mirrors that are copied weekly run past that.
_GRACE_DAYS = "7"


def suite_root(source: str, suite: str) -> str:
    return f"{mirrors.debian(source)}/dists/{suite}"


def fetch_release(source: str, suite: str) -> Release:
    root = suite_root(source, suite)
    try:
        signed = _fetch(f"{root}/InRelease")
    except http.FAILURES as error:
        raise http.unreachable(f"Debian's index of {suite}", root, error) from None
    what = f"The index of {suite} on {http.host_of(root)}"
    release = Release(_verified_text(signed, what))
    # The same keys sign every suite, so a signature alone does not say that this is the one asked for.
    names = [release[key] for key in ("Codename", "Suite") if key in release]
    if names and suite not in names:
        raise CannotDo(f"{what} is that of {names[0]}.", "Use another Debian mirror.", cause="hash-mismatch")
    if "Valid-Until" in release:
        _check_expiry(release["Valid-Until"], what)
    return release


@http.retrying
def _fetch(url: str) -> bytes:
    response = http.get(url, {"Cache-Control": "max-age=0"})  # A proxy's copy may be old.
    response.raise_for_status()
    return response.content


def _verified_text(signed: bytes, what: str) -> bytes:
    """One good signature is enough: the others may be by keys newer than these."""
    keyring = os.environ.get("ENVBUILD_DEBIAN_KEYRING") or SHIPPED_KEYS
    try:
        keys = pysequoia.Cert.split_bytes(Path(keyring).read_bytes())
    except (OSError, RuntimeError):
        fix = "Set ENVBUILD_DEBIAN_KEYRING to a file that `gpg --export` wrote."
        raise BadInput(f"Cannot read OpenPGP keys from {keyring}.", fix) from None
    try:
        return pysequoia.verify(signed, store=lambda _: keys).bytes or b""
    except (OSError, RuntimeError):
        signer = "Debian" if keyring == SHIPPED_KEYS else f"a key in {keyring}"
        fix = "If the mirror signs with a key of its own, set ENVBUILD_DEBIAN_KEYRING to that key's file."
        raise CannotDo(f"{what} is not signed by {signer}.", fix, cause="hash-mismatch") from None


def _check_expiry(valid_until: str, what: str) -> None:
    grace = os.environ.get("ENVBUILD_DEBIAN_GRACE_DAYS") or _GRACE_DAYS
    if not grace.isdecimal():
        raise BadInput(f"ENVBUILD_DEBIAN_GRACE_DAYS is {grace!r}, not a number of days.")
    try:
        end = parsedate_to_datetime(valid_until)
    except ValueError:
        raise CannotDo(f"{what} is valid until {valid_until!r}, which is not a date.") from None
    days_over = (datetime.now(UTC) - end.replace(tzinfo=end.tzinfo or UTC)).days
    message = f"{what} expired on {end.date()}, so it may lack security updates."
    if days_over >= int(grace):
        raise CannotDo(message, cause="index-expired")
    if days_over >= 0:
        say(f"warning: {message}")

"""Debian's services: a suite's verified Release file, and snapshots of files that have left the mirror."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import quote, urlsplit

import msgspec
import pysequoia
from debian.deb822 import Release

from envbuild.base import http
from envbuild.base.errors import BadInput, CannotDo
from envbuild.base.parallel import once
from envbuild.base.terminal import say
from envbuild.fetch import mirrors
from envbuild.matrix.base_system import base_system
from envbuild.model.lock import Package

SHIPPED_KEYS = Path(__file__).with_name("debian-keys.asc")
# The security index is valid for a week, and mirrors that are copied weekly run past that.
_GRACE_DAYS = "7"
_SNAPSHOTS = "ENVBUILD_DEBIAN_SNAPSHOTS"


def suite_root(source: str, suite: str) -> str:
    return f"{mirrors.debian(source)}/dists/{suite}"


def fetch_release(source: str, suite: str) -> Release:
    """Refuses one that is unsigned, expired or of another suite."""
    root = suite_root(source, suite)
    try:
        signed = _fetch_signed(f"{root}/InRelease")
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
def _fetch_signed(url: str) -> bytes:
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


class _Build(msgspec.Struct):
    architecture: str
    hash: str


class _Builds(msgspec.Struct):
    result: list[_Build]


def find_snapshot(package: Package) -> str | None:
    """The file's address. The service is not trusted: what it sends must have the lock's hash."""
    if not (root := _find_service()):
        return None
    url = f"{root}/mr/binary/{quote(package.name)}/{quote(package.version)}/binfiles"
    try:
        builds = _fetch_builds(url)
    except (*http.FAILURES, msgspec.DecodeError) as error:
        is_busy = http.status_of(error) in http.TRANSIENT_STATUSES
        reason = (
            "gave a malformed answer" if isinstance(error, msgspec.DecodeError) else http.reason_for(error)
        )
        message = f"Debian's snapshot service at {http.host_of(url)} {reason}."
        if is_busy:  # That will pass, so it is no reason to change a lock.
            fix = f"Try again later, or set {_SNAPSHOTS}=off to pin the Debian packages again."
            raise CannotDo(message, fix, cause="source-unreachable") from None
        say(message)
        return None
    ours = (one for one in builds if package.filename.endswith(f"_{one.architecture}.deb"))
    return next((f"{root}/file/{quote(one.hash, '')}" for one in ours), None)


def service_named_by(release: Mapping[str, str]) -> str | None:
    """Where a signed Release file names no service, it is beside the archive's other services."""
    if "/archive/" in (template := release.get("Snapshots", "")):
        return template.partition("/archive/")[0]
    host = urlsplit(release.get("Changelogs", "")).hostname
    if host and release.get("Origin") == "Debian":
        return f"https://snapshot.{'.'.join(host.split('.')[-2:])}"
    return None


@once
def _find_service() -> str | None:
    if chosen := os.environ.get(_SNAPSHOTS):
        return None if chosen == "off" else chosen.rstrip("/")
    return service_named_by(fetch_release("main", base_system().codename))


@http.retrying
def _fetch_builds(url: str) -> list[_Build]:
    with http.get(url) as response:
        if response.status_code == 404:
            return []
        response.raise_for_status()
        return msgspec.json.decode(response.content, type=_Builds).result

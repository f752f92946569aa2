"""Finds a Debian file that the mirrors have dropped on Debian's snapshot service, which keeps them all."""

import os
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

import msgspec

from envbuild import http
from envbuild.errors import CannotDo
from envbuild.lock.debian_release import fetch_release
from envbuild.lock.model import Package
from envbuild.lock.system import system
from envbuild.parallel import once
from envbuild.terminal import say

_SETTING = "ENVBUILD_DEBIAN_SNAPSHOTS"


class _Build(msgspec.Struct):
    architecture: str
    hash: str


class _Builds(msgspec.Struct):
    result: list[_Build]


def find_snapshot(package: Package) -> str | None:
    """The file's address. The service is not trusted: what it sends must have the lock's hash."""
    if not (root := _service()):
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
            fix = f"Try again later, or set {_SETTING}=off to pin the Debian packages again."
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
def _service() -> str | None:
    if chosen := os.environ.get(_SETTING):
        return None if chosen == "off" else chosen.rstrip("/")
    return service_named_by(fetch_release("main", system().codename))


@http.retrying
def _fetch_builds(url: str) -> list[_Build]:
    with http.get(url) as response:
        if response.status_code == 404:
            return []
        response.raise_for_status()
        return msgspec.json.decode(response.content, type=_Builds).result

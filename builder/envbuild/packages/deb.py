"""A Debian package as the files it installs on a merged-/usr system, with dpkg's records of them."""

import gzip
import lzma
import re
import stat
import tarfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any, cast

import zstandard
from debian.arfile import ArError, ArFile
from debian.deb822 import Deb822

from envbuild.packages.entries import Entry, Malformed, file, guarded, tar_entries, under

LINKED_FOLDERS = {f"/{name}": f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64")}
LINKED_FOLDERS |= {"/var/run": "/run", "/var/lock": "/run/lock"}

_LINKED = re.compile(f"^({'|'.join(LINKED_FOLDERS)})(?=/|$)")
_OPENERS: dict[str, Callable[[Any], Any]] = {
    ".xz": lzma.open,
    ".gz": gzip.open,
    ".zst": zstandard.open,
    "": lambda member: member,
}


def merged(path: str) -> str:
    return _LINKED.sub(lambda top: LINKED_FOLDERS[top[1]], path)


def deb_control(archive: Path, name: str) -> dict[str, Entry]:
    """The control files by name: control, postinst, conffiles and so on."""
    files = {}
    for entry in guarded(_part(archive, "control"), name, archive.stat().st_size):
        entry.read()
        files[entry.path[1:]] = entry
    return files


def control_fields(control: dict[str, Entry]) -> Deb822:
    return Deb822(control["control"].read().decode())


def dpkg_name(fields: Deb822) -> str:
    architecture = f":{fields['Architecture']}" if fields.get("Multi-Arch") == "same" else ""
    return f"{fields['Package']}{architecture}"


def deb_entries(archive: Path, name: str) -> Iterator[Entry]:
    return guarded(_installed(archive, name), name, archive.stat().st_size)


def _installed(archive: Path, name: str) -> Iterator[Entry]:
    listed = ["/."]
    for entry in _part(archive, "data"):
        listed.append(entry.path)
        entry.path = merged(entry.path)
        if entry.owner != (0, 0):
            # A rootless engine may have no ids but root's. Set-id bits would then grant root's rights.
            entry.owner, entry.mode = (0, 0), entry.mode & ~(stat.S_ISUID | stat.S_ISGID)
        if entry.kind == tarfile.LNKTYPE:
            entry.link = merged(entry.link)
        yield entry
    control = deb_control(archive, name)
    stem = under("/var/lib/dpkg/info", dpkg_name(control_fields(control)))
    yield file(f"{stem}.list", "\n".join(listed) + "\n")
    for kind, entry in control.items():
        if kind != "control":
            yield file(f"{stem}.{kind}", entry.read(), entry.mode)


def _part(archive: Path, part: str) -> Iterator[Entry]:
    with archive.open("rb") as outer:
        try:
            members = {member.name: member for member in ArFile(fileobj=outer).getmembers()}
        except (ArError, OSError) as error:
            raise Malformed(str(error)) from None
        for suffix, opener in _OPENERS.items():
            if member := members.get(f"{part}.tar{suffix}"):
                with closing(cast(IO[bytes], opener(member))) as stream:
                    yield from tar_entries(stream, "")
                return
    raise Malformed(f"it has no {part} archive")

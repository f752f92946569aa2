"""Unpacks pinned conda packages to run on this machine, such as the image's Python and compilers."""

import os
import platform
import shutil
from collections.abc import Sequence
from pathlib import Path

from envbuild.base.blobs import key_of
from envbuild.base.errors import CannotDo
from envbuild.base.permissions import permissions
from envbuild.fetch.downloads import DownloadRecord, Downloads
from envbuild.model.environment import X86_64
from envbuild.model.lock import Package
from envbuild.model.versions import line_of
from envbuild.packages.conda import conda_entries, conda_info, without_bzip2
from envbuild.packages.entries import extract


def fetch_conda_archive(downloads: Downloads, package: Package) -> tuple[Path, str]:
    """The package's file and its name. Python is read up to three times, so its bzip2 is undone once."""
    archive = downloads.fetch("conda", package)
    if package.name != "python" or not package.filename.endswith(".bz2"):
        return archive, package.filename
    with downloads.lock(f"plain {package.sha256}"):
        if not (
            digest := downloads.read_record(DownloadRecord.PLAIN_TAR, package.sha256, str)
        ) or not downloads.has(digest):
            with downloads.writing() as plain:
                for chunk in without_bzip2(archive, package.filename):
                    plain.write(chunk)
            downloads.write_record(DownloadRecord.PLAIN_TAR, package.sha256, digest := plain.digest)
    return downloads.path(digest), package.filename.removesuffix(".bz2")


def unpack_tools(downloads: Downloads, packages: Sequence[Package]) -> Path:
    """Returns the prefix that holds them. It is unpacked again if any file in it has changed."""
    if platform.machine() != X86_64.machine or platform.libc_ver()[0] != "glibc":
        raise CannotDo("Building runs the image's Python, so it needs x86-64 Linux with glibc.")
    key = key_of([package.sha256 for package in packages], str(downloads.root))[:16]
    prefix = downloads.root / "tools" / key
    with downloads.lock(key):
        if downloads.read_record(DownloadRecord.TOOLS, key, str) != _fingerprint(prefix):
            shutil.rmtree(prefix, ignore_errors=True)
            if not permissions.trust_project:
                for package in packages:
                    downloads.fetch_from_conda_forge(package)
            downloads.fetch_all("conda", list(packages))
            python = next((line_of(one.version) for one in packages if one.name == "python"), "")
            for package in packages:
                archive, filename = fetch_conda_archive(downloads, package)
                extract(conda_entries(archive, filename, str(prefix), python), prefix)
            downloads.write_record(DownloadRecord.TOOLS, key, _fingerprint(prefix))
    return prefix


def unpack_bare_python(downloads: Downloads, conda: Sequence[Package]) -> Path:
    """The interpreter without its libraries, which is enough to compile bytecode."""
    return unpack_tools(downloads, [package for package in conda if package.name == "python"]) / "bin/python"


def unpack_python(downloads: Downloads, conda: Sequence[Package]) -> Path:
    unused = {package.name: package for package in conda}
    needed = [unused.pop("python")]
    for package in needed:
        depends = conda_info(*fetch_conda_archive(downloads, package)).depends
        needed += [unused.pop(name) for name in depends if name in unused]
    return unpack_tools(downloads, needed) / "bin/python"


def _fingerprint(prefix: Path) -> str:
    """Whoever runs these tools sets PYTHONDONTWRITEBYTECODE, so any change here is damage."""
    files = sorted(f"{parent}/{name}" for parent, _, names in os.walk(prefix) for name in names)
    return key_of([(path, os.lstat(path).st_ctime_ns) for path in files])

"""Debian's packages outside Debian: unpacked under a folder, and made to work from there.

Their programs always start on the locked glibc, through its own loader, so they run on any host. Their
libraries are loaded into Python: the locked ones where the host's glibc can load them, else the host's own.
Where neither serves, Python too starts on the locked glibc.
"""

import posixpath
import re
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from glob import escape
from pathlib import Path

from envbuild.audit.loader import Process
from envbuild.audit.system import System
from envbuild.base.templates import render
from envbuild.inspect import elf
from envbuild.inspect.tree import HostTree
from envbuild.install.host import Glibc, is_older_than_locked, parse_glibc
from envbuild.install.layout import Layout
from envbuild.model.environment import Environment
from envbuild.model.lock import Lock, Package
from envbuild.packages.deb import merged
from envbuild.packages.entries import MAX_BYTES_IN_MEMORY, Entry, file

LIBRARY_FOLDER = "/usr/lib/x86_64-linux-gnu"
LOADER = "ld-linux-x86-64.so.2"
# Binaries look for plug-ins and data, such as SoX's formats, in LIBRARY_FOLDER by its absolute path. A prefix
# does not fit in that string, so it becomes /proc/self/fd/NUMBER, and launchers open the folder there.
FOLDER_DESCRIPTOR = 251

_GLIBC = "libc6"
_ASSUMED_BY_WHEELS = "libstdc++6", "libgcc-s1", "zlib1g"
_BASE_LIBRARY = re.compile(r"(lib|zlib)(?!.*-(bin|common|modules|runtime)$).*")
_WANTED = re.compile(r"/(bin|lib|lib64|etc/alternatives/.*|usr/(?!share/doc/).*|var/lib/dpkg/info/.*\.list)")
_PLUG_INS = re.compile(re.escape(LIBRARY_FOLDER).encode() + rb"(?=/[\w+-][\w.+-]*[/\0])")
_COMPILER = re.compile(r"/usr/bin/x86_64-linux-gnu-(gcc|g\+\+|cpp|gfortran)-\d+")


@dataclass(frozen=True)
class Libraries:
    files: dict[str, str]  # Those that Python takes from the locked packages, by the name it asks for.
    with_glibc: bool = False


def select_packages(lock: Lock) -> tuple[Package, ...]:
    """The host has its own shell and tools, so of the base system only libraries are needed."""
    return (*(one for one in lock.base if _BASE_LIBRARY.fullmatch(one.name)), *lock.debian)


def relocate_entries(entries: Iterable[Entry], layout: Layout) -> Iterator[Entry]:
    """From a system's entries to the same under `layout.debian`."""
    root = layout.debian
    for entry in entries:
        if not _WANTED.fullmatch(path := entry.path):
            continue
        entry.path = root + path
        if entry.kind == tarfile.LNKTYPE:
            if not _WANTED.fullmatch(entry.link):
                continue
            entry.link = root + entry.link
        elif entry.kind == tarfile.SYMTYPE and entry.link.startswith("/"):
            entry.link = posixpath.relpath(merged(posixpath.normpath(entry.link)), posixpath.dirname(path))
        elif entry.kind == tarfile.REGTYPE and entry.size <= MAX_BYTES_IN_MEMORY:
            is_library = ".so" in posixpath.basename(path)
            if (is_library or entry.mode & 0o100) and entry.read().startswith(elf.MAGIC):
                entry.replace(binary := _PLUG_INS.sub(_through_descriptor, entry.read()))
                if not is_library and LOADER.encode() in binary[:4096]:
                    yield _launcher(path, layout)
                    entry.path += ".elf"
        yield entry


def _through_descriptor(folder: re.Match[bytes]) -> bytes:
    return f"/proc/self/fd/{FOLDER_DESCRIPTOR}".encode().ljust(len(folder[0]), b"/")


def _launcher(path: str, layout: Layout) -> Entry:
    """It takes the program's own place, since programs such as gcc start each other by their paths."""
    script = render(
        "folder-debian-program.sh.j2",
        program=f"{layout.debian}{path}.elf",
        options=[f"--sysroot={layout.debian}"] if _COMPILER.fullmatch(path) else [],
        folder=layout.debian + LIBRARY_FOLDER,
        loader=LOADER,
        descriptor=FOLDER_DESCRIPTOR,
    )
    return file(layout.debian + path, script, 0o755)


def choose_libraries(layout: Layout, environment: Environment, lock: Lock, glibc: Glibc) -> Libraries:
    """Reads the unpacked packages, and asks which libraries the host has."""
    tree = HostTree(layout.debian)
    folders = layout.debian + "/usr/lib", layout.debian + LIBRARY_FOLDER
    found = {name: f"{folder}/{name}" for folder in folders for name in tree.names(folder) if ".so" in name}
    locked = {name: path for name, path in found.items() if tree.elf(path)}
    host = Process(System(tree, {}, is_image=False, home="/"), [])

    def soname(name: str) -> str:
        library = tree.elf(locked[name])
        return (library and library.soname) or name

    def libraries_of(packages: Iterable[str]) -> set[str]:
        names = {posixpath.basename(path) for name in packages for path in _list_files(layout, name)}
        return set(map(soname, names & locked.keys()))

    in_glibc = libraries_of([_GLIBC])

    @cache
    def loads(name: str) -> bool:
        if name in in_glibc:
            return True
        if name not in locked or not (library := tree.elf(locked[name])):
            return False
        versions = (one for wanted in library.requires.values() for one in wanted if one.startswith("GLIBC_"))
        return all(parse_glibc(one) <= glibc for one in versions) and all(map(loads, library.needed))

    others = {name: path for name, path in locked.items() if soname(name) not in in_glibc}
    if not is_older_than_locked(glibc):
        # The host's basic libraries are then at least as new, and what it compiles may need that.
        basic = libraries_of(package.name for package in lock.base)
        hosts = {name for name in basic if host.find(name, None)}
        return Libraries({name: path for name, path in others.items() if soname(name) not in hosts})
    needed = libraries_of((*_ASSUMED_BY_WHEELS, *environment.debian))
    if all(loads(name) or host.find(name, None) for name in needed):
        return Libraries({name: path for name, path in others.items() if loads(name)})
    return Libraries(locked, with_glibc=True)


def _list_files(layout: Layout, package: str) -> list[str]:
    records = Path(layout.debian, "var/lib/dpkg/info")
    lists = (
        path for name in (escape(package), f"{escape(package)}:*") for path in records.glob(f"{name}.list")
    )
    return [line for path in lists for line in path.read_text(errors="replace").splitlines()]

"""A working Debian system from its packages, with the effects of their install scripts written out."""

import hashlib
import posixpath
import re
import struct
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from envbuild.base.templates import render
from envbuild.fetch import mirrors
from envbuild.matrix.base_system import base_system
from envbuild.packages.deb import LINKED_FOLDERS, control_fields, deb_control, deb_entries, dpkg_name, merged
from envbuild.packages.entries import Entry, file, folder, reading, symlink, under

_LEFT_OUT = re.compile(r"/usr/share/(man|info|locale|lintian)/|/usr/share/doc/[^/]+/(?!copyright$)")
_LIBRARY = re.compile(r"/usr/lib(/x86_64-linux-gnu)?/(lib|ld-)[^/]*\.so(?P<version>\.[\d.]+)?")
_ALTERNATIVE = re.compile(
    r"update-alternatives [^;|&]*?--install\s+(/[^\s$]+)\s+([^\s$/]+)\s+(/[^\s$]+)\s+(\d+)"
)
_CERTIFICATES = "/usr/share/ca-certificates/"
# Files that install scripts copy into place.
_COPIES = {
    "/usr/share/base-passwd/passwd.master": "/etc/passwd",
    "/usr/share/base-passwd/group.master": "/etc/group",
    "/usr/share/base-files/profile": "/etc/profile",
    "/usr/share/base-files/dot.bashrc": "/root/.bashrc",
    "/usr/share/libc-bin/nsswitch.conf": "/etc/nsswitch.conf",
}
# The format of /etc/ld.so.cache.
_X86_64_LIBC6 = 0x0303
_LITTLE_ENDIAN = 2
_HEADER = struct.Struct("<20sIIB19x")  # glibc's struct cache_file_new, in sysdeps/generic/dl-cache.h.
_ENTRY = struct.Struct("<iII12x")


def system_entries(archives: Iterable[tuple[str, Path]]) -> Iterator[Entry]:
    """`archives` are the names and files of the packages."""
    for link, target in LINKED_FOLDERS.items():
        yield folder(target, 0o1777 if target == "/run/lock" else 0o755)
        yield symlink(link, target[1:] if link.count("/") == 1 else target)
    yield from (
        folder(path) for path in ("/mnt", "/opt", "/srv", "/usr/local/bin", "/usr/local/lib", "/var/mail")
    )
    yield folder("/root", 0o700)
    installed = _Installed()
    for name, archive in archives:
        with reading(name):
            yield from installed.unpack(name, archive)
    yield from installed.configure()
    yield from _settings()


class _Installed:
    def __init__(self) -> None:
        self.stanzas: list[str] = []
        self.triggers: dict[str, list[str]] = defaultdict(list)
        self.alternatives: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
        self.certificates: dict[str, bytes] = {}
        self.libraries: dict[str, str] = {}  # With the targets of those that are links.

    def unpack(self, name: str, archive: Path) -> Iterator[Entry]:
        checksums = {}
        for entry in deb_entries(archive, name):
            if entry.kind != tarfile.DIRTYPE and _LEFT_OUT.match(entry.path):
                continue
            # A regular file that ends in .so may be a linker script.
            if (library := _LIBRARY.fullmatch(entry.path)) and (library["version"] or entry.link):
                self.libraries[entry.path] = entry.link
            if entry.path.startswith("/etc/"):
                checksums[entry.path] = hashlib.md5(entry.read(), usedforsecurity=False).hexdigest()
            elif entry.path.startswith(_CERTIFICATES) and entry.path.endswith(".crt"):
                self.certificates[entry.path.removeprefix(_CERTIFICATES)] = entry.read()
            elif entry.path in _COPIES:
                yield file(_COPIES[entry.path], entry.read())
            yield entry
        self._register(deb_control(archive, name), checksums)

    def _register(self, control: dict[str, Entry], checksums: dict[str, str]) -> None:
        def text(name: str) -> str:
            return control[name].read().decode(errors="replace") if name in control else ""

        fields = control_fields(control)
        fields["Status"] = "install ok installed"
        if conffiles := [path for path in text("conffiles").splitlines() if path in checksums]:
            fields["Conffiles"] = "".join(f"\n {path} {checksums[path]}" for path in conffiles)
        self.stanzas.append(str(fields))
        owner = dpkg_name(fields)
        for noawait, trigger in re.findall(
            r"^interest(?:-await|(-noawait))?\s+(\S+)", text("triggers"), re.M
        ):
            interested = owner + ("/noawait" if noawait else "")
            if trigger.startswith("/"):
                self.triggers["File"].append(f"{trigger} {interested}\n")
            else:
                self.triggers[trigger].append(f"{interested}\n")
        for line in text("postinst").replace("\\\n", " ").splitlines():
            for link, name, path, priority in _ALTERNATIVE.findall(line.partition("#")[0]):
                self.alternatives[name].append((int(priority), path, link))

    def configure(self) -> Iterator[Entry]:
        yield file("/var/lib/dpkg/status", "\n".join(self.stanzas) + "\n")
        yield file("/var/lib/dpkg/info/format", "1\n")
        yield file("/var/lib/dpkg/available", "")
        for trigger, lines in {"Unincorp": [], **self.triggers}.items():
            yield file(under("/var/lib/dpkg/triggers", trigger), "".join(lines))
        for name, choices in self.alternatives.items():
            _, best, link = max(choices)
            yield symlink(under("/etc/alternatives", name), best)
            yield symlink(merged(under("", link[1:])), f"/etc/alternatives/{name}")
            listed = "".join(f"{path}\n{priority}\n" for priority, path, _ in sorted(set(choices)))
            yield file(f"/var/lib/dpkg/alternatives/{name}", f"auto\n{link}\n\n{listed}\n")
            if _LIBRARY.fullmatch(link):
                self.libraries[link] = ""
        names = sorted(self.certificates)
        yield file("/etc/ca-certificates.conf", "".join(f"{name}\n" for name in names))
        yield file("/etc/ssl/certs/ca-certificates.crt", b"".join(self.certificates[name] for name in names))
        # A library is known by the link that bears its soname, not by the file behind it.
        behind = {target for path, target in self.libraries.items() if not path.endswith(".so")}
        sonames = (path for path in self.libraries if path.rpartition("/")[2] not in behind)
        yield file("/etc/ld.so.cache", loader_cache(sonames))


def _settings() -> Iterator[Entry]:
    # Debian's own addresses, never the builder's mirror. Plain HTTP, as apt checks signatures itself.
    roots = {name: mirrors.debian_default(name).replace("https:", "http:") for name in ("main", "security")}
    sources = render("debian.sources.j2", codename=base_system().codename, **roots)
    yield file("/etc/apt/sources.list.d/debian.sources", sources)
    yield file("/etc/apt/apt.conf.d/50envbuild", 'Acquire::Languages "none";\n')
    yield file("/usr/sbin/policy-rc.d", "#!/bin/sh\n# A container starts no services.\nexit 101\n", 0o755)
    for kind in ("auth", "account", "password", "session", "session-noninteractive"):
        yield file(f"/etc/pam.d/common-{kind}", f"{kind.partition('-')[0]} required pam_unix.so\n")


def loader_cache(libraries: Iterable[str]) -> bytes:
    by_name = {posixpath.basename(path): path for path in sorted(libraries)}
    names = sorted(by_name, key=_loader_order, reverse=True)
    start = _HEADER.size + _ENTRY.size * len(names)
    entries, strings = b"", b""
    for name in names:
        path = by_name[name].encode()
        at = start + len(strings)
        entries += _ENTRY.pack(_X86_64_LIBC6, at + len(path) - len(name.encode()), at)
        strings += path + b"\0"
    return _HEADER.pack(b"glibc-ld.so.cache1.1", len(names), len(strings), _LITTLE_ENDIAN) + entries + strings


def _loader_order(name: str) -> list[tuple[int, int]]:
    """The loader bisects by _dl_cache_libcmp: numbers by value, and after every other character."""
    return [(1, int(part)) if part.isdigit() else (0, ord(part)) for part in re.findall(r"\d+|.", name)]

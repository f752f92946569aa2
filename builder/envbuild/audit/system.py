"""What is audited: a file tree, and the variables that its processes start with."""

import posixpath
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from envbuild.base.findings import Finding, finding
from envbuild.inspect.tree import Tree
from envbuild.model.image_paths import SYSTEM_PATH

_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER_SIZE = 48
_CACHE_ENTRY = struct.Struct("<4xII12x")  # Where its name and its path are.
_MAX_CACHE_ENTRIES = 100_000
_MAX_PATH = 4096


@dataclass(frozen=True)
class System:
    tree: Tree
    variables: dict[str, str]
    is_image: bool
    home: str
    workdir: str = "/"

    def folders(self, entries: Iterable[str]) -> list[str]:
        """Those of a search path's entries that exist, once each."""
        absolute = dict.fromkeys(posixpath.join(self.workdir, entry).rstrip("/") or "/" for entry in entries)
        return [folder for folder in absolute if self.tree.real(folder)]

    def search_path(self, variable: str, default: str = "") -> list[str]:
        value = self.variables.get(variable, default)
        return self.folders(value.split(":")) if value else []

    def which(self, program: str) -> str | None:
        places = (posixpath.join(folder, program) for folder in self.search_path("PATH", SYSTEM_PATH))
        return next(filter(self.tree.is_file, places), None)

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        """Every path of each file name, leaving out conda's cache of unpacked packages."""
        paths = defaultdict(list)
        for path in self.tree.paths():
            if "/pkgs/" not in path:
                paths[path.rpartition("/")[2]].append(path)
        return dict(paths)

    @cached_property
    def loader_cache(self) -> dict[str, list[str]]:
        """/etc/ld.so.cache. Before glibc 2.32, a table in an older format precedes the one that is read."""
        data = self.tree.content("/etc/ld.so.cache")
        data = data[max(data.find(_CACHE_MAGIC), 0) :]
        count = int.from_bytes(data[20:24], "little") if data.startswith(_CACHE_MAGIC) else 0
        count = min(count, _MAX_CACHE_ENTRIES, max(len(data) - _CACHE_HEADER_SIZE, 0) // _CACHE_ENTRY.size)
        cache = defaultdict(list)
        for row in range(count):
            offsets = _CACHE_ENTRY.unpack_from(data, _CACHE_HEADER_SIZE + row * _CACHE_ENTRY.size)
            name, path = (data[at : at + 512].partition(b"\0")[0].decode(errors="replace") for at in offsets)
            cache[name].append(path)
        return dict(cache)

    @cached_property
    def configured_folders(self) -> list[str]:
        """The folders of /etc/ld.so.conf. The loader knows of them only once ldconfig has run."""
        files, seen, folders = ["/etc/ld.so.conf"], {"/etc/ld.so.conf"}, []
        for file in files:
            for line in self.tree.text(file).splitlines():
                words = line[:_MAX_PATH].partition("#")[0].split()
                if words[:1] != ["include"]:
                    folders += words
                    continue
                for pattern in words[1:]:
                    included = self.tree.glob("/" if pattern.startswith("/") else "/etc", pattern)
                    files += [one for one in included if one not in seen]
                    seen.update(included)
        return self.folders(folders)


def variable_findings(variables: Mapping[str, str]) -> Iterator[Finding]:
    # Each with the values that do no harm.
    harmless: dict[str, Callable[[list[str]], bool]] = {
        "CUDA_VISIBLE_DEVICES": lambda items: items[0].isdecimal() or items[0].startswith(("GPU-", "MIG-")),
        "NVIDIA_DRIVER_CAPABILITIES": lambda items: bool({"compute", "all", ""} & set(items)),
        "JAX_PLATFORMS": lambda items: items[0] != "cpu",
    }
    for name, allows_gpu in harmless.items():
        if name in variables and not allows_gpu([item.strip() for item in variables[name].split(",")]):
            message = f"The image sets {name}={variables[name][:80]!r}, so no GPU is used."
            yield finding("gpu-not-exposed", message, f"Take {name} out of the image.")

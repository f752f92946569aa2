"""Finds the GPU code in a binary as its bytes pass by.

A fat binary is a 16-byte header and a run of entries, each machine code or PTX for one capability. They are
found by their magic number: the section table comes last in a file, and kernels that are generated at build
time lie in .rodata, outside .nv_fatbin. Only headers are read, and the opening of PTX for which the
header may not give the whole target: it says 90 for sm_90a too. The rest is skipped.
"""

import re
import struct
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from mmap import mmap

import re2
import zstandard

from envbuild.inspect.index import Kernels

_MAGIC = b"\x50\xed\x55\xba\x01\x00\x10"  # 0xBA55ED50, version 1, a header of 16 bytes.
_BYTES = re2.Options()
_BYTES.encoding = re2.Options.Encoding.LATIN1
_NEXT_MAGIC = re2.compile(re2.escape(_MAGIC), _BYTES)  # Several times as fast as `find`, and frees the GIL.
_HEADER = struct.Struct("<8xQ")  # The size of the entries.
# Kind, header size, code size, minor and major version, capability, flags.
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
_PTX, _MACHINE_CODE = 1, 2
_SUFFIX_FLAGS = 0x300000  # Set by CUDA 12.8 and later, for a target with a suffix.
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_FIRST_WITH_SUFFIXES = 90
_LZ4, _ZSTD = 0x2000, 0x8000  # Flags of a fat binary's entry.
_OPENING = 512  # Only a few lines of comment and the version come before the target.
_ZSTD_BLOCK = 129 << 10  # Zstandard gives nothing until it has a whole block.
_TARGET = re.compile(rb"\.target\s+sm_[0-9]+([af]?)")  # "a" is for one chip alone, "f" for one family.

LEADING = 64
MAX_HEADERS = 1_000_000
MAX_TARGET_SETS = 1000

_Target = tuple[int, str]  # A capability, and its suffix.
_Targets = tuple[frozenset[_Target], frozenset[_Target], tuple[int, int]]


@dataclass
class _Opening:
    """The first bytes of a PTX entry, which may come in several chunks."""

    capability: int
    flags: int
    start: int
    size: int
    data: bytes = b""


class FatbinReader:
    def __init__(self) -> None:
        self._fed = 0
        self._tail = b""  # The start of a header that the last chunk cut off.
        self._next = 0  # Where the next entry is, or where the search goes on.
        self._end = 0  # The end of the fat binary that is being read.
        self.headers = 0
        self._sass: set[_Target] = set()
        self._ptx: set[_Target] = set()
        self._isa = (0, 0)
        self._opening: _Opening | None = None
        self._found = 0
        self._all: Counter[_Targets] = Counter()
        self._leading: Counter[_Targets] = Counter()

    @property
    def kernels(self) -> tuple[Kernels, ...]:
        return tuple(
            Kernels(_named(sass), _named(ptx), _dotted(isa), count, self._leading[sass, ptx, isa])
            for (sass, ptx, isa), count in self._all.items()
        )

    @property
    def ptx_isa(self) -> str | None:
        return _dotted(max((isa for _, _, isa in self._all), default=(0, 0)))

    def feed(self, chunk: bytes | mmap) -> bool:
        """Reads the file's next bytes, and says whether they were all GPU code."""
        seam = self._tail + chunk[: _ENTRY.size]  # So that the whole chunk need not be copied.
        other_bytes = self._read(seam, self._fed - len(self._tail))
        if len(chunk) > _ENTRY.size:
            other_bytes += self._read(chunk, self._fed)
        self._fed += len(chunk)
        return self.headers < MAX_HEADERS and other_bytes == 0 and self._end >= self._fed

    def _read(self, data: bytes | mmap, start: int) -> int:
        """`data` lies at `start` in the file. Returns how many of its bytes are not GPU code."""
        other_bytes = 0
        while self.headers < MAX_HEADERS:
            if self._opening:
                self._read_opening(self._opening, data, start)
            if (at := self._next - start) + _ENTRY.size > len(data):
                break
            if self._next < self._end:
                self._read_entry(*_ENTRY.unpack_from(data, at))
            elif data[at : at + len(_MAGIC)] == _MAGIC:
                self.headers += 1
                self._next += _HEADER.size
                self._end = self._next + _HEADER.unpack_from(data, at)[0]
                self._sass, self._ptx, self._isa = set(), set(), (0, 0)
            else:
                found = _NEXT_MAGIC.search(data, at)
                skipped = (found.start() if found else len(data) - len(_MAGIC) + 1) - at
                other_bytes += skipped
                self._next += skipped
        self._tail = data[self._next - start :] if self.headers < MAX_HEADERS else b""
        return other_bytes

    def _read_entry(
        self, kind: int, header: int, size: int, minor: int, major: int, capability: int, flags: int
    ) -> None:
        self.headers += 1
        if header < _ENTRY.size or self._next + header + size > self._end or not 10 <= capability < 1000:
            self._end = 0  # The magic number was chance, or the data is damaged: search on from here.
            return
        suffix = _SUFFIXES.get(flags & _SUFFIX_FLAGS, "")
        if kind == _MACHINE_CODE:
            self._sass.add((capability, suffix))
        elif kind == _PTX:
            self._isa = max(self._isa, (major, minor))
            if suffix or capability < _FIRST_WITH_SUFFIXES:
                self._ptx.add((capability, suffix))
            else:
                needed = _ZSTD_BLOCK if flags & _ZSTD else _OPENING
                self._opening = _Opening(capability, flags, self._next + header, min(size, needed))
        self._next += header + size
        self._count_if_whole()

    def _read_opening(self, opening: _Opening, data: bytes | mmap, start: int) -> None:
        at = opening.start - start
        opening.data += data[at + len(opening.data) : at + opening.size]
        if len(opening.data) == opening.size:
            target = _TARGET.search(unpacked(opening.data, opening.flags, _OPENING))
            self._ptx.add((opening.capability, target[1].decode() if target else ""))
            self._opening = None
            self._count_if_whole()

    def _count_if_whole(self) -> None:
        if self._next != self._end or self._opening or not (self._sass or self._ptx):
            return
        targets = frozenset(self._sass), frozenset(self._ptx), self._isa
        if targets in self._all or len(self._all) < MAX_TARGET_SETS:
            self._all[targets] += 1
            self._leading[targets] += self._found < LEADING
            self._found += 1


def _named(targets: frozenset[_Target]) -> tuple[str, ...]:
    return tuple(f"{capability // 10}.{capability % 10}{suffix}" for capability, suffix in sorted(targets))


def _dotted(isa: tuple[int, int]) -> str | None:
    return "{}.{}".format(*isa) if any(isa) else None


def main_kernels(kernels: Sequence[Kernels]) -> list[Kernels]:
    """The kernels of a framework's library that every program needs: the usual ones, then any others.

    A linker puts a library's own objects before those of static libraries, such as the cuDNN inside old
    PyTorch wheels, whose code for other GPUs is of no use alone. TensorFlow has two sets of its own, from two
    compilers. Its second has machine code for the same GPUs or more, and PTX of another version.
    """
    usual = sorted(kernels, key=lambda one: one.leading)[-1:]
    others = [
        other
        for one in usual
        for other in kernels
        if other != one and one.ptx and other.ptx and set(other.sass) >= set(one.sass)
    ]
    return usual + sorted(others, key=lambda one: one.count)[-1:]


def unpacked(stored: bytes, flags: int, limit: int) -> bytes:
    """The text's first `limit` bytes, or as many as are there and undamaged."""
    if flags & _ZSTD:
        with suppress(zstandard.ZstdError):
            return zstandard.ZstdDecompressor().stream_reader(stored).read(limit)
        return b""
    return (_lz4_unpacked(stored, limit) if flags & _LZ4 else stored)[:limit]


def _lz4_unpacked(block: bytes, limit: int) -> bytes:
    """LZ4's libraries refuse a block that is cut short. Each step is some literal bytes, then a repeat."""
    text, stream = bytearray(), iter(block)

    def length(short: int) -> int:
        more = 255 if short == 15 else 0
        while more == 255:
            short += (more := next(stream))
        return short

    with suppress(StopIteration, IndexError):
        while len(text) < limit:
            literal, repeated = divmod(next(stream), 16)
            for _ in range(length(literal)):
                text.append(next(stream))
            distance = next(stream) | next(stream) << 8
            for _ in range(min(length(repeated) + 4, limit)):
                text.append(text[-distance])
    return bytes(text)

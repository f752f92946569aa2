"""Reads the target from the opening of a PTX text, which a fat binary may hold compressed."""

import re
from contextlib import suppress

import zstandard

_LZ4, _ZSTD = 0x2000, 0x8000  # Flags of a fat binary's entry.
_OPENING = 512  # Only a few lines of comment and the version come before the target.
_ZSTD_BLOCK = 129 << 10  # Zstandard gives nothing until it has a whole block.
_TARGET = re.compile(rb"\.target\s+sm_[0-9]+([af]?)")


def bytes_needed(flags: int) -> int:
    return _ZSTD_BLOCK if flags & _ZSTD else _OPENING


def target_suffix(stored: bytes, flags: int) -> str:
    """Is "a" where the text is for one chip alone, as sm_90a is, and "f" where it is for one family."""
    target = _TARGET.search(unpacked(stored, flags, _OPENING))
    return target[1].decode() if target else ""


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

"""Unpacks the start of a library's PTX, with the system's own libzstd."""

import ctypes
from ctypes import byref, c_size_t, c_void_p


class ZstdError(Exception):
    pass


class _Buffer(ctypes.Structure):
    _fields_ = (("start", c_void_p), ("size", c_size_t), ("done", c_size_t))


class ZstdDecompressor:
    def stream_reader(self, packed: bytes) -> "_Reader":
        return _Reader(bytes(packed))


class _Reader:
    def __init__(self, packed: bytes) -> None:
        self._packed = packed

    def read(self, limit: int) -> bytes:
        """Always from the start."""
        try:
            zstd = ctypes.CDLL("libzstd.so.1")
        except OSError as error:
            raise ZstdError(error) from None
        zstd.ZSTD_createDStream.restype = c_void_p
        zstd.ZSTD_decompressStream.restype = c_size_t
        unpacked = ctypes.create_string_buffer(limit)
        source = _Buffer(ctypes.cast(self._packed, c_void_p), len(self._packed))
        target = _Buffer(ctypes.addressof(unpacked), limit)
        stream = c_void_p(zstd.ZSTD_createDStream())
        code = zstd.ZSTD_decompressStream(stream, byref(target), byref(source))
        zstd.ZSTD_freeDStream(stream)
        if zstd.ZSTD_isError(c_size_t(code)):
            raise ZstdError("It is not Zstandard's format.")
        return unpacked[: target.done]

"""Turns sources on stdin into .pyc files on stdout, each after its length. Usage: compile_sources.py MTIME"""

import gc
import marshal
import sys
from _frozen_importlib_external import MAGIC_NUMBER
from types import CodeType

MINOR = sys.version_info[1]


def sets_ordered_by_address(code: CodeType) -> "list[frozenset[None]]":
    """Before Python 3.11, a constant set is written in hash order, and None's hash differs on each run."""
    found = []
    codes = [code]
    for one in codes:
        for constant in one.co_consts:
            kind = type(constant)
            if kind is CodeType:
                codes.append(constant)
            elif kind is frozenset and ("None" in repr(constant) or "Ellipsis" in repr(constant)):
                found.append(constant)
    return found


def marshalled(code: CodeType) -> bytes:
    unsteady = sets_ordered_by_address(code) if MINOR < 11 else []
    if not unsteady:
        return marshal.dumps(code)
    # Version 2 has no back references, so a set's bytes stand alone and can be put in order.
    data = marshal.dumps(code, 2)
    for items in unsteady:
        written = marshal.dumps(items, 2)
        data = data.replace(written, written[:5] + b"".join(sorted(marshal.dumps(item, 2) for item in items)))
    return data


def bytecode(path: str, source: bytes, mtime: int) -> bytes:
    try:
        code = compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return b""
    flags = bytes(4 if MINOR >= 7 else 0)
    stamp = mtime.to_bytes(4, "little") + len(source).to_bytes(4, "little")
    return MAGIC_NUMBER + flags + stamp + marshalled(code)


def main() -> None:
    gc.disable()
    stdin, stdout = sys.stdin.buffer, sys.stdout.buffer
    for header in iter(stdin.readline, b""):
        path_size, source_size = map(int, header.split())
        path = stdin.read(path_size).decode("utf-8", "surrogateescape")
        result = bytecode(path, stdin.read(source_size), int(sys.argv[1]))
        stdout.write(b"%d\n%s" % (len(result), result))


if __name__ == "__main__":
    main()

import json
from typing import Any

from .values import DecodeError, convert, to_builtins


def encode(value: object) -> bytes:
    return json.dumps(to_builtins(value), separators=(",", ":"), ensure_ascii=False).encode()


def decode(document: bytes | str, type: Any = Any) -> Any:
    try:
        return convert(json.loads(document), type)
    except ValueError as error:
        raise DecodeError(str(error)) from None


def format(document: bytes) -> bytes:
    return json.dumps(json.loads(document), indent=2, ensure_ascii=False).encode()

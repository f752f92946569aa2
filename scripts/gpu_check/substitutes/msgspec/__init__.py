"""msgspec's records as data classes. They read only envbuild's own files, so they check little."""

from . import json, structs
from .values import DecodeError, Meta, Struct, ValidationError, convert, field, to_builtins

__all__ = [
    "DecodeError",
    "Meta",
    "Struct",
    "ValidationError",
    "convert",
    "field",
    "json",
    "structs",
    "to_builtins",
]

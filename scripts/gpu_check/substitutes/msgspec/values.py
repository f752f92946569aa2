"""Records, to and from plain values."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

_COLLECTIONS = (list, tuple, set, frozenset)
_BOOLEANS = {"true": True, "false": False}


class DecodeError(ValueError):
    pass


class ValidationError(DecodeError):
    pass


class Meta:
    def __init__(self, **constraints: object) -> None:
        pass


class Struct:
    _settings: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls, kw_only: bool = False, **settings: Any) -> None:
        cls._settings = cls._settings | settings
        for name in cls.__annotations__:
            if isinstance(empty := vars(cls).get(name), list | dict | set):  # msgspec copies such a default.
                setattr(cls, name, field(default_factory=empty.copy))
        dataclasses.dataclass(cls, frozen=cls._settings.get("frozen", False), kw_only=kw_only)


def field(name: str | None = None, **default: Any) -> Any:
    return dataclasses.field(metadata={"key": name}, **default)


def to_builtins(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        omits = isinstance(value, Struct) and value._settings.get("omit_defaults")
        return {
            _key(one): to_builtins(getattr(value, one.name))
            for one in dataclasses.fields(value)
            if not (omits and getattr(value, one.name) == _default(one))
        }
    if isinstance(value, Mapping):
        return {key: to_builtins(item) for key, item in value.items()}
    if isinstance(value, _COLLECTIONS):
        return [to_builtins(item) for item in value]
    return value.isoformat() if isinstance(value, date) else value.value if isinstance(value, Enum) else value


def convert(value: Any, shape: Any, strict: bool = True) -> Any:
    """Text becomes a number, a date or a truth value wherever the shape asks for one."""
    try:
        return _converted(value, shape)
    except (TypeError, ValueError, KeyError) as error:
        raise ValidationError(str(error)) from None


def _converted(value: Any, shape: Any) -> Any:
    kind, parts = get_origin(shape) or shape, get_args(shape)
    if kind in (Any, object) or (kind is Literal and value in parts):
        return value
    if kind is Annotated:
        return _converted(value, parts[0])
    if kind in (Union, UnionType):
        for part in sorted(parts, key=lambda one: one is not type(value)):
            with suppress(ValidationError):
                return convert(value, part)
    elif dataclasses.is_dataclass(kind) and isinstance(value, dict):
        given = (one for one in dataclasses.fields(kind) if _key(one) in value)
        return kind(**{one.name: _converted(value[_key(one)], _hints(kind)[one.name]) for one in given})
    elif kind is dict and isinstance(value, dict):
        return {_converted(key, parts[0]): _converted(item, parts[1]) for key, item in value.items()}
    elif kind is tuple and ... not in parts and isinstance(value, _COLLECTIONS):
        return tuple(_converted(item, part) for item, part in zip(value, parts, strict=True))
    elif kind in _COLLECTIONS and isinstance(value, _COLLECTIONS):
        return kind(_converted(item, parts[0]) for item in value)
    elif kind in (str, bool, NoneType) and isinstance(value, kind):
        return value
    elif kind is bool:
        return _BOOLEANS[value]
    elif kind is date:
        return date.fromisoformat(value)
    elif kind in (int, float) or (isinstance(kind, type) and issubclass(kind, Enum)):
        return kind(value)
    raise TypeError(f"Expected {shape}, got {value!r:.80}")


_hints = cache(get_type_hints)


def _key(one: dataclasses.Field[Any]) -> str:
    return one.metadata.get("key") or one.name


def _default(one: dataclasses.Field[Any]) -> Any:
    return one.default if one.default_factory is dataclasses.MISSING else one.default_factory()

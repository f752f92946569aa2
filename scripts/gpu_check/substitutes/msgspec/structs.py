from dataclasses import fields, replace
from typing import Any

__all__ = ["asdict", "replace"]


def asdict(record: Any) -> dict[str, Any]:
    return {one.name: getattr(record, one.name) for one in fields(record)}

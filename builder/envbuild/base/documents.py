"""Reads YAML into typed records, naming the file, line and field of a mistake."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from envbuild.base.errors import BadInput, did_you_mean

T = TypeVar("T")

MAX_BYTES = 4 << 20
MAX_DEPTH = 32
MAX_VALUES = 500_000


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of every record that is read from a file. A misspelt key is an error."""


def read_text(path: Path, *, errors: str = "strict") -> str:
    """A user's text file, in UTF-8 or in the UTF-16 that PowerShell writes, whatever its line endings."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.")
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.read(4))
        return path.read_text("utf-8-sig" if encoding == "utf-8" else encoding, errors)
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def load_yaml(path: Path, shape: type[T]) -> T:
    return parse_yaml(read_text(path), shape, str(path))


def parse_yaml(text: str, shape: type[T], origin: str) -> T:
    """Scalars stay text until `shape` says otherwise, so 2.10 is never 2.1. An empty key counts as absent.

    So do `null` and `~`, but for the items under the keys that `shape.verbatim` lists.
    """
    reader = _Reader(origin, getattr(shape, "verbatim", ()))
    try:
        plain = reader.read(text)
        return msgspec.convert(plain, shape, strict=False)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadInput(f"{origin}, line {line}: {error.problem}.", _stray_character(text)) from None
    except yaml.YAMLError as error:
        raise BadInput(f"{origin}: {str(error).splitlines()[0]}.") from None
    except msgspec.ValidationError as error:
        raise reader.explain(str(error), shape) from None


def _stray_character(text: str) -> str | None:
    """Advice on a pasted character that breaks YAML, since the parser's message does not name it."""
    strays = {
        r"^ *\t": "a tab: indent with spaces",
        "\xa0": "a no-break space: use a plain one",
        "^```": "```: remove it",
    }
    for pattern, advice in strays.items():
        if found := re.search(pattern, text, re.MULTILINE):
            return f"Line {len(text[: found.end()].splitlines())} has {advice}."
    return None


def commented_places(text: str) -> dict[str, str]:
    """The comments that end lines, by the places (such as `.pip[0]`) of the values on those lines."""
    reader = _Reader("", ())
    reader.read(text)
    lines = [
        re.search(r"""^(?:"(?:\\.|[^"\\])*"|'[^']*'|[^"'])*?\s#\s*(.+)""", one) for one in text.split("\n")
    ]
    found = {place: lines[min(line, len(lines)) - 1] for place, line in reader.lines.items()}
    return {place: comment[1].strip() for place, comment in found.items() if comment}


class _Reader:
    """Builds plain values from the parser's events, within the limits, and notes the line of each."""

    def __init__(self, origin: str, verbatim: tuple[str, ...]) -> None:
        self.origin = origin
        self.verbatim = tuple(f".{key}{sign}" for key in verbatim for sign in "[.")
        self.lines: dict[str, int] = {}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def read(self, text: str) -> Any:
        self.events = yaml.parse(text, yaml.CBaseLoader)
        documents = [
            self._value(next(self.events), "", 0)
            for event in self.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        documents = [document for document in documents if document is not None]
        if len(documents) != 1:
            raise BadInput(f"{self.origin} {'holds several YAML documents' if documents else 'is empty'}.")
        return documents[0]

    def _value(self, event: Any, where: str, depth: int) -> Any:
        line = self.lines.setdefault(where, _line_of(event))
        before = self.values
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            limit = f"{MAX_DEPTH} levels or {MAX_VALUES:,} values"
            raise BadInput(f"{self.origin}, line {line}: past the limit of {limit}.")
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise BadInput(f"{self.origin}, line {line}: there is no anchor &{event.anchor}.")
            value, size = self.anchors[event.anchor]
            self.values += size
            return value
        if isinstance(event, yaml.ScalarEvent):
            nothing = ("",) if where.startswith(self.verbatim) else ("", "~", "null")
            value = None if not event.style and event.value in nothing else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                value.append(self._value(item, f"{where}[{len(value)}]", depth + 1))
            value = [item for item in value if item is not None]
        else:
            value = self._mapping(where, depth)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def _mapping(self, where: str, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := next(self.events), yaml.MappingEndEvent):
            line = _line_of(key)
            if not isinstance(key, yaml.ScalarEvent):
                raise BadInput(f"{self.origin}, line {line}: a key must be plain text.")
            if key.value in mapping:
                raise BadInput(f"{self.origin}, line {line}: `{key.value}` is given twice.")
            self.lines[f"{where}.{key.value}"] = line
            mapping[key.value] = self._value(next(self.events), f"{where}.{key.value}", depth + 1)
        merged = mapping.pop("<<", None)
        inherited: dict[str, Any] = {}
        for source in reversed(merged if isinstance(merged, list) else [merged]):
            inherited |= source if isinstance(source, dict) else {}
        return {key: value for key, value in (inherited | mapping).items() if value is not None}

    def explain(self, message: str, shape: type[Any]) -> BadInput:
        problem, _, where = message.removesuffix("`").partition(" - at `")
        where = where.partition("$")[2].partition("[...]")[0]
        hint = ""
        if unknown := re.fullmatch(r"Object contains unknown field `(.*?)`?", problem):
            problem, where = f"unknown key `{unknown[1]}`", f"{where}.{unknown[1]}"
            schemas = msgspec.json.schema(shape).get("$defs", {}).values()
            hint = did_you_mean(unknown[1], {key for one in schemas for key in one.get("properties", ())})
        elif problem == "Invalid RFC3339 encoded date":
            problem = "write a date that exists, as YYYY-MM-DD"
        elif problem.count("`") % 2:
            problem += "`"
        field = f" ({where.lstrip('.')})" if where else ""
        return BadInput(f"{self.origin}, line {self.lines.get(where, 1)}{field}: {problem}.", hint or None)


def _line_of(event: Any) -> int:
    return int(event.start_mark.line) + 1

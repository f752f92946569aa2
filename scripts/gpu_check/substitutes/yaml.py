"""PyYAML's events, for the YAML that matrices/ is written in. A test compares the two on every table."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace

CBaseLoader = None

_SPACE = re.compile(r"(?:\s+|#.*)*")
_DASH = re.compile(r"-(?!\S)")
_COLON = re.compile(r" *:")
_ANCHOR = re.compile(r"&([\w-]+)")
_ALIAS = re.compile(r"\*([\w-]+)")
_QUOTED = re.compile(r"""'(?:[^']|'')*'|"(?:[^"\\]|\\.)*\"""")
_PLAIN = re.compile(r"(?![\[{'\"!|>&*])(?:[^\s:]|:(?=\S)| +(?=[^\s#:]|:\S))+")
_PLAIN_GOES_ON = re.compile(r"[^\s#](?:\S| +(?=[^\s#]))*")
_PLAIN_IN_BRACKETS = re.compile(r"(?![!|>])(?:[^\s,\[\]{}:]|:(?=[^\s,\[\]{}])|\s+(?=[^\s#,\[\]{}:]))+")
_KEY = re.compile(rf"(?:{_QUOTED.pattern}|{_PLAIN.pattern}) *:(?!\S)")
_TEXT_BLOCK = re.compile(r"([>|])(-?) *\n(( +).*\n(?:\4.*\n|\n)*)")
_LINE_BREAK = re.compile(r" *\n *")


class YAMLError(Exception):
    pass


class MarkedYAMLError(YAMLError):
    pass


@dataclass
class Event:
    anchor: str | None = None
    value: str = ""
    style: str = ""
    start_mark = SimpleNamespace(line=0)  # Only for the messages about users' files.


class DocumentStartEvent(Event): ...


class ScalarEvent(Event): ...


class AliasEvent(Event): ...


class SequenceStartEvent(Event): ...


class SequenceEndEvent(Event): ...


class MappingStartEvent(Event): ...


class MappingEndEvent(Event): ...


def parse(text: str, loader: None = None) -> Iterator[Event]:
    parser = _Parser(text + "\n")
    yield DocumentStartEvent()
    yield from parser.node(-1)
    if parser.next_column() >= 0:
        raise parser.failure()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def failure(self) -> YAMLError:
        line = self.text.count("\n", 0, self.at) + 1
        return YAMLError(f"line {line} is beyond the YAML that {__file__} reads")

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def take_sign(self, sign: str) -> bool:
        self.take(_SPACE)
        self.at += (found := self.text.startswith(sign, self.at))
        return found

    def next_column(self) -> int:
        """Of the next thing that is not space or a comment. At the end it is -1."""
        self.take(_SPACE)
        return self.at - self.text.rfind("\n", 0, self.at) - 1 if self.at < len(self.text) else -1

    def take_anchor(self) -> str | None:
        self.take(_SPACE)
        match = self.take(_ANCHOR)
        self.take(_SPACE)
        return match[1] if match else None

    def node(self, indent: int, *, under_key: bool = False) -> Iterator[Event]:
        """What is indented further than `indent`. A key's list may stand in the key's own column."""
        anchor = self.take_anchor()
        column = self.next_column()
        if _DASH.match(self.text, self.at) and column + under_key > indent:
            yield SequenceStartEvent(anchor)
            while self.next_column() == column and self.take(_DASH):
                yield from self.node(column)
            yield SequenceEndEvent()
        elif column <= indent:
            yield ScalarEvent(anchor)
        elif _KEY.match(self.text, self.at):
            yield MappingStartEvent(anchor)
            while self.next_column() == column:
                yield self.scalar(None, _PLAIN)
                if not self.take(_COLON):
                    raise self.failure()
                yield from self.node(column, under_key=True)
            yield MappingEndEvent()
        elif block := self.take(_TEXT_BLOCK):
            style, strips, lines, margin = block.groups()
            text = re.sub(f"(?m)^{margin}", "", lines).rstrip("\n")
            text = text.replace("\n", " ") if style == ">" else text
            yield ScalarEvent(anchor, text if strips else text + "\n", style)
        elif first := self.take(_PLAIN):
            words = [first[0]]
            while self.next_column() > indent and (more := self.take(_PLAIN_GOES_ON)):
                words.append(more[0])
            yield ScalarEvent(anchor, " ".join(words))
        else:
            yield from self.inline(anchor)

    def inline(self, anchor: str | None) -> Iterator[Event]:
        if self.take_sign("["):
            yield SequenceStartEvent(anchor)
            while not self.take_sign("]"):
                yield from self.inline(self.take_anchor())
                self.take_sign(",")
            yield SequenceEndEvent()
        elif self.take_sign("{"):
            yield MappingStartEvent(anchor)
            while not self.take_sign("}"):
                yield self.scalar(None, _PLAIN_IN_BRACKETS)
                if not self.take(_COLON):
                    raise self.failure()
                yield from self.inline(self.take_anchor())
                self.take_sign(",")
            yield MappingEndEvent()
        elif alias := self.take(_ALIAS):
            yield AliasEvent(alias[1])
        else:
            yield self.scalar(anchor, _PLAIN_IN_BRACKETS)

    def scalar(self, anchor: str | None, plain: re.Pattern[str]) -> Event:
        if quoted := self.take(_QUOTED):
            text = _LINE_BREAK.sub(" ", quoted[0])
            value = json.loads(text) if text[0] == '"' else text[1:-1].replace("''", "'")
            return ScalarEvent(anchor, value, text[0])
        if not (match := self.take(plain)):
            raise self.failure()
        return ScalarEvent(anchor, _LINE_BREAK.sub(" ", match[0]))

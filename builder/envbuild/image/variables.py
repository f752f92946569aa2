"""References such as $PATH in the values of an environment's variables."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from envbuild.errors import BadInput
from envbuild.project.compose import REFERENCE

# The image cannot work without its own part of these, so a value can add to it but not replace it.
SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH")
_LONGEST_VALUE = 131_000  # Linux starts no program with a longer one.


class Reference(NamedTuple):
    """A colon next to it goes when it is empty: in a search path, an empty entry is the working folder."""

    name: str
    before: str = ""
    after: str = ""


Pieces = list[str | Reference]


def parse_values(variables: Mapping[str, str], set_by_envbuild: Collection[str]) -> dict[str, Pieces]:
    """A value may refer to itself, a search path, envbuild's variables and earlier ones. Other $ are text."""
    known = {*SEARCH_PATHS, *set_by_envbuild}
    parsed = {}
    for name, value in variables.items():
        known.add(name)
        pieces = [piece for piece in _pieces(value, known) if piece]
        if name in SEARCH_PATHS and not any(
            isinstance(one, Reference) and one.name == name for one in pieces
        ):
            pieces.append(Reference(name, before=":" if pieces else ""))
        parsed[name] = pieces
    expanded(parsed, dict.fromkeys(known, "?"))  # Docker would expand them with no limit.
    return parsed


def _pieces(value: str, known: Collection[str]) -> Iterator[str | Reference]:
    done = 0
    for use in REFERENCE.finditer(value):
        if (name := use["braced"] or use["bare"]) not in known:
            continue
        text, done = value[done : use.start()], use.end()
        if use["escape"]:
            yield text + use[0][1:]
        elif text.endswith(":") and re.match(r":|$", value[done:]):
            yield from (text[:-1], Reference(name, before=":"))
        elif not use.start() and value[done:].startswith(":"):
            done += 1
            yield Reference(name, after=":")
        else:
            yield from (text, Reference(name))
    yield value[done:]


def expanded(values: Mapping[str, Pieces], inherited: Mapping[str, str]) -> dict[str, str]:
    """All of an image's variables, given those that it has without `values`."""
    whole = dict(inherited)

    def text_of(piece: str | Reference) -> str:
        if isinstance(piece, str):
            return piece
        return f"{piece.before}{whole[piece.name]}{piece.after}" if whole.get(piece.name) else ""

    for name, pieces in values.items():
        texts = list(map(text_of, pieces))
        if sum(map(len, texts)) > _LONGEST_VALUE:
            raise BadInput(
                f"variables: the value of {name} is past the limit of {_LONGEST_VALUE:,} characters."
            )
        whole[name] = "".join(texts)
    return whole

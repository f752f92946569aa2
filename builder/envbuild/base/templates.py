"""Renders the files in `templates/`. Users' text goes through the filter of the language it lands in."""

import json
import re
import shlex
from functools import cache

import jinja2

from envbuild.base.errors import BadInput
from envbuild.base.paths import TEMPLATES


def render(template: str, /, **values: object) -> str:
    return _jinja().get_template(template).render(**values)


@cache
def _jinja() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters |= {
        "shell": shlex.quote,
        "json": json.dumps,
        "dockerfile": _dockerfile_word,
        "one_line": _one_line,
    }
    return jinja


def _dockerfile_word(value: str | list[str | tuple[str, str, str]]) -> str:
    """A value of ENV, ARG or LABEL. No text is expanded, only references: (name, before, after)."""
    word = ""
    for piece in [value] if isinstance(value, str) else value:
        if not isinstance(piece, str):
            name, before, after = piece
            word += f"${{{name}:+{before}${{{name}}}{after}}}" if before or after else f"${{{name}}}"
        elif re.search(r"[\r\n\0]", piece):
            raise BadInput(f"A Dockerfile cannot hold the line break in {piece[:60]!r}.")
        else:
            word += re.sub(r'(["$\\])', r"\\\1", piece)
    return f'"{word}"'


def _one_line(text: str) -> str:
    return " ".join(text.split())

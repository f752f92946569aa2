"""Image references, read as Docker reads them."""

import re
from dataclasses import dataclass

from envbuild.base.blobs import hex_of
from envbuild.base.errors import BadInput

DOCKER_HUB = "docker.io"

_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_HOST = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[0-9a-fA-F:]+\])(?::(?P<port>[0-9]{{1,5}}))?")
_COMPONENT = re.compile(r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*")
_TAG = re.compile(r"[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}")
_LONGEST_NAME = 255
_FORM = "Write HOST[:PORT]/PATH in lower case, such as registry.example.org/team/envs."


@dataclass(frozen=True)
class Reference:
    host: str  # With its port, if it has one.
    path: str
    tag: str | None = None
    digest: str | None = None

    @property
    def repository(self) -> str:
        return f"{self.host}/{self.path}"

    @property
    def target(self) -> str:
        """What the registry is asked for. A digest beats a tag."""
        return self.digest or self.tag or "latest"

    def tagged(self, tag: str) -> "Reference":
        return Reference(self.host, self.path, checked_tag(tag))

    def __str__(self) -> str:
        tag, digest = f":{self.tag}" if self.tag else "", f"@{self.digest}" if self.digest else ""
        return self.repository + tag + digest


def parse_reference(text: str | Reference) -> Reference:
    if isinstance(text, Reference):
        return text
    # These messages leave the text out, as it may hold a password.
    if "://" in text:
        raise BadInput("An image reference has no scheme such as https://.", _FORM)
    name, pinned, digest = text.strip().partition("@")
    if pinned and not re.fullmatch(r"sha256:\w*", digest):
        raise BadInput(
            "In an image reference, only a SHA-256 digest may follow the @.",
            "Give credentials with `docker login`, and a digest as @sha256:HEX.",
        )
    if pinned:
        hex_of(digest)
    tag = None
    if ":" in name.rpartition("/")[2]:
        name, _, tag = name.rpartition(":")
        checked_tag(tag)
    return Reference(*_host_and_path(name), tag, digest or None)


def parse_repository(text: str) -> Reference:
    """A repository alone: envbuild chooses the tags."""
    text = text.strip()
    # Docker would read `localhost:5000` as a tag of an official image, which is never what is meant here.
    if _names_host(bare := text.rstrip("/")) and _HOST.fullmatch(bare):
        raise BadInput(f"{bare} names a registry, but no repository in it.", f"Write {bare}/envbuild.")
    reference = parse_reference(bare)
    if reference.tag or reference.digest:
        raise BadInput(
            f"{reference} is an image, not a repository.",
            f"Write {reference.repository}. The tag is the environment's name.",
        )
    return reference


def _names_host(component: str) -> bool:
    return bool(re.search(r"[.:A-Z]", component)) or component == "localhost"


def _host_and_path(name: str) -> tuple[str, str]:
    if len(name) > _LONGEST_NAME:
        raise BadInput(f"A repository's name is limited to {_LONGEST_NAME} characters.")
    host, slash, path = name.partition("/")
    if not (slash and _names_host(host)):
        host, path = DOCKER_HUB, name
    valid_host = (parts := _HOST.fullmatch(host)) and 0 < int(parts["port"] or 443) < 1 << 16
    if not (valid_host and all(map(_COMPONENT.fullmatch, path.split("/")))):
        raise BadInput(f"{name!r} is not the name of a repository.", _FORM)
    if host in (DOCKER_HUB, f"index.{DOCKER_HUB}"):
        return DOCKER_HUB, path if "/" in path else f"library/{path}"
    return host, path


def checked_tag(tag: str) -> str:
    if not _TAG.fullmatch(tag):
        raise BadInput(
            f"{tag[:140]!r} is not a tag.",
            "A tag has up to 128 letters, digits, underscores and, after the first, dots and dashes.",
        )
    return tag

"""What envbuild asks of a container runtime. Each runtime is one module with these functions."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from envbuild.base.errors import BadInput, CannotDo
from envbuild.oci.spec import Image, variables_in
from envbuild.runtime.console import Console

ALL_GPUS = ("all",)


@dataclass(frozen=True)
class LoadedImage:
    """An image that a runtime can start."""

    id: str  # What the runtime calls it, for as long as it is there.
    labels: dict[str, str]
    settings: dict[str, Any] = field(default_factory=dict, compare=False)  # Not known of a SIF file.

    @property
    def variables(self) -> dict[str, str]:
        return variables_in(self.settings)

    @property
    def entry_point(self) -> tuple[str, ...]:
        return tuple(self.settings.get("Entrypoint") or ())

    @classmethod
    def inspected(cls, description: dict[str, Any]) -> "LoadedImage":
        """From what Docker and Podman both answer to `image inspect`."""
        image_id = "sha256:" + description["Id"].removeprefix("sha256:")
        settings = description.get("Config") or {}
        return cls(image_id, settings.get("Labels") or {}, settings)


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    read_only: bool = False


@dataclass(frozen=True)
class Port:
    address: str
    outside: int
    inside: int


@dataclass(frozen=True)
class Container:
    image: str  # A `Held.id`.
    command: tuple[str, ...] = ()  # Empty: the image's own.
    entry_point: str | None = None  # A program in place of the image's entry point.
    gpus: tuple[str, ...] = ()  # UUIDs, or ALL_GPUS.
    variables: dict[str, str] = field(default_factory=dict)
    mounts: tuple[Mount, ...] = ()
    folder: str | None = None
    home: Mount | None = None  # With a home, the command runs as the caller; without, as the image's user.
    network: str | None = None  # None: the runtime's usual one.
    ports: tuple[Port, ...] = ()
    rescue_to: Path | None = None  # Gets what the command wrote outside the mounts.

    def published_ports(self, on_host_network: bool) -> tuple[Port, ...]:
        """The host's network needs none published, and cannot give a port another number."""
        if not on_host_network:
            return self.ports
        for port in self.ports:
            if port.inside != port.outside:
                raise BadInput(
                    f"On the host's network, port {port.inside} cannot become {port.outside}.",
                    f"Make the command itself listen on {port.outside}.",
                )
        return ()


def is_utf8(text: str) -> bool:
    """A path or an argument may be any bytes, but engines pass theirs on as JSON."""
    return text.encode(errors="replace").decode() == text


def shared_memory_bytes() -> int:
    """Half of the RAM, as outside a container. It is a ceiling, and costs nothing until it is used."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2


class StartRefused(CannotDo):
    """The runtime would not start the container. The message holds its own words, for `diagnose`."""


class Runtime(Protocol):
    def require(self) -> None:
        """Raises CannotDo unless this user can use it."""

    def find(self, reference: str) -> LoadedImage | None:
        """The image, if the runtime already has it."""

    def load(self, image: Image, tag: str) -> LoadedImage:
        """Gives the runtime what it lacks of the image."""

    def run(self, container: Container, console: Console) -> int:
        """The command's exit code. No container is left afterwards."""

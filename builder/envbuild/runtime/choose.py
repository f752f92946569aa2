"""The runtimes, and the order in which they are tried. Each is imported only when its turn comes."""

import os
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, cast

from envbuild.base.errors import CannotDo

if TYPE_CHECKING:
    from envbuild.runtime.base import Builder, Engine, LoadedImage, Runtime


class RuntimeName(StrEnum):
    """Each names a module beside this one. They are in the order that `run` prefers."""

    SANDBOX = "sandbox"
    DOCKER = "docker"
    PODMAN = "podman"
    APPTAINER = "apptainer"
    HOST = "host"


ENGINES = RuntimeName.DOCKER, RuntimeName.PODMAN
CONTAINER_RUNTIMES = *ENGINES, RuntimeName.APPTAINER
ENGINES_FIRST = *CONTAINER_RUNTIMES, RuntimeName.SANDBOX, RuntimeName.HOST


def usable_runtimes(names: Iterable[RuntimeName], reasons: list[CannotDo]) -> Iterator["Runtime"]:
    """Those that this user can use. `reasons` gets why each of the others cannot be."""
    from envbuild.base.process import log_output

    for name in names:
        runtime = cast("Runtime", import_module(f"{__package__}.{name}"))
        try:
            runtime.require()
        except CannotDo as error:
            log_output(f"Not using {name}: {error.message}")
            reasons.append(error)
        else:
            yield runtime


def none_usable(reasons: Sequence[CannotDo]) -> CannotDo:
    """The error for when no runtime is left."""
    return CannotDo(" ".join(one.message for one in reasons), reasons[0].fix, cause=reasons[0].cause)


def choose_runtime(*names: RuntimeName) -> "Runtime":
    """The first that is usable."""
    reasons: list[CannotDo] = []
    for runtime in usable_runtimes(names, reasons):
        return runtime
    raise none_usable(reasons)


def choose_builder() -> "Builder":
    """The runtime for build steps."""
    return cast("Builder", choose_runtime(*unless_docker_host([RuntimeName.SANDBOX, *ENGINES])))


def choose_engine() -> "Engine":
    """Docker or Podman."""
    return cast("Engine", choose_runtime(*unless_docker_host(ENGINES)))


def find_in_engines(reference: str) -> "tuple[Engine, LoadedImage] | None":
    """The first engine that has this image."""
    for engine in usable_runtimes(unless_docker_host(ENGINES), []):
        if image := engine.find(reference):
            return cast("Engine", engine), image
    return None


def unless_docker_host(names: Iterable[RuntimeName]) -> list[RuntimeName]:
    """Whoever set DOCKER_HOST means that engine, and should hear if it is down."""
    return [RuntimeName.DOCKER] if os.environ.get("DOCKER_HOST") else list(names)

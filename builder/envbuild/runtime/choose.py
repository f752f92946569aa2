"""The runtimes, and which one to use."""

import os
from collections.abc import Iterable
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, cast

from envbuild.base.errors import CannotDo

if TYPE_CHECKING:
    from envbuild.runtime.base import Builder, Engine, LoadedImage, Runtime


class RuntimeName(StrEnum):
    """Each names a module beside this one. With none asked for, the first that answers is used."""

    DOCKER = "docker"
    PODMAN = "podman"
    APPTAINER = "apptainer"


ENGINES = RuntimeName.DOCKER, RuntimeName.PODMAN


def choose_runtime(name: RuntimeName | None) -> "Runtime":
    return _first_usable([name] if name else _unless_docker_host(RuntimeName))


def choose_builder() -> "Builder":
    """The runtime for build steps."""
    return cast("Builder", _first_usable(_unless_docker_host(ENGINES)))


def choose_engine() -> "Engine":
    """Docker or Podman."""
    return cast("Engine", _first_usable(_unless_docker_host(ENGINES)))


def find_in_engines(reference: str) -> "tuple[Engine, LoadedImage] | None":
    """The first engine that has this image."""
    for name in _unless_docker_host(ENGINES):
        try:
            engine = cast("Engine", _first_usable([name]))
        except CannotDo:
            continue
        if image := engine.find(reference):
            return engine, image
    return None


def _unless_docker_host(names: Iterable[RuntimeName]) -> Iterable[RuntimeName]:
    """Whoever set DOCKER_HOST means that engine, and should hear if it is down."""
    return [RuntimeName.DOCKER] if os.environ.get("DOCKER_HOST") else names


def _first_usable(names: Iterable[RuntimeName]) -> "Runtime":
    errors = []
    for name in names:
        runtime = cast("Runtime", import_module(f"{__package__}.{name}"))
        try:
            runtime.require()
        except CannotDo as error:
            errors.append(error)
        else:
            return runtime
    raise CannotDo(" ".join(error.message for error in errors), errors[0].fix, cause="engine-unavailable")

"""The runtimes, and which one to use."""

import os
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, cast

from envbuild.base.errors import BadInput, CannotDo

if TYPE_CHECKING:
    from envbuild.runtime.base import Runtime


class RuntimeName(StrEnum):
    """Each names a module beside this one. With none asked for, the first that answers is used."""

    DOCKER = "docker"
    PODMAN = "podman"
    APPTAINER = "apptainer"


def is_sif(target: str) -> bool:
    return target.lower().endswith(".sif")


def choose_runtime(name: RuntimeName | None, target: str = "") -> "Runtime":
    if is_sif(target):
        if name not in (None, RuntimeName.APPTAINER):
            raise BadInput(f"Only Apptainer runs a SIF file, not {name}.")
        name = RuntimeName.APPTAINER
    if not name and os.environ.get("DOCKER_HOST"):
        name = RuntimeName.DOCKER  # Whoever set it means that engine, and should hear if it is down.
    errors = []
    for candidate in [name] if name else RuntimeName:
        runtime = cast("Runtime", import_module(f"{__package__}.{candidate}"))
        try:
            runtime.require()
        except CannotDo as error:
            errors.append(error)
        else:
            return runtime
    raise CannotDo(" ".join(error.message for error in errors), errors[0].fix, cause="engine-unavailable")

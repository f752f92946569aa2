"""How an image's containers start. Both engines take it from here."""

import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from envbuild.image import oci, places
from envbuild.image.places import IN_IMAGE, InstallPaths
from envbuild.image.variables import Pieces, expanded, parse_values
from envbuild.matrix.environment import Base, Environment
from envbuild.matrix.fit import driver_floor, required_cuda

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def search_paths(environment: Environment, paths: InstallPaths) -> dict[str, str]:
    """What goes before the base's own value of each variable."""
    own = f"{paths.own}/bin"
    if environment.base_kind is Base.FRAMEWORK:
        return {"PATH": own}
    # /usr/local/nvidia is where Kubernetes on GKE mounts the driver.
    folders = own, f"{paths.prefix}/bin", f"{paths.cuda_home}/bin", "/usr/local/nvidia/bin"
    cuda = "/usr/local/cuda" if environment.base_kind is Base.CUDA else paths.cuda_home
    return {
        "PATH": ":".join((*folders, f"{places.USER_BASE}/bin")),
        "LD_LIBRARY_PATH": f"{cuda}/lib64:/usr/local/nvidia/lib64",
    }


class Variables(NamedTuple):
    own: dict[str, str]  # envbuild's.
    given: dict[str, Pieces]  # The environment's, which are laid over those in order.


def variables(environment: Environment, paths: InstallPaths) -> Variables:
    settings = {
        "LANG": "C.UTF-8",
        "NVIDIA_VISIBLE_DEVICES": "all",
        "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
        "PYTHONUSERBASE": places.USER_BASE,
    }
    if environment.base_kind is not Base.FRAMEWORK:
        settings["NVIDIA_REQUIRE_CUDA"] = f"cuda>={required_cuda(environment.libraries)}"
        settings["NVIDIA_REQUIRE_DRIVER"] = f"driver>={driver_floor(environment.libraries)}"
        settings["UV_CONSTRAINT"] = paths.constraints
    if environment.base_kind in (Base.NONE, Base.SYSTEM):
        settings["CUDA_HOME"] = paths.cuda_home
        if environment.framework == "jax" or (
            environment.framework == "tensorflow" and environment.version >= "2"
        ):
            settings["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={paths.cuda_home}"
    return Variables(settings, parse_values(environment.variables, settings))


def all_variables(environment: Environment, paths: InstallPaths, base: Mapping[str, str]) -> dict[str, str]:
    merged = {"PATH": SYSTEM_PATH, **base}
    for name, first in search_paths(environment, paths).items():
        merged[name] = ":".join(filter(None, (first, merged.get(name))))
    own, given = variables(environment, paths)
    return expanded(given, merged | own)


def login_path(environment: Environment, paths: InstallPaths) -> str:
    """PATH for a login shell, which has just set it anew. It is a word of the shell's."""
    pieces = all_variables(environment, paths, {"PATH": "\0"})["PATH"].split("\0")
    return '"$PATH"'.join(piece and shlex.quote(piece) for piece in pieces)


def labels(environment: Environment) -> dict[str, str]:
    stack = [
        f"{environment.package} {environment.version}",
        f"Python {environment.python}",
        f"CUDA {environment.cuda}",
    ]
    stack += [f"cuDNN {environment.cudnn}"] if environment.cudnn else []
    return {
        places.NAME_LABEL: environment.name,
        "dev.envbuild.driver": driver_floor(environment.libraries),
        "org.opencontainers.image.title": environment.name,
        "org.opencontainers.image.description": ", ".join(stack),
        "org.opencontainers.image.version": environment.version,
    }


def command(environment: Environment) -> list[str]:
    return list(environment.command or ["envbuild-check"])


def container_settings(environment: Environment, base: Mapping[str, Any]) -> dict[str, Any]:
    """The `config` of the image's configuration, given that of its base."""
    merged = all_variables(environment, IN_IMAGE, oci.variables_in(base))
    return {
        **{key: value for key, value in base.items() if key in ("ExposedPorts", "Volumes", "StopSignal")},
        "Env": [f"{name}={value}" for name, value in merged.items()],
        "Entrypoint": [IN_IMAGE.entry_point],
        "Cmd": command(environment),
        "WorkingDir": places.WORKDIR,
        "Labels": (base.get("Labels") or {}) | labels(environment),
    }

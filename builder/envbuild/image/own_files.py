"""envbuild's own files in an image: the entry point, the check, the lock, and pip's guard."""

import tarfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
from packaging.requirements import Requirement

from envbuild.errors import BadInput
from envbuild.image import places
from envbuild.image.settings import login_path
from envbuild.lock.downloads import Downloads
from envbuild.lock.lockfile import lock_text
from envbuild.lock.locking import on_own_system
from envbuild.lock.model import STAND_IN, Lock
from envbuild.lock.system import system
from envbuild.matrix.briefing import briefing
from envbuild.matrix.environment import Environment
from envbuild.matrix.features import PRELOAD
from envbuild.matrix.frameworks import frameworks
from envbuild.packages.conda import conda_entries
from envbuild.packages.entries import Entry, file, folder, symlink
from envbuild.templating import render

GUEST = Path(__file__).parent / "guest"
_PROBE = Path(__file__).parents[1] / "probe"


def own_entries(downloads: Downloads, lock: Lock) -> Iterator[Entry]:
    environment = downloads.environment
    yield file(places.LOCK, lock_text(lock))
    yield file(places.ENVIRONMENT, msgspec.json.format(msgspec.json.encode(_without_secrets(environment))))
    python = "python3" if environment.framework_in_base else f"{places.PREFIX}/bin/python"
    yield file(places.ENTRYPOINT, render("entrypoint.sh.j2", places=places), 0o755)
    check = render("envbuild-check.sh.j2", places=places, python=python)
    yield file(places.CHECK, check, 0o755)
    if any(one.name == "triton" and one.version.startswith("2.1.") for one in lock.pip):
        yield file(f"{places.OWN}/bin/ldconfig", render("ldconfig.sh.j2", places=places), 0o755)
    for source in sorted(_PROBE.rglob("*.py")):
        yield file(f"{places.PROBE}/{source.relative_to(_PROBE)}", source.read_bytes())
    yield file(places.BRIEFING, briefing(environment))
    yield from (folder(path, mode) for path, mode in places.SHARED_FOLDERS.items())
    # A login shell sets PATH anew.
    yield file("/etc/profile.d/envbuild.sh", f"export PATH={login_path(environment)}\n")
    if on_own_system(environment):
        yield symlink("/usr/local/cuda", places.CUDA_HOME)
        yield file("/etc/ld.so.conf.d/envbuild.conf", f"{places.CUDA_HOME}/lib64\n")
    if not environment.framework_in_base:
        yield file(f"{places.OWN}/libexec/nvcc", f'#!/bin/sh\nexec {places.PREFIX}/bin/nvcc "$@"\n', 0o755)
        yield from _python_settings(environment, lock)
    if environment.links_driver:
        yield _driver_stub(downloads, lock)


def _without_secrets(environment: Environment) -> Environment:
    """An address or a command may hold a token, or a path of the builder's."""

    def named(requirements: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(text.partition("@")[0].strip() for text in requirements)

    return msgspec.structs.replace(
        environment,
        pip=named(environment.pip),
        extensions=named(environment.extensions),
        constraints=named(environment.constraints),
        setup=(),
        copy=(),
        indexes=(),
        base=None,
    )


def _python_settings(environment: Environment, lock: Lock) -> Iterator[Entry]:
    pinned = [one for one in lock.pip if one.name == environment.package or one.source == STAND_IN]
    constraints = [f"{one.name}=={one.version}" for one in pinned]
    # Other builds of the framework own the same files. No version is below 0.
    rivals = set(frameworks()[environment.framework].distributions) - {one.name for one in lock.pip}
    constraints += [f"{name}<0" for name in sorted(rivals)]
    constraints += [str(one) for one in map(Requirement, environment.constraints) if not one.url]
    yield file(places.CONSTRAINTS, "".join(f"{line}\n" for line in constraints))
    yield file(f"{places.PREFIX}/pip.conf", render("pip.conf.j2", places=places))
    site = places.site_packages(environment.python)
    hooks = ["envbuild_pip_hint", *["envbuild_tf1_api"] * environment.tf1_api]
    hooks += ["envbuild_preload"] * (PRELOAD in environment.variables)
    yield file(f"{site}/envbuild.pth", "".join(f"import {hook}\n" for hook in hooks))
    for hook in hooks:
        yield file(f"{site}/{hook}.py", (GUEST / f"{hook}.py").read_bytes())


def _driver_stub(downloads: Downloads, lock: Lock) -> Entry:
    for tool in lock.tools:
        if tool.name == system().driver_stub:
            for entry in conda_entries(downloads.fetch("conda", tool), tool.filename, "", ""):
                if entry.path.endswith("/libcuda.so") and entry.kind == tarfile.REGTYPE:
                    return file(f"{places.CPU_STUBS}/libcuda.so.1", entry.read())
    raise BadInput(f"The lock lacks {system().driver_stub}.", "Run `envbuild lock --upgrade`.")

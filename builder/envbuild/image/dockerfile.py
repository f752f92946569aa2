"""The Dockerfile of a lock, and the context that plain `docker build` takes it with."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from envbuild.image import places, settings
from envbuild.image.layer import Layer
from envbuild.image.own_files import GUEST, own_entries
from envbuild.image.package_layers import make_layers
from envbuild.image.places import IN_IMAGE
from envbuild.image.plan import plan_layers
from envbuild.image.small_layers import project_layer, small_layer, source_layer
from envbuild.image.steps import SOURCE, install_steps, setup_steps
from envbuild.image.store import Store
from envbuild.lock.downloads import Downloads
from envbuild.lock.lockfile import lock_text
from envbuild.lock.model import LOCK_FILE, Lock
from envbuild.lock.source_builds import wheel_of
from envbuild.lock.system import system
from envbuild.lock.toolbox import toolbox
from envbuild.project.load import Project
from envbuild.templating import render


def dockerfile(project: Project, lock: Lock) -> str:
    environment = project.environment
    labels = settings.labels(environment)
    return render(
        "Dockerfile.j2",
        environment=environment,
        lock=lock,
        paths=IN_IMAGE,
        places=places,
        description=labels["org.opencontainers.image.description"],
        codename=system().codename,
        pip_wheel=next((package.filename for package in lock.pip if package.name == "pip"), None),
        search_paths=settings.search_paths(environment, IN_IMAGE),
        variables=settings.variables(environment, IN_IMAGE),
        labels=labels,
        install_steps=list(install_steps(environment, project.folder)),
        setup_steps=list(setup_steps(environment)),
        command=settings.command(environment),
    )


def write_context(store: Store, project: Project, lock: Lock, folder: Path, *, fresh: bool = False) -> None:
    """Into an empty folder."""
    (folder / "Dockerfile").write_text(dockerfile(project, lock))
    (folder / LOCK_FILE).write_bytes(lock_text(lock))
    downloads = Downloads(project.environment)

    def put_layer(name: str, layer: Layer) -> None:
        shutil.copyfile(store.path(layer.digest), folder / f"{name}.tar.gz")

    debian = [plan for plan in plan_layers(lock) if plan.kind == "debian"]
    make_layers(
        store, downloads, lock, debian, fresh=fresh, on_layer=lambda _, layer: put_layer("debian", layer)
    )
    put_layer("envbuild", small_layer(store, list(own_entries(downloads, lock, IN_IMAGE)), fresh=fresh))
    if project.folder:
        for number, step in enumerate(install_steps(project.environment, project.folder), 1):
            if step.source:
                put_layer(f"source-{number}", source_layer(store, project.folder, step.source, SOURCE))
        if wanted := project.environment.copy:
            put_layer("project", project_layer(store, project.folder, wanted, places.WORKDIR))
    if lock.conda:
        archives = downloads.fetch_all("conda", list(lock.conda))
        _put(folder / "conda", zip(archives, (package.filename for package in lock.conda), strict=True))
        downloads.fetch_all("pip", [package for package in lock.pip if package.is_download])
        _put(folder / "wheels", (wheel_of(downloads, lock, package) for package in lock.pip))
        installer = toolbox(downloads, [tool for tool in lock.tools if tool.name == system().installer])
        _put(
            folder / "tools",
            ((path, path.name) for path in (installer / "bin/micromamba", GUEST / "cuda_links.py")),
        )


def _put(folder: Path, files: Iterable[tuple[Path, str]]) -> None:
    folder.mkdir(exist_ok=True)
    for source, name in files:
        shutil.copyfile(source, folder / name)

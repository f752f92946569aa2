"""From what a user typed for TARGET to an image, in the store or ready to start."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild.base.blobs import hex_of
from envbuild.base.errors import BadInput, CannotDo, Fault
from envbuild.base.findings import Finding
from envbuild.base.terminal import say
from envbuild.manifest.project import Project, load_project
from envbuild.manifest.schema import MANIFEST_FILE
from envbuild.model import image_paths
from envbuild.oci.spec import Image
from envbuild.oci.store import Store
from envbuild.runtime.base import LoadedImage, Runtime
from envbuild.runtime.choose import RuntimeName, choose_runtime, is_sif
from envbuild.workflows.sources import foreign_image, layout_named


@dataclass(frozen=True)
class LoadedTarget:
    """A target that its runtime can start. It holds nothing of the store, so `prune` need not wait for it."""

    runtime: Runtime
    image: LoadedImage
    digest: str | None  # The manifest's, where it is known.
    project: Project | None

    @property
    def name(self) -> str | None:
        """None for an image that envbuild did not make."""
        return self.image.labels.get(image_paths.NAME_LABEL)

    @property
    def is_sif(self) -> bool:
        return is_sif(self.image.id)


def is_project_path(text: str) -> bool:
    """Whether it points at a folder or its envbuild.yaml, and is neither a name nor an image reference."""
    path = Path(text)
    if text.startswith((".", "/")) or path.name == MANIFEST_FILE:
        return True
    return path.is_dir() if "/" in text else (path / MANIFEST_FILE).exists()


def project_named(target: str, runtime: RuntimeName | None = None) -> Project | None:
    """None if the target is an image. A bare word is one only if the store or a runtime has it."""
    if layout_named(target) or is_sif(target):
        return None
    if is_project_path(target):
        return load_project(target)
    if set(target) & set(":/@"):
        return None
    try:
        return load_project(target)
    except BadInput:
        with suppress(CannotDo):
            if target and (target in Store().names() or choose_runtime(runtime).find(target)):
                return None
        raise


def image_of(target: str, store: Store) -> Image:
    if is_sif(target):
        raise BadInput(
            f"{target} can be run and validated, but not read.", "Name the image that it came from."
        )
    project = project_named(target)
    return _project_image(project, store)[0] if project else foreign_image(target, store)


def prepare(target: str, project: Project | None, runtime_name: RuntimeName | None) -> LoadedTarget:
    """Pulls, builds and loads as far as is needed. `project` is what `project_named` gave."""
    runtime, store = choose_runtime(runtime_name, target), Store()
    if project:
        image, findings = _project_image(project, store)
        tag = image_paths.local_tag(project.environment.name)
        for error in (one for one in findings if one.severity == "error"):
            message = f"{project.environment.name} fails its audit. {error.message}"
            raise Fault(message, error.fix, cause=error.cause)
    elif not layout_named(target) and (held := runtime.find(target)):
        return LoadedTarget(runtime, held, store.find_manifest_digest(held.id), None)
    else:
        image = foreign_image(target, store)
        # Not under its own name, which may be that of an image built here.
        tag = image_paths.local_tag(f"sha256-{hex_of(image.digest)[:12]}")
    return LoadedTarget(
        runtime, replace(runtime.load(image, tag), settings=image.settings), image.digest, project
    )


def _project_image(project: Project, store: Store) -> tuple[Image, list[Finding]]:
    from envbuild.workflows.build import current_image

    if not project.folder and (published := _published(project.environment.name, store)):
        return published, []
    built = current_image(project, store)
    return built.image, built.findings


def _published(name: str, store: Store) -> Image | None:
    """What the last pull brought, or a new pull from the default registry. An image built here beats both."""
    from envbuild.registry.client import NotFound
    from envbuild.workflows.publish import default_repository, pull_environment, pulled_image

    if store.named(name) or not (repository := default_repository()):
        return pulled_image(name, store)
    try:
        return pull_environment(name, repository, store)
    except NotFound:
        say(f"{repository} has no {name}, so it is built here.")
        return None

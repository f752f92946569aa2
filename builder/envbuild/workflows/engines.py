"""The two ways from a lock to an image."""

import shutil
from collections.abc import Callable, Iterator

from envbuild.base.blobs import key_of
from envbuild.base.errors import CannotDo
from envbuild.image.assemble import assemble, with_layer
from envbuild.image.layer import Layer, ensure_layer, layer_format
from envbuild.image.project_files import project_layer, source_layer
from envbuild.image.steps import SOURCE, Step, install_steps, setup_steps
from envbuild.manifest.project import Project
from envbuild.model import image_paths
from envbuild.model.lock import Lock
from envbuild.oci.spec import Image
from envbuild.oci.store import Store
from envbuild.packages.entries import Entry

OnLayer = Callable[[int, Layer], None]


def embedded(store: Store, project: Project, lock: Lock, fresh: bool, on_layer: OnLayer) -> Image:
    environment = project.environment
    base = _base_image(store, environment.base) if environment.base else None
    image = assemble(store, environment, lock, base, fresh=fresh, on_layer=on_layer)
    # The top layer describes the whole manifest, most of which has no bearing on a step.
    own = image.diff_ids[-1]
    bearing = key_of(layer_format(), lock, environment.constraints, environment.tf1_api)

    def after(step: Step, below: Image) -> Image:
        state = key_of([bearing if one == own else one for one in below.diff_ids], below.variables)
        return _after(step, below, state, store, project, fresh)

    for step in install_steps(environment, project.folder):
        image = after(step, image)
    if environment.copy and project.folder:
        code = project_layer(store, project.folder, environment.copy, image_paths.WORKDIR, fresh=fresh)
        image = with_layer(store, image, code, "copy: the project's files")
    for step in setup_steps(environment):
        image = after(step, image)
    return image


def with_docker(store: Store, project: Project, lock: Lock, fresh: bool, _: OnLayer) -> Image:
    from envbuild.image.dockerfile import write_context
    from envbuild.runtime import docker
    from envbuild.runtime.docker.build import build_context

    docker.client()  # Before gigabytes are downloaded for nothing.
    # The name itself is given on delivery, to an image that has passed its audit.
    tag = image_paths.local_tag(f"unaudited-{project.environment.name}")
    with store.scratch() as context:
        write_context(store, project, lock, context, fresh=fresh)
        build_context(context, tag, fresh=fresh)
    return docker.export(tag, store, compress=True)


def _after(step: Step, image: Image, state: str, store: Store, project: Project, fresh: bool) -> Image:
    source = None
    if step.source and project.folder:
        source = source_layer(store, project.folder, step.source, SOURCE, fresh=fresh)

    def changes() -> Iterator[Entry]:
        from envbuild.runtime import docker
        from envbuild.runtime.docker.build import step_changes

        if not docker.answers():
            message = f"Only {step.title} needs a container, and no Docker engine answers."
            fix = "Start Docker, or set DOCKER_HOST. The other layers are kept."
            raise CannotDo(message, fix, cause="engine-unavailable")
        held = docker.load(image, "envbuild:step")
        with store.scratch() as scratch:
            unpacked = store.path(source.digest) if source else None
            yield from step_changes(held.id, project.environment, step, unpacked, scratch)

    key = key_of(state, step.command, source and source.diff_id)
    return with_layer(store, image, ensure_layer(store, key, changes(), fresh=fresh), f"run: {step.title}")


def _base_image(store: Store, reference: str) -> Image:
    from envbuild.workflows.sources import foreign_image

    image = foreign_image(reference, store)
    for layer in image.manifest.layers:
        if not store.has(layer.digest):
            with image.blob(layer.digest).open("rb") as source, store.writing() as copy:
                shutil.copyfileobj(source, copy)
            if copy.digest != layer.digest:
                raise CannotDo(f"The layer {layer.digest} of {reference} is damaged.", cause="hash-mismatch")
    return image

"""The two ways from a lock to an image: envbuild's own assembly, and `docker build` of a Dockerfile."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace

from envbuild.base.blobs import key_of
from envbuild.base.errors import BadInput, CannotDo
from envbuild.base.process import log_output, report_failure
from envbuild.base.terminal import say
from envbuild.fetch.mirrors import write_step_settings
from envbuild.image.assemble import assemble, with_layer
from envbuild.image.layer import Layer, ensure_layer, layer_format
from envbuild.image.project_files import project_layer, source_layer
from envbuild.image.steps import SOURCE, Step, install_steps, setup_steps
from envbuild.manifest.project import Project
from envbuild.manifest.target import parse_image
from envbuild.model import image_paths
from envbuild.model.lock import Lock
from envbuild.oci.spec import Image
from envbuild.oci.store import Store
from envbuild.packages.entries import Entry
from envbuild.runtime.base import STEP_SETTINGS, StepContainer, StepFailed
from envbuild.runtime.choose import RuntimeName, choose_builder
from envbuild.workflows.pull import fetch_image

OnLayer = Callable[[int, Layer], None]


def build_embedded(store: Store, project: Project, lock: Lock, fresh: bool, on_layer: OnLayer) -> Image:
    environment = project.environment
    base = _base_image(store, environment.base) if environment.base else None
    image = assemble(store, environment, lock, base, fresh=fresh, on_layer=on_layer)
    # The top layer describes the whole manifest, most of which cannot affect a step.
    own = image.diff_ids[-1]
    step_inputs = key_of(layer_format(), lock, environment.constraints, environment.tf1_api)

    def with_step(step: Step, below: Image) -> Image:
        state = key_of([step_inputs if one == own else one for one in below.diff_ids], below.variables)
        return _with_step(step, below, state, store, project, fresh)

    for step in install_steps(environment, project.folder):
        image = with_step(step, image)
    if environment.copy and project.folder:
        code = project_layer(store, project.folder, environment.copy, image_paths.WORKDIR, fresh=fresh)
        image = with_layer(store, image, code, "copy: the project's files")
    for step in setup_steps(environment):
        image = with_step(step, image)
    return image


def build_with_docker(store: Store, project: Project, lock: Lock, fresh: bool, _: OnLayer) -> Image:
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


def _with_step(step: Step, image: Image, state: str, store: Store, project: Project, fresh: bool) -> Image:
    source = None
    if step.source and project.folder:
        source = source_layer(store, project.folder, step.source, SOURCE, fresh=fresh)

    key = key_of(state, step.command, source and source.diff_id)
    return with_layer(
        store,
        image,
        ensure_layer(store, key, _run_step(step, image, source, store, project), fresh=fresh),
        f"run: {step.title}",
    )


def _run_step(
    step: Step, image: Image, source: Layer | None, store: Store, project: Project
) -> Iterator[Entry]:
    try:
        runtime = choose_builder()
    except CannotDo as error:
        message = f"Only {step.title} needs the sandbox or an engine. {error.message}"
        fix = "Allow user namespaces, start Docker, or install Podman. The other layers are kept."
        raise CannotDo(message, fix, cause="engine-unavailable") from None
    loaded = replace(runtime.load(image, "envbuild:step"), settings=image.settings)
    say(f"Running {step.title} with {runtime.TRAITS.name}")
    command = "/bin/sh", "-c", f'. {STEP_SETTINGS}/settings && exec /bin/sh -ec "$0"', step.command
    log = _StepLog()
    with store.scratch() as settings, store.scratch() as scratch:
        write_step_settings(project.environment, step.command, settings, STEP_SETTINGS)
        container = StepContainer(
            loaded, command, settings, store.path(source.digest) if source else None, scratch
        )
        try:
            yield from runtime.run_step(container, log.write)
        except StepFailed as failure:
            report = report_failure("build-step", log.data.decode(errors="replace"))
            message = f"In the image, {step.title} failed with exit code {failure.exit_code}:\n{report}"
            fix = "Correct it in envbuild.yaml. The steps before it are kept."
            if runtime.TRAITS.name == RuntimeName.SANDBOX and os.geteuid():
                fix += " The sandbox has one user: for a step that needs more, set DOCKER_HOST to use Docker."
            raise BadInput(message, fix) from None


class _StepLog:
    """Collects a step's output, and logs each line once it is whole."""

    def __init__(self) -> None:
        self.data, self._logged = bytearray(), 0

    def write(self, chunk: bytes) -> None:
        self.data += chunk
        if b"\n" in chunk:
            start, self._logged = self._logged, self.data.rindex(b"\n") + 1
            log_output(self.data[start : self._logged].decode(errors="replace"))


def _base_image(store: Store, reference: str) -> Image:
    image = fetch_image(parse_image(reference), store)
    for layer in image.manifest.layers:
        if not store.has(layer.digest):
            with image.blob(layer.digest).open("rb") as source, store.writing() as copy:
                shutil.copyfileobj(source, copy)
            if copy.digest != layer.digest:
                raise CannotDo(f"The layer {layer.digest} of {reference} is damaged.", cause="hash-mismatch")
    return image

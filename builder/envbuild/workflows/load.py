"""From a TARGET to an image that a runtime can start, and what can be asked of that image."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from envbuild.base.blobs import hex_of, key_of
from envbuild.base.errors import BadInput, CannotDo, Fault
from envbuild.base.findings import Finding
from envbuild.manifest.project import Project, load_project
from envbuild.manifest.target import Layout, Name, ProjectFolder, Reference, SifFile, parse_target
from envbuild.model import image_paths
from envbuild.model.environment import Environment, parse_environment
from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci.spec import Image
from envbuild.oci.store import Store, StoreRecord
from envbuild.runtime.apptainer import open_sif
from envbuild.runtime.base import Container, LoadedImage, Runtime, StartRefused
from envbuild.runtime.choose import RuntimeName, choose_runtime, find_in_engines
from envbuild.runtime.console import Console
from envbuild.workflows.build import ensure_current_image
from envbuild.workflows.pull import fetch_image, fetch_published

# A target whose folder or name has been looked up.
Source = Project | Reference | Layout | SifFile

# The second and third hold even where the engine gives every container its GPUs.
CPU_VARIABLES = {"ENVBUILD_CPU": "1", "NVIDIA_VISIBLE_DEVICES": "void", "CUDA_VISIBLE_DEVICES": "-1"}
CPU_VARIABLES["JAX_PLATFORMS"] = "cpu"  # Some releases stop, rather than fall back, when they find no GPU.

_BOOT_ID = "/proc/sys/kernel/random/boot_id"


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


def find_source(text: str, runtime: RuntimeName | None = None) -> Source:
    """A name that is not in the matrix is an image only if the store or an engine has it."""
    match target := parse_target(text):
        case ProjectFolder():
            return load_project(target)
        case Name(name):
            try:
                return load_project(target)
            except BadInput:
                with suppress(CannotDo):
                    find = choose_runtime(runtime).find if runtime else find_in_engines
                    if name and (name in Store().names() or find(name)):
                        return Reference(name)
                raise
        case _:
            return target


def ensure_image(text: str, store: Store) -> Image:
    """Pulls or builds as far as is needed to read the image."""
    match source := find_source(text):
        case SifFile():
            raise BadInput(
                f"{text} can be run and validated, but not read.", "Name the image that it came from."
            )
        case Project():
            return _project_image(source, store)[0]
        case _:
            return fetch_image(source, store)


def load_target(source: Source, runtime_name: RuntimeName | None) -> LoadedTarget:
    """Pulls, builds and loads as far as is needed to start the image."""
    if isinstance(source, SifFile):
        if runtime_name not in (None, RuntimeName.APPTAINER):
            raise BadInput(f"Only Apptainer runs a SIF file, not {runtime_name}.")
        return LoadedTarget(choose_runtime(RuntimeName.APPTAINER), open_sif(source.path), None, None)
    runtime, store, project = choose_runtime(runtime_name), Store(), None
    if isinstance(source, Project):
        project, name = source, source.environment.name
        image, findings = _project_image(project, store)
        for error in (one for one in findings if one.severity == "error"):
            raise Fault(f"{name} fails its audit. {error.message}", error.fix, cause=error.cause)
    elif isinstance(source, Reference) and (found := runtime.find(source.text)):
        return LoadedTarget(runtime, found, store.find_manifest_digest(found.id), None)
    else:
        image = fetch_image(source, store)
        name = f"sha256-{hex_of(image.digest)[:12]}"  # Its own name may be that of an image built here.
    loaded = replace(runtime.load(image, image_paths.local_tag(name)), settings=image.settings)
    return LoadedTarget(runtime, loaded, image.digest, project)


def _project_image(project: Project, store: Store) -> tuple[Image, list[Finding]]:
    if not project.folder and (published := fetch_published(project.environment.name, store)):
        return published, []
    built = ensure_current_image(project, store)
    return built.image, built.findings


def bare_container(loaded: LoadedTarget, gpus: tuple[str, ...]) -> Container:
    """With no GPUs, it is marked as a CPU run."""
    return Container(loaded.image.id, gpus=gpus, variables={} if gpus else CPU_VARIABLES)


def run_script(loaded: LoadedTarget, script: str) -> str | None:
    """What a script prints in the image alone, or None if it fails. It is cached until the next boot."""
    key = key_of(os.fsencode(loaded.image.id), loaded.image.version, Path(_BOOT_ID).read_text(), script)
    if (known := (store := Store()).read_record(StoreRecord.SHELL_OUTPUT, key, str)) is not None:
        return known
    container = replace(bare_container(loaded, ()), entry_point="sh", command=("-c", script), network="none")
    if loaded.runtime.run(container, console := Console()):
        return None
    store.write_record(StoreRecord.SHELL_OUTPUT, key, output := console.stdout.decode(errors="replace"))
    return output


def shares_kernel(loaded: LoadedTarget) -> bool | None:
    """False for an engine in a virtual machine. None if the image has no `sh` to ask."""
    answer = None
    with suppress(StartRefused):
        answer = run_script(loaded, f'read -r id <{_BOOT_ID}; echo "$id"')
    return None if answer is None else answer == Path(_BOOT_ID).read_text()


def read_environment(loaded: LoadedTarget) -> Environment | None:
    """An image from elsewhere carries its own, if envbuild made it."""
    if loaded.project:
        return loaded.project.environment
    path = IN_IMAGE.environment
    if not loaded.name or (text := run_script(loaded, f"[ ! -e {path} ] || cat {path}")) == "":
        return None
    if text is None:
        raise CannotDo(f"Cannot read {path} in {loaded.name}, so its checks and GPUs are not known.")
    return parse_environment(text.encode())

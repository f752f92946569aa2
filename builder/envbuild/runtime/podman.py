"""Podman, through its command. GPUs are CDI devices."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from envbuild.base.errors import BadInput, CannotDo
from envbuild.base.terminal import say
from envbuild.oci.layout import linked_layout
from envbuild.oci.spec import Image
from envbuild.oci.store import Store
from envbuild.packages.entries import Entry
from envbuild.runtime import cdi, podman_files, rootless, steps
from envbuild.runtime.base import (
    Container,
    LoadedImage,
    StartRefused,
    StepContainer,
    Traits,
    shared_memory_bytes,
)
from envbuild.runtime.console import Console
from envbuild.runtime.export import store_saved_image
from envbuild.runtime.programs import mount_option, read_output, require_program, run_on_console
from envbuild.runtime.rescue import rescuing
from envbuild.runtime.user import account_mounts, groups

TRAITS = Traits("podman", needs_job_control=True, needs_lasting_folders=True)

# Its own failure, and its OCI runtime's. A command may exit with these too.
_OWN_EXIT_CODES = 125, 126


def require() -> None:
    require_program("podman")


def find(reference: str) -> LoadedImage | None:
    with suppress(CannotDo):
        return LoadedImage.from_description(
            json.loads(read_output("podman", "image", "inspect", "--", reference))[0]
        )
    return None


def load(image: Image, tag: str) -> LoadedImage:
    image_id = image.manifest.config.digest
    if not find(image_id):
        say("Loading into Podman")
        # From a layout it reads only the layers that it lacks; an archive it would copy whole.
        with linked_layout(image) as layout:
            pull = "pull", *rootless.loading_options(), "--quiet", f"oci:{layout.name}"
            read_output("podman", *pull, folder=layout.parent)
        with suppress(CannotDo):  # Only some versions name it after the folder.
            read_output("podman", "untag", image_id, f"localhost/{layout.name}")
    read_output("podman", "tag", image_id, tag)
    return LoadedImage(image_id, image.labels)


def export(reference: str, store: Store) -> Image:
    if not (image := find(reference)):
        raise BadInput(f"Podman has no image {reference}.")
    save = podman_files.stream_from("save the image", "save", "--quiet", "--format=docker-archive", image.id)
    return store_saved_image(image.id, store, save)


def run_step(step: StepContainer, output: Callable[[bytes], object]) -> Iterator[Entry]:
    return steps.run_step(podman_files, step, output)


def run(container: Container, console: Console) -> int:
    # A signal in its first moments ends Podman itself, and the container would keep the GPUs.
    with rescuing(container, podman_files) as name:
        code = run_on_console(["podman", "run", f"--name={name}", *_arguments(container, console)], console)
    words = "".join(console.last_lines(1))
    if code in _OWN_EXIT_CODES and words.startswith("Error: "):
        raise StartRefused(f"Podman would not start the container: {words}")
    return code


def _arguments(container: Container, console: Console) -> list[str]:
    mounts, variables = list(container.mounts), dict(container.variables)
    options = ["--pull=never", "--log-driver=none", "--detach-keys="]
    options += [] if container.rescue_to else ["--rm"]
    # SELinux would deny the GPUs, and relabelling the caller's folder would change it for good.
    options += ["--security-opt=label=disable", f"--shm-size={shared_memory_bytes()}"]
    options += [f"--device={cdi.find_device(gpu)}" for gpu in container.gpus]
    if container.home:
        mounts += container.home, *account_mounts(container.home)
        variables["HOME"] = container.home.target
        options += _as_caller(container)
        if os.geteuid():
            program, *arguments = rootless.with_callers_ids(_whole_command(container))
            container = replace(container, entry_point=program, command=tuple(arguments))
    for port in container.published_ports(container.network == "host"):
        options.append(f"--publish={port.address}:{port.outside}:{port.inside}")
    options += [f"--mount={mount_option(mount)}" for mount in mounts]
    # A name alone takes its value from Podman's environment, which keeps tokens out of `ps`.
    options += [f"--env={k}" if os.environ.get(k) == v else f"--env={k}={v}" for k, v in variables.items()]
    valued = {"entrypoint": container.entry_point, "workdir": container.folder, "network": container.network}
    options += [f"--{option}={value}" for option, value in valued.items() if value]
    flags = {"--interactive": console.has_input, "--tty": console.is_terminal, "--init": _has_init()}
    return [*options, *filter(flags.get, flags), container.image, *container.command]


def _as_caller(container: Container) -> list[str]:
    if os.geteuid():
        return ["--user=0:0", *rootless.group_options(container)]
    return [f"--user=0:{os.getgid()}", *(f"--group-add={gid}" for gid in groups())]


def _whole_command(container: Container) -> list[str]:
    if container.entry_point:
        return [container.entry_point, *container.command]
    settings = json.loads(read_output("podman", "image", "inspect", container.image))[0]["Config"]
    return [*(settings.get("Entrypoint") or ()), *(container.command or settings.get("Cmd") or ())]


def _has_init() -> bool:
    """Without one, the command is process 1 and ignores signals that it has no handler for."""
    return bool(shutil.which("catatonit", path="/usr/libexec/podman:/usr/lib/podman"))

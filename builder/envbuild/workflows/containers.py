"""What `run` and `validate` share: which GPUs, what an image holds, and what a failure's output means."""

import io
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from envbuild.base.blobs import key_of
from envbuild.base.errors import BadInput, CannotDo, Fault
from envbuild.base.findings import Finding
from envbuild.diagnose import diagnose
from envbuild.matrix.hosts import Host
from envbuild.model.environment import Environment, parse_environment
from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci.store import Store, StoreRecord
from envbuild.runtime.base import ALL_GPUS, Container, StartRefused
from envbuild.runtime.console import Console
from envbuild.workflows.targets import LoadedTarget

# The second and third hold even where the engine gives every container its GPUs.
CPU_VARIABLES = {"ENVBUILD_CPU": "1", "NVIDIA_VISIBLE_DEVICES": "void", "CUDA_VISIBLE_DEVICES": "-1"}
CPU_VARIABLES["JAX_PLATFORMS"] = "cpu"  # Some releases stop, rather than fall back, when they find no GPU.

_BOOT_ID = "/proc/sys/kernel/random/boot_id"
_JOB_VARIABLES = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}
_GPU = re.compile(r"[0-9]{1,3}|(GPU|MIG)-[0-9A-Za-z/-]+")
# Every CPU run logs that it found no GPU.
_EXPECTED_ON_CPU = {"gpu-not-exposed", "driver-not-loaded"}


def chosen_gpus(asked: str | None, host: Host) -> tuple[str, ...]:
    """Those asked for, else those that CUDA_VISIBLE_DEVICES leaves (as a scheduler sets it), else all.

    They are named by UUID. A job counts only its own GPUs, and an engine all of the machine's.
    """
    text = os.environ.get("CUDA_VISIBLE_DEVICES", "all") if asked is None else asked
    words = tuple(part.strip() for part in text.split(","))
    if words == ALL_GPUS:
        return host.uuids if host.uuids and _JOB_VARIABLES & set(os.environ) else ALL_GPUS
    gpus = []
    for word in words:
        if gpu := _gpu_called(word, host):
            gpus.append(gpu)
        elif asked is not None:
            raise BadInput(f"--gpus: there is no GPU {word!r}.", "Give `all`, or what `nvidia-smi -L` lists.")
        else:
            break  # CUDA itself stops at the first entry that it does not know.
    if not gpus:
        message = f"CUDA_VISIBLE_DEVICES={text!r} hides every GPU."
        raise Fault(message, "Unset CUDA_VISIBLE_DEVICES, or choose with --gpus.", cause="gpu-not-exposed")
    return tuple(dict.fromkeys(gpus))


def _gpu_called(word: str, host: Host) -> str | None:
    if not _GPU.fullmatch(word):
        return None
    if word.startswith("MIG-") or not host.uuids:  # The runtime will judge it.
        return word
    if word.isdigit():
        return dict(zip(host.indexes, host.uuids, strict=True)).get(int(word))
    matches = [uuid for uuid in host.uuids if uuid.startswith(word)]  # CUDA takes the start of one too.
    return matches[0] if len(matches) == 1 else None


def bare_container(ready: LoadedTarget, gpus: tuple[str, ...]) -> Container:
    """With no GPUs, it is marked as a CPU run."""
    return Container(ready.image.id, gpus=gpus, variables={} if gpus else CPU_VARIABLES)


def shell_output(ready: LoadedTarget, script: str) -> str | None:
    """What a script prints in the image alone, or None if it fails. An answer holds until the next boot."""
    version = os.stat(ready.image.id).st_mtime_ns if ready.is_sif else os.environ.get("DOCKER_HOST")
    key = key_of(os.fsencode(ready.image.id), version, Path(_BOOT_ID).read_text(), script)
    if (known := (store := Store()).read_record(StoreRecord.SHELL_OUTPUT, key, str)) is not None:
        return known
    container = replace(bare_container(ready, ()), entry_point="sh", command=("-c", script), network="none")
    if ready.runtime.run(container, console := Console()):
        return None
    store.write_record(StoreRecord.SHELL_OUTPUT, key, output := console.stdout.decode(errors="replace"))
    return output


def shares_kernel(ready: LoadedTarget) -> bool | None:
    """False for an engine in a virtual machine. None if the image has no `sh` to ask."""
    answer = None
    with suppress(StartRefused):
        answer = shell_output(ready, f'read -r id <{_BOOT_ID}; echo "$id"')
    return None if answer is None else answer == Path(_BOOT_ID).read_text()


def environment_of(ready: LoadedTarget) -> Environment | None:
    """An image from elsewhere carries its own, if envbuild made it."""
    if ready.project:
        return ready.project.environment
    path = IN_IMAGE.environment
    if not ready.name or (text := shell_output(ready, f"[ ! -e {path} ] || cat {path}")) == "":
        return None
    if text is None:
        raise CannotDo(f"Cannot read {path} in {ready.name}, so its checks and GPUs are not known.")
    return parse_environment(text.encode())


def faults_in(log: bytes | bytearray, *, cpu: bool) -> list[Finding]:
    errors = (one for one in diagnose(io.BytesIO(log)) if one.severity == "error")
    return [one for one in errors if not (cpu and one.cause in _EXPECTED_ON_CPU)]


def faults_behind(refusal: StartRefused) -> list[Finding]:
    """Raises the refusal again if it is not about the host's GPUs."""
    if not (faults := faults_in(refusal.message.encode(), cpu=False)):
        raise refusal
    return faults

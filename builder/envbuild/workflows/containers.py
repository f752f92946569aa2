"""What `run` and `validate` share: which GPUs a container gets, and what a failure's output means."""

import io
import os
import re

from envbuild.base.errors import BadInput, Fault
from envbuild.base.findings import Finding
from envbuild.matrix.hosts import Host
from envbuild.runtime.base import ALL_GPUS, StartRefused

_JOB_VARIABLES = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}
_GPU = re.compile(r"[0-9]{1,3}|(GPU|MIG)-[0-9A-Za-z/-]+")
# Every CPU run logs that it found no GPU.
_EXPECTED_ON_CPU = {"gpu-not-exposed", "driver-not-loaded"}


def choose_gpus(asked: str | None, host: Host) -> tuple[str, ...]:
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


def faults_in(log: bytes | bytearray, *, cpu: bool) -> list[Finding]:
    from envbuild.diagnose import diagnose  # Slow to import, and most runs succeed.

    errors = (one for one in diagnose(io.BytesIO(log)) if one.severity == "error")
    return [one for one in errors if not (cpu and one.cause in _EXPECTED_ON_CPU)]


def faults_behind(refusal: StartRefused) -> list[Finding]:
    """Raises the refusal again if it is not about the host's GPUs."""
    if not (faults := faults_in(refusal.message.encode(), cpu=False)):
        raise refusal
    return faults

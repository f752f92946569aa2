"""How much memory the GPUs that a job would get have."""

import re

from envbuild.matrix.hosts import chosen

_MIG_SLICE = re.compile(r"\bMIG (?:\d+c\.)?\d+g\.(\d+)gb", re.IGNORECASE)


def card_sizes(described: str | None) -> list[int]:
    """In bytes. With no description, of this host's GPUs that CUDA may use."""
    host, names = chosen(described, None), described or ""
    if described is None and host.gpus:
        from envbuild.checks.doctor.probing import survey_driver, visible_part

        cuda = survey_driver()
        host, names = visible_part(host, cuda), ", ".join(gpu.name for gpu in cuda.gpus)
    # NVML and the table of cards give the size of the whole card. Only a slice's name gives its own.
    slices = [int(gigabytes) << 30 for gigabytes in _MIG_SLICE.findall(names)]
    return slices + [gpu.memory_bytes for gpu in host.gpus if gpu.memory_bytes]

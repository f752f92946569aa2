"""Shares a GPU's memory out, and gives the batch what is left."""

import re
from dataclasses import dataclass

from envbuild.base.errors import BadInput
from envbuild.base.findings import Finding, finding
from envbuild.matrix.hosts import choose_host
from envbuild.memory.model import TOOLKITS, Topology, Use

CONTEXT_BYTES = 800 << 20  # The CUDA context and the libraries' kernels. PyTorch on an H100 takes 770 MiB.
SPARE = 0.15  # Batches change size, so freed memory comes back in pieces; and no card offers all of its size.

_MIG_SLICE = re.compile(r"\bMIG (?:\d+c\.)?\d+g\.(\d+)gb", re.IGNORECASE)


@dataclass(frozen=True)
class Budget:
    toolkit: str
    frames: int  # Padding counts: sequences times the longest of them.
    sequence_frames: int
    batch: int  # Sequences of that length.
    setting: str
    uses: tuple[Use, ...]


def budget(toolkit: str, net: Topology, memory_bytes: int, sequence_frames: int | None) -> Budget:
    known = TOOLKITS[toolkit]
    uses = (
        Use("CUDA context and kernels", CONTEXT_BYTES),
        Use(f"left spare ({SPARE:.0%})", int(memory_bytes * SPARE)),
        *known.uses(net),
    )
    room = max(memory_bytes - sum(use.fixed_bytes for use in uses), 0)
    frames = _rounded_down(room // sum(use.bytes_per_frame for use in uses))
    sequence_frames = sequence_frames or known.sequence_frames
    batch = frames // sequence_frames
    return Budget(
        toolkit, frames, sequence_frames, batch, known.setting.format(frames=frames, batch=batch), uses
    )


def shortages(limits: list[Budget]) -> list[Finding]:
    """Of the toolkits in which no batch fits: an error if only one was asked about, else warnings."""
    fix = "Cut the sequences shorter, or use a smaller network or a larger GPU."
    return [
        finding(
            "out-of-memory",
            f"In {limit.toolkit}, not even one sequence of {limit.sequence_frames:,} frames fits.",
            fix,
            severity="error" if len(limits) == 1 else "warning",
        )
        for limit in limits
        if not limit.batch
    ]


def parse_size(text: str) -> int:
    """Cards are sold in binary units whatever they are called, so 4GB is 4 GiB. So is a bare 4."""
    match = re.fullmatch(r"(\d{1,7}(?:\.\d{1,3})?) ?(?:([MGT])(?:I?B)?)?", text.strip().upper())
    if not match or not float(match[1]) or (not match[2] and float(match[1]) > 1024):
        raise BadInput(f"{text[:40]!r} is not a size of GPU memory.", "Write it as 4GB or 11019MiB.")
    return int(float(match[1]) * 1024 ** (2 + "MGT".index(match[2] or "G")))


def _rounded_down(frames: int) -> int:
    """To three digits, which is more than the estimate deserves."""
    step: int = 10 ** max(len(str(frames)) - 3, 0)
    return frames // step * step


def smallest_memory(gpu: str | None) -> int:
    if not (sizes := _card_sizes(gpu)):
        reason = f"{gpu!r} does not tell the size of the memory." if gpu else "This host shows no GPU."
        raise BadInput(reason, "Name a card with --gpu, or a size with --memory 4GB.")
    return min(sizes)


def _card_sizes(described: str | None) -> list[int]:
    """In bytes. With no description, of this host's GPUs that CUDA may use."""
    host, names = choose_host(described, None), described or ""
    if described is None and host.gpus:
        from envbuild.check.on_host import query_driver, visible_part

        cuda = query_driver()
        host, names = visible_part(host, cuda), ", ".join(gpu.name for gpu in cuda.gpus)
    # NVML and the table of cards give the size of the whole card. Only a slice's name gives its own.
    slices = [int(gigabytes) << 30 for gigabytes in _MIG_SLICE.findall(names)]
    return slices + [gpu.memory_bytes for gpu in host.gpus if gpu.memory_bytes]

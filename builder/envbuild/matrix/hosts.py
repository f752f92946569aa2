"""A host's GPUs and driver, from options or from NVML, and its CUDA forward-compatibility package."""

import os
import re
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from envbuild.base.documents import Record
from envbuild.base.errors import BadInput, did_you_mean
from envbuild.base.process import run_program
from envbuild.matrix import cuda, gpus
from envbuild.model.versions import numbers

MAX_DESCRIPTION = 1000

_CAPABILITY = re.compile(r"(?:sm|compute|cc)[ _-]?([0-9]{1,2})\.?([0-9])[af]?|([0-9]{1,2})\.([0-9])")
_COMPAT_FOLDERS = "usr/local/cuda*/compat"
_START_CUDA = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).cuInit(0) != 0)"
_START_TIMEOUT = 60


class Gpu(Record, frozen=True):
    name: str
    capability: str
    memory_bytes: int | None = None

    def __str__(self) -> str:
        return self.name if self.capability in self.name else f"{self.name} ({self.capability})"


class Host(Record, frozen=True):
    gpus: tuple[Gpu, ...] = ()
    driver: str | None = None
    # Of a detected host, one for each of `gpus`. The indexes are nvidia-smi's, with a gap for a lost GPU.
    uuids: tuple[str, ...] = ()
    indexes: tuple[int, ...] = ()

    @property
    def is_known(self) -> bool:
        return bool(self.gpus or self.driver)

    def only(self, uuids: Collection[str]) -> "Host":
        """This host with none but these GPUs."""
        kept = [at for at, uuid in enumerate(self.uuids) if uuid in uuids]
        return replace(
            self,
            gpus=tuple(self.gpus[at] for at in kept),
            uuids=tuple(self.uuids[at] for at in kept),
            indexes=tuple(self.indexes[at] for at in kept),
        )

    def __str__(self) -> str:
        parts = [*dict.fromkeys(map(str, self.gpus)), *([f"driver {self.driver}"] if self.driver else [])]
        return ", ".join(parts)


def parse_host(gpu: str | None, driver: str | None) -> Host:
    """`gpu` may name several, between commas."""
    if len(gpu or "") + len(driver or "") > MAX_DESCRIPTION:
        raise BadInput(f"The GPU and driver are longer than the limit of {MAX_DESCRIPTION} characters.")
    named = () if gpu is None else tuple(map(parse_gpu, gpu.split(",")))
    return Host(named, None if driver is None else parse_driver(driver))


def choose_host(gpu: str | None, driver: str | None) -> Host:
    """The host that was described, or else this one."""
    return detect_host() if gpu is None and driver is None else parse_host(gpu, driver)


def detect_host() -> Host:
    """This host, as far as its driver answers. `doctor` says why one does not."""
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return Host()
    found, uuids, driver = {}, [], None
    with suppress(pynvml.NVMLError):
        driver = pynvml.nvmlSystemGetDriverVersion()
        for index in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):
                device = pynvml.nvmlDeviceGetHandleByIndex(index)
                found[index] = _reported_gpu(pynvml, device)
                uuids.append(str(index))  # Engines take an index where there is no UUID.
                with suppress(UnicodeDecodeError):
                    uuids[-1] = str(pynvml.nvmlDeviceGetUUID(device)) or uuids[-1]
        pynvml.nvmlShutdown()
    return Host(tuple(found.values()), driver, tuple(uuids), tuple(found))


def reported_name(nvml: Any, device: object) -> str:
    try:
        return str(nvml.nvmlDeviceGetName(device))
    except UnicodeDecodeError:  # On WSL2, driver 555.85 answers with garbage.
        return "NVIDIA GPU"


def _reported_gpu(nvml: Any, device: object) -> Gpu:
    major, minor = nvml.nvmlDeviceGetCudaComputeCapability(device)
    memory = None
    with suppress(nvml.NVMLError):  # Refused under MIG, and for unified memory.
        memory = nvml.nvmlDeviceGetMemoryInfo(device).total
    return Gpu(reported_name(nvml, device), f"{major}.{minor}", memory)


def parse_gpu(text: str) -> Gpu:
    typed = text.strip()
    if match := _CAPABILITY.fullmatch(typed.lower()):
        return _gpu_of_capability(".".join(part for part in match.groups() if part))
    cards = gpus.cards_called(typed)
    if not cards:
        near = gpus.cards_near(typed)
        hint = f"Did you mean {' or '.join(near)}? " if near else ""
        raise BadInput(
            f"Unknown GPU {typed!r}.", f"{hint}A compute capability, such as 7.5 or sm_75, also works."
        )
    closest_of_each = {card.capability: card for card in reversed(cards)}
    if len(closest_of_each) > 1:
        choices = (f"{closest_of_each[key].name} ({key})" for key in sorted(closest_of_each, key=numbers))
        raise BadInput(
            f"{typed!r} names cards of different capability.", f"Which is it: {' or '.join(choices)}?"
        )
    card = cards[0]
    gib = min(gpus.size_in(typed) or card.sizes_gib[0], max(card.sizes_gib))
    return Gpu(card.name, card.capability, gib << 30)


def _gpu_of_capability(capability: str) -> Gpu:
    if capability not in (known := gpus.capabilities()):
        nearest = sorted(known, key=lambda one: abs(float(one) - float(capability)))[:2]
        raise BadInput(f"Unknown compute capability {capability}.", f"Did you mean {' or '.join(nearest)}?")
    return Gpu(f"a GPU of capability {capability}", capability)


def parse_driver(text: str) -> str:
    typed = text.strip()
    if match := re.fullmatch(r"[RrVv]?([1-9][0-9]{2}(?:\.[0-9]{1,3}){0,2})", typed):
        return match[1]
    if typed in cuda.toolkits():
        hint = f"That is a CUDA version, which came with driver {cuda.toolkit(typed).driver}."
    else:
        hint = did_you_mean(typed, (one.driver for one in cuda.toolkits().values()))
    raise BadInput(
        f"{typed!r} is not a driver version, such as 535 or 535.104.05.",
        f"{hint} nvidia-smi prints the host's as Driver Version.".lstrip(),
    )


@dataclass(frozen=True)
class CompatPackage:
    """NVIDIA's cuda-compat: a newer libcuda that runs on an older kernel module."""

    folder: Path  # It counts only at the front of the loader's path.
    driver: str  # The release that its libraries are from.


def is_newer_branch(library: str | None, module: str | None) -> bool:
    """Whether libcuda is from a later branch than the kernel module: a compat package, or half an upgrade."""
    return bool(library and module and numbers(library)[:1] > numbers(module)[:1])


def find_compat_package(host: Host, root: Path = Path("/")) -> CompatPackage | None:
    """The newest that starts on this host, of those on LD_LIBRARY_PATH and where NVIDIA installs them."""
    on_path = map(Path, filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
    packages = dict.fromkeys(
        filter(None, map(_read_package, [*on_path, *sorted(root.glob(_COMPAT_FOLDERS))]))
    )
    newer = [one for one in packages if is_newer_branch(one.driver, host.driver)]
    return next(filter(_starts, sorted(newer, key=lambda one: numbers(one.driver), reverse=True)), None)


def _read_package(folder: Path) -> CompatPackage | None:
    library = Path(os.path.realpath(folder / "libcuda.so.1"))
    release = re.fullmatch(r"libcuda\.so\.(\d{3}(?:\.\d+)+)", library.name)
    return CompatPackage(library.parent, release[1]) if release else None


def _starts(package: CompatPackage) -> bool:
    """In a child process, which a library that does not fit may crash."""
    library = package.folder / f"libcuda.so.{package.driver}"
    # Its own libraries must come first. Which GPUs the user has hidden says nothing of the package.
    variables = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    paths = filter(None, (str(package.folder), os.environ.get("LD_LIBRARY_PATH")))
    variables["LD_LIBRARY_PATH"] = ":".join(paths)
    with suppress(OSError, subprocess.SubprocessError):
        command = [sys.executable, "-I", "-S", "-c", _START_CUDA, str(library)]
        return run_program(command, env=variables, timeout=_START_TIMEOUT).returncode == 0
    return False

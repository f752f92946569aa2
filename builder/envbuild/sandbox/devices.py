"""Which device nodes are which GPU's, and what this host's CDI files say.

The N of /dev/nvidiaN is the kernel's minor number, which need not be the index that nvidia-smi shows.
`root` stands for /, in tests.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

CDI_KIND = "nvidia.com/gpu"
WSL_NODE = "dev/dxg"  # The only one on WSL2, for all GPUs.

_CARDS = "dev/nvidia[0-9]*"
_CAPABILITIES = "dev/nvidia-caps"
_ANY_INSTANCE = r"gi\d+(/ci\d+)?"  # A MIG GPU instance, or a compute instance within one.
# For any GPU: the driver's own, and those of NVLink, GPUDirect and InfiniBand.
_SHARED = (
    *(WSL_NODE, "dev/nvidiactl", "dev/nvidia-uvm*", "dev/nvidia-modeset", "dev/nvidia-nv*"),
    *("dev/nvidia-caps-imex-channels", "dev/nvidia-fs*", "dev/gdrdrv", "dev/infiniband"),
)


class CdiPath(msgspec.Struct, rename="camel"):
    path: str = ""
    host_path: str = ""


class CdiEdits(msgspec.Struct, rename="camel"):
    device_nodes: list[CdiPath] = []
    mounts: list[CdiPath] = []


class CdiDevice(msgspec.Struct, rename="camel"):
    name: str | int
    container_edits: CdiEdits


class CdiSpec(msgspec.Struct, rename="camel"):
    kind: str
    devices: list[CdiDevice] = []
    container_edits: CdiEdits = msgspec.field(default_factory=CdiEdits)


def read_cdi_specs(root: Path) -> Iterator[CdiSpec]:
    """NVIDIA's, without any that is unreadable or malformed."""
    for path in (*root.glob("etc/cdi/*"), *root.glob("var/run/cdi/*")):
        if path.suffix in (".json", ".yaml"):
            with suppress(OSError, msgspec.DecodeError):
                if (spec := msgspec.yaml.decode(path.read_bytes(), type=CdiSpec)).kind == CDI_KIND:
                    yield spec


def find_shared_nodes(root: Path) -> list[Path]:
    return [path for pattern in _SHARED for path in sorted(root.glob(pattern))]


def find_all_gpu_nodes(root: Path) -> list[Path]:
    return [*sorted(root.glob(_CARDS)), *root.glob(_CAPABILITIES)]


def find_gpu_nodes(uuid: str, root: Path) -> list[Path]:
    """Of a card or a MIG slice; none if it is unknown. A slice needs its card's node and two capabilities."""
    if (minor := read_minor(uuid, root)) is not None:
        instances = _ANY_INSTANCE
    elif place := _ask_nvml(uuid):
        minor, instances = place
    else:
        return []
    if not (card := root / f"dev/nvidia{minor}").exists():
        return []
    table = ""
    with suppress(OSError):
        table = (root / "proc/driver/nvidia-caps/mig-minors").read_text()
    rows = re.finditer(rf"^gpu{minor}/{instances}/access (?P<minor>\d+)$", table, re.MULTILINE)
    return [card, *filter(Path.exists, (root / _CAPABILITIES / f"nvidia-cap{row['minor']}" for row in rows))]


def read_minor(uuid: str, root: Path) -> int | None:
    """Of a whole card, from the kernel module. This does not wake the GPU, as NVML does."""
    for path in root.glob("proc/driver/nvidia/gpus/*/information"):
        with suppress(OSError):
            text = path.read_text(errors="replace")
            if (
                uuid.startswith("GPU-")
                and uuid in text
                and (minor := re.search(r"Device Minor:\s*(\d+)", text))
            ):
                return int(minor[1])
    return None


def _ask_nvml(uuid: str) -> tuple[int, str] | None:
    """The card's minor number, and a pattern for its MIG instances that `uuid` covers."""
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return None
    try:
        device = pynvml.nvmlDeviceGetHandleByUUID(uuid)
        if not uuid.startswith("MIG-"):
            return pynvml.nvmlDeviceGetMinorNumber(device), _ANY_INSTANCE
        card = pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(device)
        instances = pynvml.nvmlDeviceGetGpuInstanceId(device), pynvml.nvmlDeviceGetComputeInstanceId(device)
        return pynvml.nvmlDeviceGetMinorNumber(card), "gi{}(/ci{})?".format(*instances)
    except pynvml.NVMLError:
        return None
    finally:
        pynvml.nvmlShutdown()

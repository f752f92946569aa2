"""What a GPU is called in this host's CDI files. Those of older toolkits know no UUIDs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

_KIND = "nvidia.com/gpu"


def find_device(gpu: str, root: Path = Path("/")) -> str:
    """`gpu` is a UUID, or "all". Where the files lack it, this is the device that has the card's node."""
    if gpu.startswith("GPU-") and gpu not in (nodes := dict(_read_devices(root))):
        node = _find_node(gpu, root)
        gpu = next((name for name, own in nodes.items() if own == [node] and name != "all"), gpu)
    return f"{_KIND}={gpu}"


def _read_devices(root: Path) -> Iterator[tuple[str, list[str]]]:
    """Each name, with its nodes that are not for graphics. A MIG slice has more than its card's."""
    for path in (*root.glob("etc/cdi/*"), *root.glob("var/run/cdi/*")):
        with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
            if (
                path.suffix in (".json", ".yaml")
                and (spec := yaml.safe_load(path.read_bytes()))["kind"] == _KIND
            ):
                for device in spec["devices"]:
                    nodes = (node["path"] for node in device["containerEdits"]["deviceNodes"])
                    yield str(device["name"]), [node for node in nodes if node.startswith("/dev/nvidia")]


def _find_node(uuid: str, root: Path) -> str | None:
    for path in root.glob("proc/driver/nvidia/gpus/*/information"):
        with suppress(OSError):
            text = path.read_text(errors="replace")
            if uuid in text and (minor := re.search(r"Device Minor:\s*(\d+)", text)):
                return f"/dev/nvidia{minor[1]}"
    return None

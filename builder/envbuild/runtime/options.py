"""Mounts, variables and ports, written as `docker run` takes them."""

import os
import posixpath
import re
from collections.abc import Iterable
from ipaddress import IPv4Address
from pathlib import Path

from envbuild.base.errors import BadInput
from envbuild.runtime.base import Mount, Port, is_utf8


def parse_mount(text: str) -> Mount:
    parts = text.split(":")
    mode = parts.pop() if len(parts) > 1 and parts[-1] in ("ro", "rw") else "rw"
    # A path may hold colons. The longest that exists is the source.
    cuts = range(len(parts), 0, -1)
    cut = next((at for at in cuts if os.path.exists(os.path.expanduser(":".join(parts[:at])))), 1)
    parts[:cut] = [":".join(parts[:cut])]
    source = Path(os.path.abspath(os.path.expanduser(parts[0])))
    target = posixpath.normpath(parts[-1]) if len(parts) > 1 else str(source)
    if len(parts) > 2 or not parts[0] or not target.startswith("/") or not target.strip("/"):
        raise BadInput(f"{text!r} is not a mount.", "Write SOURCE[:/TARGET][:ro], such as /data:/data:ro.")
    if not source.exists():
        raise BadInput(f"Cannot mount {source}: it does not exist.")
    if not is_utf8(target):
        raise BadInput(
            f"A path in a container must be UTF-8, and {target!r} is not.", "Write SOURCE:/TARGET."
        )
    return Mount(source, target, mode == "ro")


def parse_variables(texts: Iterable[str]) -> dict[str, str]:
    variables = {}
    for text in texts:
        name, has_value, value = text.partition("=")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise BadInput(
                f"{name!r} is not the name of a variable.", "Write NAME=VALUE, or NAME to pass yours on."
            )
        if has_value or name in os.environ:
            variables[name] = value if has_value else os.environ[name]
    return variables


def parse_port(text: str) -> Port:
    """Only this machine can reach it unless an address is given: TensorBoard has no password."""
    parts = text.split(":")
    try:
        address = IPv4Address(parts.pop(0) if "." in parts[0] else "127.0.0.1")
        numbers = list(map(int, parts))
        if len(numbers) in (1, 2) and all(0 < number < 1 << 16 for number in numbers):
            return Port(str(address), numbers[0], numbers[-1])
    except ValueError:
        pass
    raise BadInput(
        f"{text!r} is not a port.", "Write [ADDRESS:]PORT[:INSIDE], such as 6006 or 0.0.0.0:8888:8888."
    )

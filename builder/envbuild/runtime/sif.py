"""Tells a SIF file that envbuild wrote from any other, without reading all of it."""

import struct
from contextlib import suppress
from pathlib import Path

from envbuild.blobs import KEY
from envbuild.files import delete, find_named, is_older
from envbuild.places import home

# The magic, when it was made and last changed, and the offset and size of its table of objects.
_HEADER = struct.Struct("<32x10s22xqq16xqq")
_OBJECT = struct.Struct("<i?580x")  # Its type, and whether this row is in use.
_PARTITION = 0x4004
_HEAD_BYTES = 1 << 17  # The definition file is the first object, right after the table.
_DEFINITION = b"\0bootstrap: oci\nfrom: envbuild-loading"


def is_own_sif(path: Path) -> bool:
    """False too once it has been signed or given an overlay, or if it was only built on one of envbuild's."""
    with suppress(OSError, struct.error), path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        magic, made, changed, start, size = _HEADER.unpack_from(head)
        types = [kind for kind, used in _OBJECT.iter_unpack(head[start : start + size]) if used]
        ends_with_its_files = types.count(_PARTITION) == 1 and types[-1] == _PARTITION
        return magic == b"SIF_MAGIC\0" and made == changed and ends_with_its_files and _DEFINITION in head
    return False


def prune_sifs(days: int) -> int:
    """Deletes those that runs have left, and unfinished ones. Returns the bytes freed."""
    whole = filter(is_own_sif, find_named(home() / "sif", rf"{KEY}[\w.-]*\.sif"))
    drafts = find_named(home() / "sif", rf"\.{KEY}.*\.[0-9a-f]{{8}}\.tmp")
    return delete(path for path in (*whole, *drafts) if is_older(path, days))

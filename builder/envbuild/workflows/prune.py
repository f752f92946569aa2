"""Frees the store and the download cache of what can be made or fetched again.

ENVBUILD_HOME may be a folder that holds other things too, so a file goes only if it is plainly envbuild's.
"""

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from envbuild.blobs import Blobs, hex_of, in_use_lock
from envbuild.checks import audit
from envbuild.errors import BadInput, did_you_mean
from envbuild.files import locked
from envbuild.image.contents import index
from envbuild.image.oci import Image
from envbuild.image.store import store_folder
from envbuild.lock.downloads import cache_folder
from envbuild.places import home
from envbuild.runtime.sif import is_own_sif
from envbuild.workflows.evidence import Evidence

_SECONDS_A_DAY = 86_400
_WAITING = "Waiting for other envbuild commands to finish"
_KEY = "[0-9a-f]{64}"
_DRAFT = r"\..+\.[0-9a-f]{8}\.tmp"
# For each folder, the names that envbuild, uv and rattler give to what they keep there.
_LEFTOVERS = {"tmp": rf"{_KEY}\.part|tmp[a-z0-9_]{{8}}/", "locks": _KEY}
_DOWNLOADS = {
    "blobs/sha256": _KEY,
    "tools": "[0-9a-f]{16}/",
    "uv": r"[a-z-]+-v[0-9]+/|\.tmp\w{6}/?|\.lock|\.gitignore|CACHEDIR\.TAG",
    "conda-index": r"[0-9a-f]{8,}\.(json|info\.json|lock|shards-cache-v[0-9]+)|shards-v[0-9]+/|\.tmp\w{6}",
}


def prune_home(names: Iterable[str], days: int, *, downloads: bool) -> int:
    """Drops the named images and those older than `days`. Returns the bytes freed."""
    store, cache = Blobs(store_folder()), cache_folder()
    # One lock at a time: a build takes both, in either order.
    with locked(in_use_lock(store.root), waiting=_WAITING):
        freed = _delete(_dropped_names(store, set(names), days))
        freed += _delete([*_unused(store), *_named(store.root, _LEFTOVERS), *_old_sifs(days)])
    with locked(in_use_lock(cache), waiting=_WAITING):
        freed += _delete(_named(cache, _LEFTOVERS))
        if downloads:
            records = _named(cache, dict.fromkeys(_names_in(cache), f"{_KEY}|[0-9a-f]{{16}}"))
            freed += _delete([*filter(_is_record, records), *_named(cache, _DOWNLOADS)])
    return freed


def _dropped_names(store: Blobs, names: set[str], days: int) -> list[Path]:
    paths = {unquote(key): store.root / "names" / key for key in store.keys("names")}
    for name in names - paths.keys():
        raise BadInput(f"The store has no image {name}.", did_you_mean(name, paths) or None)
    return [
        path for name, path in paths.items() if _is_record(path) and (name in names or _is_older(path, days))
    ]


def _unused(store: Blobs) -> list[Path]:
    used = set()
    for key in store.keys("names"):
        with suppress(OSError, BadInput, KeyError):
            digest = store.recall("names", key, str) or ""
            image = Image.open(store.path(digest).read_bytes(), store.path)
            blobs = image.manifest.config, *image.manifest.layers
            used |= set(map(hex_of, [digest, *(blob.digest for blob in blobs), *image.diff_ids]))
            if evidence := store.recall("evidence", hex_of(digest), Evidence):
                used |= set(map(hex_of, filter(None, (evidence.lock, evidence.sbom))))
    kinds = dict.fromkeys(("blobs/sha256", "verified", "loaded", index.KIND, audit.KIND), _KEY)
    return [path for path in _named(store.root, kinds) if path.name not in used]


def _old_sifs(days: int) -> Iterator[Path]:
    for path in _named(home(), {"sif": rf"{_KEY}[\w.-]*\.sif|{_DRAFT}"}):
        if _is_older(path, days) and (re.fullmatch(rf"\.{_KEY}.*", path.name) or is_own_sif(path)):
            yield path


def _named(root: Path, patterns: dict[str, str]) -> Iterator[Path]:
    """What matches in each folder. A folder's name ends in a slash. envbuild makes no links here."""
    for folder, pattern in patterns.items():
        for name in _names_in(root / folder):
            path = root / folder / name
            if not path.is_symlink() and re.fullmatch(pattern, name + "/" * path.is_dir()):
                yield path


def _names_in(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []


def _is_record(path: Path) -> bool:
    """Whether it begins as `Blobs.remember` writes it."""
    with suppress(OSError), path.open("rb") as file:
        return bool(re.fullmatch(f"sha256:{_KEY}\n".encode(), file.readline(100)))
    return False


def _is_older(path: Path, days: int) -> bool:
    return time.time() - path.stat().st_mtime >= days * _SECONDS_A_DAY


def _delete(paths: Iterable[Path]) -> int:
    """Returns the bytes freed."""
    freed = 0
    for path in dict.fromkeys(paths):
        freed += _size(path)
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()
    return freed


def _size(path: Path) -> int:
    if not path.is_dir():
        return path.stat().st_size
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(path) for name in names)

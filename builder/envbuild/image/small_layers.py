"""Layers that come from no package."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from envbuild.blobs import key_of
from envbuild.errors import BadInput
from envbuild.image.layer import Layer, layer_for
from envbuild.image.plan import layer_format
from envbuild.image.project_files import files_key, project_entries, report_files
from envbuild.image.store import Store
from envbuild.packages.entries import Entry
from envbuild.project.selection import Selection, select_copied, select_source


def small_layer(store: Store, entries: Sequence[Entry], *, fresh: bool) -> Layer:
    """A layer of entries that are all in memory, kept by their content."""
    content = [(entry.path, entry.kind, entry.mode, entry.link, entry.read()) for entry in entries]
    return layer_for(store, key_of(layer_format(), content), entries, fresh=fresh)


def project_layer(
    store: Store, root: Path, wanted: Iterable[str], destination: str, *, fresh: bool = False
) -> Layer:
    return _files_layer(store, select_copied(root.resolve(), wanted), destination, "`copy`", fresh)


def source_layer(store: Store, root: Path, source: str, destination: str, *, fresh: bool = False) -> Layer:
    """The folder `source` of the project at `root`, for compiling as an extension."""
    if not (folder := (root / source).resolve()).is_dir():
        raise BadInput(f"The extension {source} is not a folder in {root}.")
    files = select_source(root.resolve(), folder)
    return _files_layer(store, files, destination, f"The extension {source}", fresh)


def _files_layer(store: Store, files: Selection, destination: str, label: str, fresh: bool) -> Layer:
    report_files(files, label)
    key = key_of(layer_format(), destination, files_key(files))
    return layer_for(store, key, project_entries(files, destination, label), fresh=fresh)

"""A project's files as the entries of a layer."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from envbuild.base.blobs import key_of
from envbuild.base.errors import BadInput
from envbuild.base.terminal import progress, say, size_text
from envbuild.image.layer import Layer, ensure_layer, layer_format
from envbuild.manifest.copied_files import CREDENTIALS, Selection, select_copied, select_source
from envbuild.oci.store import Store
from envbuild.packages.entries import Entry, chunks_of, folder, named, reading, symlink, under

_MOST_NAMES_SHOWN = 8
_WORTH_NAMING = 50_000_000  # Bytes: past this, it is seldom code.


def files_key(files: Selection) -> str:
    """Changes whenever one of the files does, without reading them."""
    states = [
        (ascii(name), stat.S_ISDIR(one.st_mode) or (one.st_size, one.st_ctime_ns))
        for name, one in files.taken.items()
    ]
    return key_of(ascii(files.root), states)


def report_files(files: Selection, label: str) -> None:
    sizes: Counter[str] = Counter()
    count = 0
    for name, status in files.taken.items():
        if stat.S_ISREG(status.st_mode):
            sizes["".join(name.partition("/")[:2])] += status.st_size
            count += 1
    say(f"{label} takes {count:,} file{'s' * (count != 1)}, {size_text(sizes.total())}.")
    if large := [f"{name} ({size_text(size)})" for name, size in sizes.most_common() if size > _WORTH_NAMING]:
        say(f"  Large: {_listed(large)}. To leave one out, ignore it or narrow `copy`.")
    for reason, names in sorted(files.left_out.items()):
        if names and reason == CREDENTIALS:
            way_in = "To take one, name the file in `copy`, or after a ! in .dockerignore."
            say(f"  Left out ({reason}): {_listed(names, 5 * _MOST_NAMES_SHOWN)}. {way_in}")
        elif names:
            say(f"  Left out ({reason}): {_listed(sorted(names, key=lambda name: name.count('/')))}.")
    if files.code_with_secrets:
        say(
            f"warning: this code goes into the image with a key or token: {_listed(files.code_with_secrets)}."
        )


def _listed(names: Sequence[str], most: int = _MOST_NAMES_SHOWN) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def project_entries(files: Selection, destination: str, label: str) -> Iterator[Entry]:
    total = sum(one.st_size for one in files.taken.values() if stat.S_ISREG(one.st_mode))
    with progress(label, total if total > _WORTH_NAMING else 0) as advance:

        def counted(chunks: Iterator[bytes]) -> Iterator[bytes]:
            for chunk in chunks:
                yield chunk
                advance(len(chunk))

        for name, status in files.taken.items():
            source = files.root / name
            with reading(name):
                path = under(destination, name)
            if stat.S_ISLNK(status.st_mode):
                yield symlink(path, os.readlink(source))
            elif stat.S_ISDIR(status.st_mode):
                yield folder(path)
            elif stat.S_ISREG(status.st_mode):
                mode = 0o755 if status.st_mode & 0o100 else 0o644
                with source.open("rb") as stream:
                    size = os.fstat(stream.fileno()).st_size
                    yield Entry(
                        path, mode=mode, size=size, chunks=counted(named(chunks_of(stream, size), name))
                    )


def read_copied(root: Path, wanted: Iterable[str], destination: str) -> tuple[str, Iterator[Entry]]:
    """The key and the entries of the files that `copy` names. The files are read only if the entries are."""
    return _read_selection(select_copied(root.resolve(), wanted), destination, "`copy`")


def read_source(root: Path, source: str, destination: str) -> tuple[str, Iterator[Entry]]:
    """The same for the folder `source` of the project at `root`, to be compiled as an extension."""
    if not (folder := (root / source).resolve()).is_dir():
        raise BadInput(f"The extension {source} is not a folder in {root}.")
    return _read_selection(select_source(root.resolve(), folder), destination, f"The extension {source}")


def project_layer(
    store: Store, root: Path, wanted: Iterable[str], destination: str, *, fresh: bool = False
) -> Layer:
    return ensure_layer(store, *read_copied(root, wanted, destination), fresh=fresh)


def source_layer(store: Store, root: Path, source: str, destination: str, *, fresh: bool = False) -> Layer:
    return ensure_layer(store, *read_source(root, source, destination), fresh=fresh)


def _read_selection(files: Selection, destination: str, label: str) -> tuple[str, Iterator[Entry]]:
    report_files(files, label)
    return key_of(layer_format(), destination, files_key(files)), project_entries(files, destination, label)

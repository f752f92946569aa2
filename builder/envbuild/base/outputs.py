"""What commands write into the user's folders. They replace only what envbuild made and nobody changed.

Each output has a hidden receipt beside it, in the form of `sha256sum`. It travels with the folder, so another
machine or user can tell as well.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from envbuild.base.blobs import digest_of_file, hex_of
from envbuild.base.errors import BadInput
from envbuild.base.files import write_whole

Recognise = Callable[[Path], bool]
Entry = tuple[str, str]  # A name in the folder, and the digest of what it holds.

_NAMED_AT_MOST = 5


@dataclass(frozen=True)
class Receipt:
    folder: Path
    name: str

    @property
    def path(self) -> Path:
        return self.folder / f".{self.name}.envbuild"

    def read(self) -> set[Entry]:
        text = os.fsdecode(self.path.read_bytes()) if self.path.is_file() else ""
        return {(name, f"sha256:{sha256}") for sha256, name in re.findall(r"(?m)^([0-9a-f]{64})  (.+)", text)}

    def write(self, entries: Iterable[Entry]) -> None:
        if self.path.is_symlink():
            self.path.unlink()
        text = "".join(f"{hex_of(digest)}  {name}\n" for name, digest in sorted(entries))
        write_whole(self.path, os.fsencode(text))


@dataclass(frozen=True)
class Output:
    """The files of one command in one folder. Call `check` before the work, and write through `writing`."""

    receipt: Receipt
    files: tuple[str, ...]  # The names that it may write.
    patterns: tuple[str, ...] = ()  # Globs for more. What matches one, and is not written anew, must go.
    force: bool = False
    recognise: Recognise = lambda _: False  # Tells an unchanged file of envbuild's where there is no receipt.

    @property
    def folder(self) -> Path:
        return self.receipt.folder

    def check(self) -> set[Entry]:
        """Refuses if writing would destroy anything. Returns what is there of envbuild's own."""
        nearest = next(path for path in (self.folder, *self.folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise BadInput(f"{nearest} is not a folder.", "Name another place.")
        for name in filter(None, map(os.path.dirname, (*self.files, *self.patterns))):
            if (path := self.folder / name).is_symlink() or path.is_file():
                raise BadInput(f"{path} is not a plain folder.", "Move it, or name another place.")
        listed, own, others = self.receipt.read(), set(), []
        for name in self._present():
            if (path := self.folder / name).is_symlink():
                others.append(str(path))
            elif not path.is_file():
                raise BadInput(f"{path} is not a plain file.", "Move it, or name another place.")
            elif (entry := (name, digest_of_file(path))) in listed or (not listed and self.recognise(path)):
                own.add(entry)
            elif path.stat().st_size or name not in self.files:  # `mktemp` leaves an empty one.
                others.append(str(path))
        if others and not self.force:
            raise refusal(others)
        return own

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives an empty folder, whose files take their places if the block ends well."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f"{self.receipt.path.name}.", dir=self.folder) as scratch:
            yield (draft := Path(scratch))
            made = (path for path in draft.rglob("*") if path.is_file())
            new = {str(path.relative_to(draft)): digest_of_file(path) for path in made}
            old = self.check()  # The work may have taken minutes.
            self.receipt.write(old | set(new.items()))  # Either may be there after a kill.
            for name in ({name for name, _ in old} | self._matching()) - new.keys():
                (self.folder / name).unlink()
            for name in new:
                _move(draft / name, self.folder / name)
            self.receipt.write(new.items())

    def _matching(self) -> set[str]:
        paths = (path for pattern in self.patterns for path in self.folder.glob(pattern))
        return {str(path.relative_to(self.folder)) for path in paths}

    def _present(self) -> list[str]:
        return sorted({name for name in self.files if os.path.lexists(self.folder / name)} | self._matching())


def one_file(path: Path, *, force: bool, recognise: Recognise = lambda _: False) -> Output:
    """A link that the user names is followed, and what it leads to is judged."""
    path = Path(os.path.realpath(path)) if path.is_symlink() else path
    return Output(Receipt(path.parent, path.name), (path.name,), force=force, recognise=recognise)


def refusal(others: list[str]) -> BadInput:
    named = ", ".join(others[:_NAMED_AT_MOST])
    more = f" and {len(others) - _NAMED_AT_MOST} more" if others[_NAMED_AT_MOST:] else ""
    return BadInput(
        f"This would destroy what envbuild did not write, or what may have changed since: {named}{more}.",
        "Name another place, move that away, or give --force.",
    )


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    if not target.is_symlink():
        with suppress(FileNotFoundError):
            source.chmod(target.stat().st_mode)
    with source.open("rb") as file:
        os.fsync(file.fileno())
    source.replace(target)

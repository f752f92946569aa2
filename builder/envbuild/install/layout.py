"""Where things are in an installed folder, and which folders may become one.

The folder is a virtualenv, whose site-packages and scripts are the user's. The locked packages lie apart in
opt/, as in an image. So they can be replaced without touching the user's, and conda's programs stay off PATH.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from envbuild.base.blobs import Blobs, RecordKind
from envbuild.base.errors import BadInput
from envbuild.base.files import locked
from envbuild.manifest.project import Project
from envbuild.model.image_paths import IN_IMAGE, WORKDIR, InstallPaths

MARKER = ".envbuild-install"  # Made first. It names the environment, and is locked while files change.

_LONGEST_PREFIX = 255 - len(IN_IMAGE.prefix)  # The room that conda's binaries leave for their own path.
# These split search paths or are expanded in them, or would end the strings in which conda writes its prefix.
_FORBIDDEN = re.compile("[:;$`'\"\\\\\x00-\x1f\x7f\udc80-\udcff]")


class InstallRecord(RecordKind):
    """What an installed folder remembers. Each comment gives the key, then the value."""

    FILES = "files"  # A group of files: those that envbuild wrote.
    RESULT = "results"  # A stage of the installation: its inputs and outcome.


@dataclass(frozen=True)
class Layout:
    prefix: Path
    has_user_site: bool = False  # For `run`, which keeps what pip installs in the environment's home.

    @property
    def paths(self) -> InstallPaths:
        return InstallPaths(f"{self.prefix}{IN_IMAGE.prefix}", f"{self.prefix}{IN_IMAGE.own}")

    @property
    def bin(self) -> str:
        return f"{self.prefix}/bin"

    @property
    def python(self) -> str:
        return f"{self.bin}/python"

    @property
    def debian(self) -> str:
        """The root of the unpacked Debian packages."""
        return f"{self.prefix}/opt/debian"

    @property
    def libraries(self) -> str:
        """Links to those of Debian's libraries that Python takes in place of the host's."""
        return f"{self.paths.own}/lib"

    @property
    def workspace(self) -> str:
        """Where `setup` runs, on a copy of the project's files."""
        return f"{self.prefix}{WORKDIR}"

    @property
    def constraints_url(self) -> str:
        """pip and uv split their lists of constraints at spaces, which a URL has none of."""
        return Path(self.paths.constraints).as_uri()

    @property
    def records(self) -> Blobs:
        return Blobs(Path(self.paths.own, "state"))

    def user_packages(self, python: str) -> Path:
        return self.prefix / f"lib/python{python}/site-packages"


class Owner(msgspec.Struct, frozen=True):
    name: str
    project: str | None


def check_prefix(prefix: Path) -> Layout:
    """Refuses a path that cannot work, or that holds something else. Writes nothing."""
    prefix = prefix.expanduser().resolve()
    if found := _FORBIDDEN.search(str(prefix)):
        raise BadInput(
            f"An environment cannot lie in {prefix}, as its path has {found[0]!r}.", "Choose another."
        )
    if (length := len(os.fsencode(prefix))) > _LONGEST_PREFIX:
        message = (
            f"The path {prefix} has {length} bytes, and conda's programs have room for {_LONGEST_PREFIX}."
        )
        raise BadInput(message, "Choose a shorter one.")
    try:
        names = set(os.listdir(prefix)) - {"lost+found"}
    except FileNotFoundError:
        names = set()
    except NotADirectoryError:
        raise BadInput(f"{prefix} is a file, or lies under one.", "Name a new or empty folder.") from None
    if names and MARKER not in names:
        raise BadInput(f"{prefix} holds something else, such as {min(names)}.", "Name a new or empty folder.")
    return Layout(prefix)


def read_owner(prefix: Path) -> Owner | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((prefix / MARKER).read_bytes(), type=Owner)
    return None


@contextmanager
def claim_folder(layout: Layout, project: Project) -> Iterator[None]:
    """Keeps other installs out. A project may be renamed or moved, but not both at once."""
    marker = layout.prefix / MARKER
    ours = Owner(project.environment.name, ascii(str(project.folder)) if project.folder else None)
    with locked(marker, waiting=f"Waiting for another envbuild that is installing into {layout.prefix}"):
        owner = read_owner(layout.prefix)
        if owner and owner.name != ours.name and not (ours.project and owner.project == ours.project):
            message = f"{layout.prefix} holds another environment, {owner.name}."
            raise BadInput(message, "Name a new or empty folder.")
        if owner != ours:
            marker.write_bytes(msgspec.json.encode(ours))  # In place, as the lock is on this very file.
        yield

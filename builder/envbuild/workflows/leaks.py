"""Finds addresses with a password or token in what an image records of how it was built."""

import posixpath
import re
from collections.abc import Iterator

import msgspec

from envbuild.image.contents import read_files
from envbuild.image.contents.tree import Tree
from envbuild.image.oci import Image
from envbuild.image.places import IN_IMAGE

# A value that begins with $ is the name of a variable, and no secret.
_SECRET_IN_ADDRESS = re.compile(
    r"""://[^/\s:@"]*:[^/\s@"${][^/\s@"]*@"""
    r"|https?://[\w-]{20,}@"
    r"""|://[^\s"]{1,2000}?[?&][\w-]*(?:token|key|secret|password|sig|signature)=[^\s"&${][^\s"&]{7}""",
    re.IGNORECASE,
)


def places_with_credentials(image: Image, tree: Tree) -> list[str]:
    """Names the places, and never what is in them."""
    return [place for place, text in _records(image, tree) if _SECRET_IN_ADDRESS.search(text)]


def _records(image: Image, tree: Tree) -> Iterator[tuple[str, str]]:
    yield from ((f"the variable {name}", value) for name, value in image.variables.items())
    yield from ((f"the label {name}", value) for name, value in image.labels.items())
    yield "its command", msgspec.json.encode(image.settings.get("Cmd")).decode()
    yield "its history", msgspec.json.encode(image.config.get("history")).decode()
    # pip notes where it took a package from, with the address's query.
    notes = (path for path in tree.paths() if path.endswith(".dist-info/direct_url.json"))
    by_pip = [path for path in notes if tree.text(f"{posixpath.dirname(path)}/INSTALLER").strip() == "pip"]
    own = filter(tree.is_file, (IN_IMAGE.environment, IN_IMAGE.constraints))
    for path, data in sorted(read_files(image, [*by_pip, *own]).items()):
        yield path, data.decode(errors="replace")

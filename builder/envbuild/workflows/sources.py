"""Images that come from elsewhere: an OCI layout folder, Docker, or a registry."""

from pathlib import Path

from envbuild.base.errors import CannotDo
from envbuild.base.terminal import say
from envbuild.model.image_paths import local_tag
from envbuild.oci.layout import read_layout
from envbuild.oci.spec import Image
from envbuild.oci.store import Store


def foreign_image(reference: str, store: Store) -> Image:
    if layout := layout_named(reference):
        return read_layout(*layout)
    from envbuild.runtime import docker

    if docker.answers() and (held := docker.find(reference)):
        # What envbuild itself loaded need not be read back.
        digest = store.find_manifest_digest(held.id)
        return (store.image(digest) if digest else None) or docker.export(reference, store)
    kept = store.named(reference.removeprefix(local_tag("")))
    if kept and ("/" not in reference or "@" in reference):
        return kept
    from envbuild.registry.transfer import pull

    try:
        return pull(reference, store)  # A tag may have moved. Layers that are here are not fetched again.
    except CannotDo as error:
        if not kept or error.cause != "source-unreachable":
            raise
        say(f"{error.message} The copy from the last pull is used.")
        return kept


def layout_named(text: str) -> tuple[Path, str | None] | None:
    """The folder and the image's name in it, from FOLDER or FOLDER:NAME."""
    folder, _, name = text.rpartition(":")
    for path, image_name in ((text, None), (folder, name)):
        if path and Path(path, "oci-layout").is_file():
            return Path(path), image_name
    return None

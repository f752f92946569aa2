"""Reads layers and images with the standard library alone, as a judge of what envbuild wrote."""

import hashlib
import json
import tarfile

from envbuild.oci.store import Store


def layer_files(path):
    """Each member, with its content."""
    with tarfile.open(path) as layer:
        return {one.name: (one, layer.extractfile(one).read() if one.isreg() else None) for one in layer}


def image_files(image):
    files = {}
    for layer in image.manifest.layers:
        files |= layer_files(image.blob(layer.digest))
    return files


def stored_files(name):
    return {path: content for path, (_, content) in image_files(Store().named(name)).items()}


def file_states(image):
    """Kind, mode and content by path, without holding big files."""
    states = {}
    for layer in image.manifest.layers:
        with tarfile.open(image.blob(layer.digest), "r:*") as archive:
            for one in archive:
                name = one.name.removeprefix("./")
                if one.islnk():
                    states[name] = states[one.linkname]
                elif one.isreg():
                    states[name] = (
                        one.mode & 0o111 > 0,
                        hashlib.file_digest(archive.extractfile(one), "md5").digest(),
                    )
                elif one.issym():
                    states[name] = "link", one.linkname
    return states


def locked_versions(folder, section="pip"):
    return {
        one["name"]: one["version"] for one in json.loads((folder / "envbuild.lock").read_text())[section]
    }

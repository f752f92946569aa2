"""Which compressed layers containerd's store holds.

It unpacks by diff ID but keeps blobs by digest. An image that lacks a blob can run from another image's
unpacked layers, and yet cannot be saved or pushed.
"""

from docker.utils import version_gte

from envbuild.blobs import hex_of
from envbuild.image.oci import Image
from envbuild.image.store import Store, StoreRecord
from envbuild.runtime.docker.engine import client, engine_errors

_FIRST_API_THAT_TELLS = "1.47"


def _completeness() -> dict[str, bool]:
    """By manifest digest: whether all of its blobs are there. Empty if the engine does not tell."""
    api = client().api
    if not version_gte(api.api_version, _FIRST_API_THAT_TELLS):
        return {}
    with engine_errors("list its images"):
        answer = api.get(f"{api.base_url}/v{api.api_version}/images/json?all=1&manifests=1")
        answer.raise_for_status()
    return {one["ID"]: one["Available"] for image in answer.json() for one in image.get("Manifests") or ()}


def lacks_blobs(image: Image) -> bool:
    return not _completeness().get(image.digest, True)


def note_loaded(image: Image) -> None:
    """The engine names its images' manifests, but not the blobs in them."""
    Store().write_record(
        StoreRecord.LOAD, hex_of(image.digest), [layer.digest for layer in image.manifest.layers]
    )


def held_blobs() -> set[str]:
    store, whole = Store(), (digest for digest, is_whole in _completeness().items() if is_whole)
    return {
        blob
        for digest in whole
        for blob in store.read_record(StoreRecord.LOAD, hex_of(digest), list[str]) or ()
    }

"""`prune`: frees the store and the download cache of what can be made or fetched again."""

from collections.abc import Iterable

from envbuild.base.blobs import exclusive_access
from envbuild.fetch.downloads import prune_downloads
from envbuild.oci.store import collect_garbage, store_folder
from envbuild.runtime.apptainer import prune_sifs


def prune_home(names: Iterable[str], days: int, *, downloads: bool) -> int:
    """Drops the named images and those older than `days`. Returns the bytes freed."""
    # One lock at a time: a build takes both, in either order.
    freed = collect_garbage(set(names), days)
    with exclusive_access(store_folder()):
        freed += prune_sifs(days)
    return freed + prune_downloads(everything=downloads)

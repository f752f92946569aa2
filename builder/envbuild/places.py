"""Where envbuild's own tables are, and the user's cache, store and lasting data."""

import os
from pathlib import Path

_DATA = Path(__file__).parent / "data"
MATRICES = _DATA / "matrices"
TEMPLATES = _DATA / "templates"
IMAGES = _DATA / "images"


def home() -> Path:
    """The cache and the store: what can be fetched or built again."""
    from platformdirs import user_cache_path

    return _chosen_home() or user_cache_path("envbuild")


def data_home() -> Path:
    """What cannot be made again, and so must not be where cache cleaners look."""
    from platformdirs import user_data_path

    return _chosen_home() or user_data_path("envbuild")


def _chosen_home() -> Path | None:
    chosen = os.environ.get("ENVBUILD_HOME")
    return Path(chosen).expanduser().absolute() if chosen else None

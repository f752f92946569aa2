"""What the current command may do. The command line sets this once, before any work starts."""

from collections.abc import Callable
from typing import Any


class Permissions:
    change_locks = True
    trust_project = True  # Whether its steps get the user's logins, and its lock may choose from the cache.
    run_unisolated = False  # Whether a package's own code may run with neither a sandbox nor an engine.
    # Gives `wheels.isolation` a runner in a container engine, which it is too low a layer to import.
    find_engine_runner: Callable[[], Any] | None = None


permissions = Permissions()

"""Docker, through its Engine API."""

from envbuild.runtime.docker.containers import run
from envbuild.runtime.docker.engine import answers, client, engine_errors, find, require
from envbuild.runtime.docker.export import export
from envbuild.runtime.docker.load import Loader, load

__all__ = ["Loader", "answers", "client", "engine_errors", "export", "find", "load", "require", "run"]

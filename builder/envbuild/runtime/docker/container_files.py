"""The files of a Docker container, for `rescue`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from docker.errors import NotFound

from envbuild.base.errors import CannotDo
from envbuild.runtime.docker.engine import client, engine_errors
from envbuild.runtime.rescue import Remains, remains_of

PROGRAM = "docker"
_KINDS = "changed", "added", "deleted"


def inspect(name: str) -> Remains | None:
    with engine_errors("inspect the container"), suppress(NotFound):
        return remains_of(client().api.inspect_container(name))
    return None


def stop(name: str) -> None:
    with engine_errors("stop the container"):
        client().api.stop(name, timeout=0)


def changes(name: str) -> dict[str, str]:
    with engine_errors("list the container's changes"):
        return {one["Path"]: _KINDS[one["Kind"]] for one in client().api.diff(name) or ()}


@contextmanager
def archive(name: str, path: str) -> Iterator[IO[bytes]]:
    api = client().api
    url, plain = f"{api.base_url}/containers/{name}/archive", {"Accept-Encoding": "identity"}
    with (
        engine_errors(f"copy {path}"),
        api.get(url, params={"path": path}, headers=plain, stream=True) as got,
    ):
        if not got.ok:
            raise CannotDo(f"Docker could not copy {path}: {got.text.strip()}")
        yield cast("IO[bytes]", got.raw)


def remove(name: str) -> None:
    with engine_errors("remove the container"), suppress(NotFound):
        client().api.remove_container(name, force=True, v=True)

"""Docker's side of `rescue` and `steps`: reading, changing and removing a container."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from docker.errors import DockerException, NotFound

from envbuild.base.errors import CannotDo
from envbuild.runtime.docker.engine import client, engine_errors, outside_network
from envbuild.runtime.rescue import ContainerState, state_from

PROGRAM = "docker"
_KINDS = "changed", "added", "deleted"


def inspect(name: str) -> ContainerState | None:
    with engine_errors("inspect the container"), suppress(NotFound):
        return state_from(client().api.inspect_container(name))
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


@contextmanager
def start_idle(image_id: str) -> Iterator[str]:
    with engine_errors("run a build step"):
        container = client().containers.create(
            image_id,
            entrypoint=["/bin/sh", "-c", "read -r _"],
            stdin_open=True,
            auto_remove=True,
            user="0",
            network_mode=outside_network(),
            use_config_proxy=True,
        )
        # It ends when its input does, so also when envbuild is killed.
        stdin = container.attach_socket(params={"stdin": 1, "stream": 1})
        try:
            container.start()
            yield str(container.id)
        finally:
            with suppress(DockerException):
                container.remove(force=True)
            stdin.close()


def put(name: str, tar: IO[bytes]) -> None:
    client().api.put_archive(name, "/", tar)


def execute(
    name: str, command: Iterable[str], stdout: Callable[[bytes], object], stderr: Callable[[bytes], object]
) -> int:
    api = client().api
    execution = api.exec_create(name, list(command))["Id"]
    for out, err in api.exec_start(execution, stream=True, demux=True):
        stdout(out or b"")
        stderr(err or b"")
    return int(api.exec_inspect(execution)["ExitCode"])

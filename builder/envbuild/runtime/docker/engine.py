"""The connection to the engine, what its failures mean, and requests about its images."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import IO, cast

import docker
from docker.errors import APIError, DockerException, NotFound

from envbuild.base.errors import BadInput, CannotDo
from envbuild.base.http import FAILURES
from envbuild.oci.spec import Image
from envbuild.oci.store import Store
from envbuild.runtime.base import LoadedImage
from envbuild.runtime.export import store_saved_image

_SECONDS_TO_ANSWER = 20


def client() -> docker.DockerClient:
    """The engine that the `docker` command would use: DOCKER_HOST, else the current context."""
    return _connect(os.environ.get("DOCKER_HOST"))


@cache
def _connect(host: str | None) -> docker.DockerClient:
    try:
        engine = docker.from_env(timeout=_SECONDS_TO_ANSWER, use_ssh_client=True)
    except DockerException as error:
        fix = None
        if "PermissionError" in str(error):
            fix = "Join the docker group (`sudo usermod -aG docker $USER`) and log in again."
        message = f"Docker does not answer at {host or 'its usual socket'}."
        raise CannotDo(message, fix, cause="engine-unavailable") from None
    engine.api.timeout = None  # type: ignore[assignment]  # It is silent for minutes over a big image.
    return engine


def require() -> None:
    client()


def answers() -> bool:
    try:
        client()
    except CannotDo:
        return False
    return True


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    """`doing` completes "Docker could not ..."."""
    try:
        yield
    except APIError as error:
        raise failure(doing, str(error.explanation)) from None
    except (DockerException, ConnectionError, *FAILURES):
        raise CannotDo(f"Docker could not {doing}: it broke off.", cause="engine-unavailable") from None


def failure(doing: str, words: str) -> CannotDo:
    message = f"Docker could not {doing}: {words.strip().rstrip('.')}" + (
        "" if "\n" in words.strip() else "."
    )
    if "no space left on device" in words:
        return CannotDo(message, "Free the engine's disk: see `docker system df`.", cause="disk-full")
    return CannotDo(message)


def find(reference: str) -> LoadedImage | None:
    with engine_errors(f"look up {reference}"):
        try:
            return LoadedImage.from_description(client().api.inspect_image(reference))
        except APIError as error:
            if error.is_client_error():
                return None
            raise


def export(reference: str, store: Store, *, compress: bool = False) -> Image:
    if not (image := find(reference)):
        raise BadInput(f"Docker has no image {reference}.")
    return store_saved_image(image.id, store, _save(image.id), compress=compress)


@contextmanager
def _save(image_id: str) -> Iterator[IO[bytes]]:
    api = client().api
    with (
        engine_errors("save the image"),
        api.get(f"{api.base_url}/images/{image_id}/get", stream=True) as got,
    ):
        if not got.ok:
            raise failure("save the image", got.text)
        yield cast("IO[bytes]", got.raw)


def outside_network() -> str:
    """An engine that was started without a bridge reaches the outside only through the host's network."""
    names = {network["Name"] for network in client().api.networks()}
    return "bridge" if "bridge" in names else "host"


def keeps_compressed_layers() -> bool:
    """Whether images live in containerd's store, the default from Engine 29, or in a storage driver."""
    status = dict(client().info().get("DriverStatus") or ())
    return str(status.get("driver-type")).startswith("io.containerd.snapshotter")


def layer_chains() -> list[list[str]]:
    """The diff IDs of each image. The engine keeps a layer only together with all those under it."""
    api, chains = client().api, []
    for image_id in api.images(quiet=True):
        with suppress(NotFound):
            chains.append(api.inspect_image(str(image_id))["RootFS"].get("Layers") or [])
    return chains


def send_archive(tar: Iterator[bytes]) -> None:
    with engine_errors("load the image"):
        for event in client().api.load_image(tar, quiet=True):
            # containerd's store tells of a layer that it cannot unpack in an ordinary line.
            line = event.get("stream", "")
            if event.get("error") or line.startswith("Error"):
                raise failure("load the image", event.get("error") or line)

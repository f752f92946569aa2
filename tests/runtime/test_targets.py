"""Where an image comes from."""

import pytest

from envbuild.base.errors import BadInput
from envbuild.oci.layout import read_layout, write_layout
from envbuild.oci.store import Store
from envbuild.runtime import docker as engine
from envbuild.workflows import build
from envbuild.workflows.load import ensure_image
from tests.runtime.images import image_from, tar_of
from tests.support.published import push

pytestmark = pytest.mark.usefixtures("docker_engine")

NAME = "tf1.15-cu10.0"


def small(store, text):
    return image_from(store, [tar_of({"/text": text.encode()})])


@pytest.fixture
def builds(monkeypatch):
    """The names that were built, each as a small image."""
    names = []

    def build_image(project, store):
        names.append(project.environment.name)
        store.tag(names[-1], image := small(store, "built here"))
        return build.Built(names[-1], image, None, [])

    monkeypatch.setattr(build, "build_image", build_image)
    return names


def test_a_layout_may_hold_several_images(tmp_path):
    images = {name: small(Store(), name) for name in ("one", "two")}
    for name, image in images.items():
        write_layout(tmp_path, name, image)
    assert ensure_image(f"{tmp_path}:two", Store()).digest == images["two"].digest
    with pytest.raises(BadInput, match="2 linux/amd64 images"):
        ensure_image(str(tmp_path), Store())


def test_what_envbuild_loaded_comes_from_the_store_and_the_rest_from_docker(tmp_path):
    store = Store()
    store.tag("mine", image := small(store, "mine"))
    engine.load(image, "renamed:latest")
    assert ensure_image("renamed", store).digest == ensure_image("mine", store).digest == image.digest
    assert ensure_image("renamed", Store(tmp_path / "other")).diff_ids == image.diff_ids


def test_a_reference_is_pulled(tiny, registry):
    push(image := read_layout(tiny), f"{registry}/targets/tiny:1")
    assert ensure_image(f"{registry}/targets/tiny:1", Store()).digest == image.digest


def test_the_default_registry_is_asked_before_a_build_and_only_once(tiny, registry, builds, monkeypatch):
    push(image := read_layout(tiny), f"{registry}/targets/envs:{NAME}")
    monkeypatch.setenv("ENVBUILD_REGISTRY", f"{registry}/targets/envs")
    assert ensure_image(NAME, Store()).digest == image.digest
    monkeypatch.delenv("ENVBUILD_REGISTRY")
    assert ensure_image(NAME, Store()).digest == image.digest
    assert builds == []


def test_what_the_default_registry_lacks_is_built(registry, builds, monkeypatch):
    monkeypatch.setenv("ENVBUILD_REGISTRY", f"{registry}/targets/empty")
    assert ensure_image(NAME, Store()).digest == Store().named(NAME).digest
    assert builds == [NAME]

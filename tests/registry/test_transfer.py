"""Pushes and pulls against Debian's registry, with crane as the judge."""

import json
import os

import pytest

from envbuild.base.errors import BadInput, CannotDo
from envbuild.manifest.target import parse_image
from envbuild.oci import spec as oci
from envbuild.registry.client import Client, NotFound
from envbuild.registry.reference import parse_reference
from envbuild.registry.transfer import pull
from envbuild.registry.upload import Uploader
from envbuild.workflows.pull import fetch_image
from tests.support.published import crane, push, stored_image
from tests.support.rig import running_registry


def uploads(image, reference):
    uploader = Uploader(reference)
    for layer in image.manifest.layers:
        uploader.send(layer, image.blob(layer.digest))
    return [layer.digest in uploader.uploaded for layer in image.manifest.layers]


def put(repository, tag, document):
    client = Client(parse_reference(repository), push=True)
    client.put_manifest(tag, document["mediaType"], json.dumps(document).encode())


def entry(image, architecture):
    platform = {"os": "linux", "architecture": architecture}
    return {
        "mediaType": oci.MANIFEST,
        "digest": image.digest,
        "size": image.descriptor.size,
        "platform": platform,
    }


def test_a_pushed_image_is_valid_and_comes_back_the_same(image, repository, elsewhere):
    push(image, f"{repository}:one")
    assert "PASS" in crane("validate", "--remote", f"{repository}:one")
    assert crane("digest", f"{repository}:one") == image.digest
    for reference in f"{repository}:one", f"{repository}@{image.digest}":
        assert pull(reference, elsewhere).manifest_bytes == image.manifest_bytes
        assert elsewhere.named(reference).digest == image.digest


def test_a_target_follows_its_tag_and_outlasts_its_registry(image, store, elsewhere, tmp_path):
    with running_registry(tmp_path) as host:
        for pushed in image, stored_image(store, {"newer": b"newer"}):
            push(pushed, reference := f"{host}/moving:one")
            assert fetch_image(parse_image(reference), elsewhere).digest == pushed.digest
    assert fetch_image(parse_image(reference), elsewhere).digest == pushed.digest


def test_layers_are_uploaded_once_and_mounted_into_other_repositories(image, repository):
    assert uploads(image, repository) == [True, True]
    assert uploads(image, repository) == [False, False]
    assert uploads(image, f"{repository}/copy") == [False, False]
    push(image, f"{repository}/copy")
    assert "PASS" in crane("validate", "--remote", f"{repository}/copy")


def test_a_layer_that_cannot_be_mounted_is_uploaded(image, repository, store):
    uploads(image, repository)
    for layer in image.manifest.layers:
        Client(parse_reference(repository), push=True).call("DELETE", f"blobs/{layer.digest}")
    assert uploads(image, f"{repository}/copy") == [True, True]


def test_an_index_gives_its_amd64_image(image, repository, store, elsewhere):
    arm = stored_image(store, {"arm": b"arm"}, architecture="arm64")
    push(image, repository)
    push(arm, repository)
    index = {"schemaVersion": 2, "mediaType": oci.INDEX}
    put(repository, "both", index | {"manifests": [entry(arm, "arm64"), entry(image, "amd64")]})
    put(repository, "arm", index | {"manifests": [entry(arm, "arm64")]})
    assert pull(f"{repository}:both", elsewhere).digest == image.digest
    with pytest.raises(BadInput, match="no image for linux/amd64"):
        pull(f"{repository}:arm", elsewhere)


def test_docker_schema_2_is_pulled_and_pushed_on_unchanged(image, repository, elsewhere):
    push(image, repository)
    manifest = json.loads(image.manifest_bytes) | {"mediaType": oci.MANIFEST_TYPES[1]}
    manifest["config"]["mediaType"] = "application/vnd.docker.container.image.v1+json"
    for layer in manifest["layers"]:
        layer["mediaType"] = "application/vnd.docker.image.rootfs.diff.tar.gzip"
    put(repository, "docker", manifest)
    push(pull(f"{repository}:docker", elsewhere), f"{repository}/copy")
    assert crane("digest", f"{repository}/copy") == crane("digest", f"{repository}:docker")


def test_a_missing_tag_is_named(image, repository, elsewhere):
    push(image, repository)
    with pytest.raises(NotFound, match="has no image nightly"):
        pull(f"{repository}:nightly", elsewhere)
    assert elsewhere.names() == []


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:99] + b"!" + data[100:]])
def test_a_blob_damaged_in_the_store_does_not_reach_the_registry(image, repository, damage):
    path = image.blob(digest := image.manifest.layers[0].digest)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(CannotDo, match=f"local copy of {digest} is corrupt"):
        push(image, repository)
    assert not path.exists()
    assert crane("blob", f"{repository}@{digest}", check=False) == ""
    assert crane("digest", repository, check=False) == ""


def test_a_blob_damaged_in_the_registry_does_not_reach_the_store(image, tmp_path, elsewhere):
    with running_registry(tmp_path) as host:
        push(image, f"{host}/a")
        digest = image.manifest.layers[0].digest
        [held] = tmp_path.glob(f"data/**/blobs/sha256/*/{digest[7:]}/data")
        whole = held.read_bytes()
        held.write_bytes(whole[::-1])
        with pytest.raises(CannotDo, match=f"{digest} corrupt"):
            pull(f"{host}/a", elsewhere)
        assert elsewhere.names() == []
        assert not elsewhere.path(digest).exists()
        held.write_bytes(whole)
        assert pull(f"{host}/a", elsewhere).digest == image.digest


def test_a_pull_repairs_the_store(image, repository, elsewhere):
    push(image, repository)
    pull(repository, elsewhere)
    os.truncate(elsewhere.path(image.manifest.layers[0].digest), 5)
    elsewhere.path(image.digest).write_bytes(b"{")
    assert elsewhere.named(repository) is None
    pull(repository, elsewhere)
    assert elsewhere.named(repository).digest == image.digest


def test_loopback_never_goes_through_a_proxy(image, repository, spec, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{spec.host}")
    monkeypatch.setenv("no_proxy", "")
    push(image, repository)
    assert spec.seen == []


def test_a_pull_killed_after_its_last_byte_is_finished(image, repository, elsewhere):
    push(image, repository)
    digest = image.manifest.config.digest
    elsewhere.partial(digest).write_bytes(image.blob(digest).read_bytes())
    assert pull(repository, elsewhere).digest == image.digest

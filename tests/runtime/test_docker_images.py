import gzip
import os

import pytest

from envbuild.base.blobs import digest_of
from envbuild.base.errors import BadInput, CannotDo
from envbuild.oci.spec import GZIP_LAYER
from envbuild.oci.store import Store
from envbuild.runtime import docker as engine
from envbuild.runtime.base import Container, Mount
from envbuild.runtime.console import Console
from envbuild.runtime.docker import engine as connection
from tests.runtime.images import image_from, shell_layer, tar_of
from tests.support.rig import docker
from tests.support.servers import succeeds, tool, wait_until

pytestmark = pytest.mark.usefixtures("docker_engine")


def unique_layer(path="/data"):
    return tar_of({path: os.urandom(8).hex().encode()})


def read(tag, path):
    return docker("run", "--rm", "--network=none", tag, "cat", path).stdout


def test_a_loaded_image_runs_and_is_not_sent_again():
    store = Store()
    image = image_from(store, [shell_layer(), tar_of({"/greeting": b"hello"})])
    engine.load(image, "envbuild:first")
    assert read("envbuild:first", "/greeting") == "hello"

    for layer in image.manifest.layers:
        store.path(layer.digest).unlink()
    engine.load(image, "envbuild:renamed")
    assert read("envbuild:renamed", "/greeting") == "hello"


def test_layers_that_the_engine_has_are_not_read():
    store, shared = Store(), [shell_layer(), unique_layer()]
    engine.load(image_from(store, [*shared, tar_of({"/which": b"one"})]), "envbuild:one")
    second = image_from(store, [*shared, tar_of({"/which": b"two"})])
    for layer in second.manifest.layers[:2]:
        store.path(layer.digest).unlink()
    engine.load(second, "envbuild:two")
    assert read("envbuild:two", "/which") == "two"


def test_all_is_sent_when_layers_vanish_meanwhile(monkeypatch):
    image = image_from(Store(), [shell_layer(), unique_layer(), tar_of({"/a": b"a"})])
    monkeypatch.setattr(connection, "layer_chains", lambda: [image.diff_ids[:2]])
    engine.load(image, "envbuild:late")
    assert read("envbuild:late", "/a") == "a"


def offer(loader, image, position):
    layer = image.manifest.layers[position]
    loader.offer(position, layer, image.diff_ids[position], image.blob(layer.digest))


def image_ids():
    return set(docker("images", "--all", "--quiet", "--no-trunc").stdout.split())


def test_layers_offered_out_of_order_are_unpacked_before_the_image_is_known():
    image = image_from(Store(), [shell_layer(), unique_layer(), unique_layer(), tar_of({"/a": b"top"})])
    before = image_ids()
    with engine.Loader() as loader:
        for position in (2, 0, 1):
            offer(loader, image, position)
        wait_until(lambda: image.diff_ids[:3] in connection.layer_chains())
        loader.finish(image, "envbuild:early")
    assert read("envbuild:early", "/a") == "top"
    assert image_ids() - before == {image.manifest.config.digest}


def test_a_build_that_stops_leaves_no_temporary_image():
    image = image_from(Store(), [unique_layer(), unique_layer(), unique_layer()])
    before = image_ids()
    with engine.Loader() as loader:
        offer(loader, image, 0)
        offer(loader, image, 2)
        wait_until(lambda: image_ids() != before)
    assert image_ids() == before


def test_the_whole_archive_is_an_oci_layout_that_crane_accepts(monkeypatch, tmp_path, registry):
    """This is what containerd's store, and an engine across a network, are sent."""
    image, sent = image_from(Store(), [unique_layer(), unique_layer()]), bytearray()
    send = connection.send_archive
    monkeypatch.setattr(connection, "keeps_compressed_layers", lambda: True)
    monkeypatch.setattr(connection, "send_archive", lambda tar: send(sent.extend(x) or x for x in tar))
    engine.load(image, "envbuild:whole")

    (tmp_path / "image.tar").write_bytes(sent)
    assert succeeds(tool("crane"), "validate", "--tarball", tmp_path / "image.tar")
    assert succeeds("tar", "-xf", "image.tar", cwd=tmp_path)
    assert succeeds(tool("crane"), "push", tmp_path, f"{registry}/whole")
    assert succeeds(tool("crane"), "validate", "--remote", f"{registry}/whole@{image.digest}")


def test_a_layer_that_is_not_what_the_configuration_says_is_refused():
    store = Store()
    image = image_from(store, [unique_layer()])
    other = image_from(store, [unique_layer()]).manifest.layers[0]
    store.path(other.digest).replace(store.path(image.manifest.layers[0].digest))
    with pytest.raises(CannotDo, match="Docker could not load"):
        engine.load(image, "envbuild:damaged")
    assert engine.find("envbuild:damaged") is None


@pytest.mark.parametrize("compress", [False, True])
def test_export_gives_back_the_configuration_and_layers(tmp_path, compress):
    repeated = unique_layer()
    image = image_from(Store(), [shell_layer(), repeated, unique_layer(), repeated])
    engine.load(image, "envbuild:exported")

    copy = engine.export("envbuild:exported", Store(tmp_path), compress=compress)
    assert copy.config == image.config
    for layer, diff_id in zip(copy.manifest.layers, image.diff_ids, strict=True):
        data = copy.blob(layer.digest).read_bytes()
        assert (layer.media_type == GZIP_LAYER) == compress
        assert digest_of(gzip.decompress(data) if compress else data) == diff_id


def test_export_of_an_absent_image_is_bad_input():
    with pytest.raises(BadInput, match="no image"):
        engine.export("envbuild:absent", Store())


def test_under_selinux_a_container_with_mounts_is_not_confined(monkeypatch, tmp_path):
    """No kernel here enforces it, so this shows only what the engine is asked for."""
    asked, create = [], connection.client().api.create_container
    options = {"SecurityOptions": ["name=seccomp,profile=default", "name=selinux"]}
    held = engine.load(image_from(Store(), [shell_layer()]), "envbuild:labelled")
    monkeypatch.setattr(connection.client(), "info", lambda: options)
    monkeypatch.setattr(
        connection.client().api,
        "create_container",
        lambda **given: asked.append(given["host_config"].get("SecurityOpt")) or create(**given),
    )
    for mounts in ((), (Mount(tmp_path, "/data"),)):
        assert engine.run(Container(held.id, ("true",), mounts=mounts, network="none"), Console()) == 0
    assert asked == [None, ["label=disable"]]


def test_a_missing_engine_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/sock")
    assert not engine.answers()
    with pytest.raises(CannotDo) as raised:
        engine.client()
    assert raised.value.cause == "engine-unavailable"

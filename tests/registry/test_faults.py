"""Cut and stalled connections, and registries that answer badly."""

import itertools
import json
import threading
import time

import pytest

from envbuild.base.blobs import digest_of
from envbuild.base.errors import BadInput, CannotDo
from envbuild.oci import spec as oci
from envbuild.registry.transfer import pull
from envbuild.registry.upload import Uploader
from tests.support.published import push
from tests.support.servers import free_port

PIECE = 400_000


def keep_a_piece_and_cut(spec):
    def fault(exchange):
        if exchange.command == "PATCH" and exchange.unread > PIECE:
            spec.uploads[exchange.route.rpartition("/")[2]] += exchange.read(PIECE)
            return exchange.cut()
        return False

    return fault


def starts_of_patches(spec):
    spans = [headers.get("Content-Range", "0-") for method, _, headers in spec.seen if method == "PATCH"]
    return [int(span.partition("-")[0]) for span in spans]


def send_big_layer(image, spec, advance=lambda _: None):
    layer = image.manifest.layers[0]
    Uploader(spec.repository).send(layer, image.blob(layer.digest), advance)
    assert digest_of(spec.blobs[layer.digest]) == layer.digest
    return layer


def test_an_upload_resumes_after_every_cut_while_it_makes_progress(image, spec):
    spec.fault = keep_a_piece_and_cut(spec)
    layer = send_big_layer(image, spec, (advances := []).append)
    assert starts_of_patches(spec) == list(range(0, layer.size, PIECE))
    assert sum(advances) == layer.size


def interrupt_an_upload(image, spec):
    def fault(exchange):
        if exchange.command == "HEAD" and any(spec.uploads.values()):
            return exchange.answer(400)
        return keep_a_piece_and_cut(spec)(exchange)

    spec.fault = fault
    with pytest.raises(CannotDo):
        send_big_layer(image, spec)
    spec.fault = lambda _: False
    spec.seen.clear()


def test_the_next_run_resumes_an_upload(image, spec):
    interrupt_an_upload(image, spec)
    send_big_layer(image, spec)
    assert starts_of_patches(spec) == [PIECE]


def test_an_upload_starts_again_when_the_registry_forgot_it(image, spec):
    interrupt_an_upload(image, spec)
    spec.uploads.clear()
    send_big_layer(image, spec)
    assert starts_of_patches(spec) == [0]


def test_an_upload_starts_again_when_the_registry_kept_the_wrong_bytes(image, spec):
    interrupt_an_upload(image, spec)
    for held in spec.uploads.values():
        held.reverse()
    send_big_layer(image, spec)
    assert starts_of_patches(spec) == [PIECE, 0]


def test_a_registry_that_dies_mid_push_gets_no_tag(image, spec):
    spec.fault = lambda exchange: exchange.command == "PATCH" and exchange.unread > PIECE and exchange.cut()
    with pytest.raises(CannotDo, match=f"Cannot push {spec.repository}:one: {spec.host} .*broke off"):
        push(image, f"{spec.repository}:one")
    assert spec.manifests == {}


def test_a_stalled_upload_is_tried_again(image, spec, monkeypatch):
    monkeypatch.setenv("ENVBUILD_TIMEOUT", "0.5")
    patches, over = itertools.count(), threading.Event()
    spec.fault = lambda exchange: exchange.command == "PATCH" and next(patches) == 0 and over.wait()
    send_big_layer(image, spec)
    over.set()
    assert len(starts_of_patches(spec)) > 1


@pytest.mark.parametrize("ending", ["cut", "stall"])
def test_a_download_resumes(image, spec, elsewhere, monkeypatch, ending):
    push(image, spec.repository)
    monkeypatch.setenv("ENVBUILD_TIMEOUT", "0.5")
    digest = image.manifest.layers[0].digest

    def fault(exchange):
        if exchange.route.endswith(digest) and "Range" not in exchange.headers:
            return exchange.answer(200, spec.blobs[digest], only=2 << 20) and getattr(exchange, ending)()
        return False

    spec.fault = fault
    assert pull(spec.repository, elsewhere).digest == image.digest
    assert {headers["Range"] for _, _, headers in spec.seen} == {None, f"bytes={2 << 20}-"}


def test_retry_after_is_respected(image, spec):
    times = []

    def fault(exchange):
        if exchange.route.endswith("manifests/latest"):
            times.append(time.monotonic())
            return len(times) == 1 and exchange.answer(429, headers={"Retry-After": 1})
        return False

    spec.fault = fault
    push(image, spec.repository)
    assert times[1] - times[0] >= 1


def test_a_refusal_is_final_and_quoted(image, spec):
    complaint = {"errors": [{"code": "MANIFEST_INVALID", "message": "tags are immutable", "detail": {}}]}
    spec.fault = lambda exchange: exchange.route.endswith("/latest") and exchange.answer(400, complaint)
    with pytest.raises(CannotDo, match=r"400 Bad Request \(MANIFEST_INVALID: tags are immutable\)"):
        push(image, spec.repository)
    assert sum(path.endswith("/latest") for _, path, _ in spec.seen) == 1


def test_no_registry_at_all(elsewhere):
    with pytest.raises(CannotDo, match="cannot be reached"):
        pull(f"127.0.0.1:{free_port()}/a", elsewhere)


def test_a_manifest_that_is_not_the_one_asked_for_is_refused(image, spec, elsewhere):
    push(image, spec.repository)
    spec.manifests[image.digest] = oci.MANIFEST, image.manifest_bytes + b" "
    with pytest.raises(CannotDo, match="corrupt"):
        pull(f"{spec.repository}@{image.digest}", elsewhere)


@pytest.mark.parametrize(
    ("media_type", "change", "complaint"),
    [
        ("text/html", lambda manifest: None, "not an OCI"),
        (oci.MANIFEST, lambda manifest: manifest.pop("layers"), "malformed"),
        (oci.MANIFEST, lambda manifest: manifest["layers"][0].update(digest="sha256:../x"), "not a SHA-256"),
        (oci.MANIFEST, lambda manifest: manifest["layers"][0].update(size=4 << 20), "size"),
        (oci.MANIFEST, lambda manifest: manifest["config"].update(mediaType="a/b"), "not a container image"),
        (oci.MANIFEST, lambda manifest: manifest.update(padding=" " * (5 << 20)), "past the limit"),
    ],
)
def test_malformed_manifests_are_refused(image, spec, elsewhere, media_type, change, complaint):
    push(image, spec.repository)
    change(manifest := json.loads(image.manifest_bytes))
    spec.manifests["latest"] = media_type, json.dumps(manifest).encode()
    with pytest.raises((BadInput, CannotDo), match=complaint):
        pull(spec.repository, elsewhere)
    assert elsewhere.names() == []

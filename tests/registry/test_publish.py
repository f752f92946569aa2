"""`push` and `pull` as users call them."""

import json

import msgspec
import pytest

from envbuild.evidence.results import record_results
from envbuild.matrix.catalogue import environment
from envbuild.model.image_paths import IN_IMAGE
from envbuild.workflows.pull import find_pulled_image
from tests.support.cli import causes_in, envbuild, envbuild_json
from tests.support.published import crane, probe_report, push, stored_image
from tests.support.rig import docker

T4 = probe_report("Tesla T4", "7.5", "535.104.05")


@pytest.fixture
def other_machine(elsewhere):
    return {"ENVBUILD_HOME": str(elsewhere.root.parent)}


def test_evidence_travels_to_an_empty_home(built, store, repository, other_machine, sound_files, tmp_path):
    record_results(store, built.digest, "speech", T4)
    code, pushed = envbuild_json("push", "speech", "--to", repository)
    assert (code, pushed["images"][0]["digest"]) == (0, crane("digest", f"{repository}:speech"))
    assert "PASS" in crane("validate", "--remote", f"{repository}:speech")

    settings = other_machine | {"ENVBUILD_REGISTRY": repository}
    code, pulled = envbuild_json(
        "pull", "speech", "--gpu", "RTX 2070", "--evidence", tmp_path / "out", env=settings
    )
    assert (code, pulled["images"][0]["digest"], pulled["passed_on_like_host"]) == (0, built.digest, True)
    assert pulled["evidence"] == pushed["evidence"]
    assert (tmp_path / "out/envbuild.lock").read_bytes() == sound_files[IN_IMAGE.lock]
    assert "pkg:conda/kaldi@5.5" in (tmp_path / "out/sbom.cdx.json").read_text()
    [result] = json.loads((tmp_path / "out/results.json").read_text())
    assert (result["image"], result["gpu"], result["driver"]) == (built.digest, "Tesla T4", "535.104.05")


def test_pull_loads_into_docker_and_says_what_is_known(
    built, repository, other_machine, docker_engine, monkeypatch
):
    monkeypatch.setenv("DOCKER_HOST", docker_engine)
    envbuild("push", "speech", "--to", repository, check=True)
    done = envbuild("pull", "speech", "--from", repository, env=other_machine, check=True)
    assert "in Docker as envbuild:speech" in done.stdout
    assert "Evidence: lock, SBOM, 0 validation results." in done.stdout
    assert (
        docker("inspect", "--format={{.Id}}", "envbuild:speech").stdout.strip()
        == built.manifest.config.digest
    )


def test_an_image_may_be_named_as_for_docker(built, spec, other_machine):
    envbuild("push", f"{spec.repository}:speech", check=True)
    code, pulled = envbuild_json("pull", f"{spec.repository}:speech", env=other_machine)
    assert (code, pulled["images"][0]["name"], pulled["images"][0]["digest"]) == (0, "speech", built.digest)
    assert "REPO:NAME" in envbuild("pull", spec.repository).stderr


@pytest.mark.parametrize(("gpu", "warnings"), [("T4", []), ("RTX 3090", ["gpu-arch-unsupported"])])
def test_pull_warns_of_a_gpu_that_the_image_does_not_fit(store, spec, gpu, warnings):
    described = {IN_IMAGE.environment: msgspec.json.encode(environment("tf1.15-cu10.0"))}
    push(stored_image(store, described), f"{spec.repository}:speech")
    code, report = envbuild_json("pull", "speech", "--from", spec.repository, "--gpu", gpu)
    assert (code, causes_in(report, "warning")) == (0, warnings)


def test_pull_says_when_it_cannot_read_a_newer_image_for_the_fit(store, spec):
    newer = msgspec.to_builtins(environment("tf1.15-cu10.0")) | {"added_later": True}
    push(stored_image(store, {IN_IMAGE.environment: msgspec.json.encode(newer)}), f"{spec.repository}:speech")
    code, report = envbuild_json("pull", "speech", "--from", spec.repository, "--gpu", "RTX 3090")
    assert (code, causes_in(report, "warning")) == (0, ["evidence-unreadable"])
    assert "added_later" in report["findings"][0]["message"]


def test_the_tag_comes_last_and_a_second_push_adds_nothing(built, spec):
    envbuild("push", "speech", "--to", spec.repository, check=True)
    assert spec.seen[-1][:2] == ("PUT", "/v2/team/envs/manifests/speech")
    before = dict(spec.manifests)
    spec.seen.clear()
    assert "Uploaded 0 of 2 layers." in envbuild("push", "speech", "--to", spec.repository, check=True).stderr
    assert spec.manifests == before
    assert {method for method, path, _ in spec.seen if "/blobs/" in path} == {"HEAD"}


def test_an_image_that_fails_its_audit_is_not_published(store, spec, sound_files):
    without_cuda = {path: data for path, data in sound_files.items() if "cudart" not in path}
    store.tag("speech", stored_image(store, without_cuda))
    code, report = envbuild_json("push", "speech", "--to", spec.repository)
    assert (code, causes_in(report), spec.seen) == (1, ["cuda-library-missing"], [])


def test_a_release_moves_the_public_tag_only_after_a_gpu_pass(built, repository, other_machine, elsewhere):
    settings = other_machine | {"ENVBUILD_REGISTRY": repository}
    envbuild("push", "speech", "--to", repository, "--tag", "staging-speech", check=True)
    envbuild("pull", "speech", "--digest", built.digest, env=settings, check=True)
    assert find_pulled_image("speech", elsewhere).digest == built.digest
    for report in probe_report(), probe_report("Tesla T4", "7.5", "535.104.05", "wrong-numbers"):
        record_results(elsewhere, built.digest, "speech", report)
    code, refusal = envbuild_json("push", "speech", "--require-gpu-pass", env=settings)
    assert (code, causes_in(refusal)) == (1, ["not-validated"])
    assert "speech" not in crane("ls", repository).split()

    record_results(elsewhere, built.digest, "speech", T4)
    code, report = envbuild_json("push", "speech", "--require-gpu-pass", env=settings)
    assert (code, len(report["evidence"]["results"])) == (0, 3)
    assert crane("digest", f"{repository}:speech") == built.digest


def test_ptxas_is_left_out_on_request_and_warned_of_otherwise(store, spec, sound_files):
    store.tag(
        "speech", stored_image(store, sound_files | {"/x/ptxas": sound_files["/usr/lib/libcudart.so.12"]})
    )
    code, report = envbuild_json("push", "speech", "--to", spec.repository, "--redistributable-only")
    assert (code, report["images"], causes_in(report, "warning"), spec.seen) == (
        0,
        [],
        ["not-redistributable"],
        [],
    )
    code, report = envbuild_json("push", "speech", "--to", spec.repository)
    assert (code, len(report["images"]), causes_in(report, "warning")) == (0, 1, ["not-redistributable"])


@pytest.mark.parametrize(
    ("arguments", "cause", "words"),
    [
        (["push", "speech"], "bad-input", "ENVBUILD_REGISTRY"),
        (["push", "speech", "--to", "{}:v1"], "bad-input", "not a repository"),
        (["push", "speech", "--to", "{}", "--tag", "a b"], "bad-input", "not a tag"),
        (["push", "speach", "--to", "{}"], "bad-input", "no environment"),
        (["pull", "speech", "--from", "{}"], "image-not-found", "has no image speech"),
        (["pull", "speech", "--from", "{}", "--digest", "../x"], "bad-input", "not a SHA-256"),
    ],
)
def test_bad_input(spec, arguments, cause, words):
    code, report = envbuild_json(*(argument.format(spec.repository) for argument in arguments))
    assert (code, causes_in(report)) == (2, [cause])
    assert words in json.dumps(report)


def test_a_name_keeps_its_case_unless_it_is_the_catalogues(built, store, spec, other_machine):
    for kept, typed in ("Speech", "Speech"), ("tf1.15-cu10.0", "TF1.15-cu10.0"):
        store.tag(kept, built)
        envbuild("push", typed, "--to", spec.repository, check=True)
        _, pulled = envbuild_json("pull", f"{spec.repository}:{typed}", env=other_machine)
        assert (kept in spec.manifests, pulled["images"][0]["name"]) == (True, kept)


def test_a_locked_push_sends_nothing_if_the_lock_is_stale(made_up_project, spec):
    (lock := made_up_project / "envbuild.lock").unlink()
    done = envbuild("push", made_up_project, "--to", spec.repository, "--locked")
    assert (done.returncode, lock.exists(), spec.seen) == (1, False, [])


@pytest.mark.parametrize(
    ("address", "is_secret"),
    [
        ("https://ada:hunter2@example.org/simple", True),
        ("https://hunter2hunter2hunter2@example.org/a.git", True),
        ("https://example.org/a.tar.gz?ref=main&private_token=hunter2hunter2", True),
        ("git+ssh://git@example.org:22/a.git@v1 https://ada:${TOKEN}@example.org/?token=$LONG_NAME", False),
    ],
)
def test_an_image_that_records_a_secret_address_is_not_published(
    store, spec, sound_files, address, is_secret
):
    notes = {"/a.dist-info/INSTALLER": b"pip\n", "/a.dist-info/direct_url.json": address.encode()}
    store.tag("speech", stored_image(store, sound_files | notes, variables={"INDEX": address}))
    done = envbuild("push", "speech", "--to", spec.repository)
    assert (done.returncode, bool(spec.seen)) == ((2, False) if is_secret else (0, True))
    if is_secret:
        assert "the variable INDEX, /a.dist-info/direct_url.json" in done.stderr
        assert "hunter2" not in done.stderr
        envbuild("push", "speech", "--to", spec.repository, "--allow-credentials", check=True)

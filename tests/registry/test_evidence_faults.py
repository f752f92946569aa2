"""Trouble with evidence never stops an image, and is never passed over in silence."""

import json

import pytest

from envbuild.base.blobs import digest_of
from envbuild.evidence.attachments import RESULT_TYPE
from envbuild.evidence.results import record_results
from envbuild.oci.spec import INDEX
from envbuild.registry.referrers import Attachment, attach
from envbuild.registry.upload import Uploader
from tests.support.cli import causes_in, envbuild, envbuild_json
from tests.support.published import crane, probe_report
from tests.support.spec_registry import relay_to, web_server

NAME = "tf1.15-cu10.0"


def complaint(code, detail):
    return {"errors": [{"code": code, "message": code.lower().replace("_", " "), "detail": detail}]}


def busy(exchange, pause=0):
    return exchange.answer(429, complaint("TOOMANYREQUESTS", {"limit": 100}), {"Retry-After": pause})


@pytest.fixture
def validated(built, store):
    store.tag(NAME, built)
    record_results(store, built.digest, NAME, probe_report())
    return built


@pytest.fixture
def pull(elsewhere):
    def call(repository, *options):
        home = {"ENVBUILD_HOME": str(elsewhere.root.parent)}
        return envbuild_json("pull", NAME, "--from", repository, *options, env=home)

    return call


@pytest.fixture
def front(registry):
    """The real registry, behind a server whose `fault` sees each request first."""
    forward = relay_to(registry)
    with web_server(lambda exchange: server.fault(exchange) or forward(exchange)) as server:
        server.fault = lambda _: False
        yield server


def test_a_registry_that_refuses_artifact_types_gets_the_tag_and_what_it_allows(validated, spec, pull):
    def allow_list(exchange):
        if exchange.command != "PUT" or "/manifests/" not in exchange.route:
            return False
        if "envbuild" in (kind := json.loads(body := exchange.read()).get("artifactType", "")):
            return exchange.answer(400, complaint("MANIFEST_INVALID", f"unknown media type: {kind}"))
        target = exchange.route.rpartition("/")[2]
        spec.manifests[target] = spec.manifests[digest_of(body)] = exchange.headers["Content-Type"], body
        return exchange.answer(201)

    spec.fault = allow_list
    code, pushed = envbuild_json("push", NAME, "--to", spec.repository)
    assert (code, set(causes_in(pushed, "warning"))) == (0, {"evidence-incomplete"})
    assert f"unknown media type: {RESULT_TYPE}" in json.dumps(pushed["findings"])
    code, pulled = pull(spec.repository)
    assert (code, pulled["images"][0]["digest"]) == (0, validated.digest)
    for evidence in pushed["evidence"], pulled["evidence"]:
        assert (evidence["lock"], bool(evidence["sbom"]), evidence["results"]) == (None, True, [])


def test_the_next_push_attaches_what_a_busy_registry_did_not(validated, front, repository, registry, pull):
    through = repository.replace(registry, front.host)
    front.fault = lambda exchange: "/manifests/sha256-" in exchange.route and busy(exchange)
    done = envbuild("push", NAME, "--to", through, check=True)
    assert "Evidence, in part: 0 validation results." in done.stdout
    assert crane("digest", f"{repository}:{NAME}") == validated.digest
    front.fault = lambda _: False
    envbuild("push", NAME, "--to", through, check=True)
    assert len(pull(repository)[1]["evidence"]["results"]) == 1


@pytest.mark.parametrize(("pause", "tries"), [(0, 5), (4, 1)])
def test_a_rate_limit_on_referrers_does_not_fail_a_pull(validated, spec, pull, pause, tries):
    envbuild("push", NAME, "--to", spec.repository, check=True)
    spec.fault = lambda exchange: "/referrers/" in exchange.route and busy(exchange, pause)
    spec.seen.clear()
    code, pulled = pull(spec.repository)
    assert (code, causes_in(pulled, "warning")) == (0, ["evidence-incomplete"])
    assert '{"limit":100}' in pulled["findings"][0]["message"]
    assert sum("/referrers/" in path for _, path, _ in spec.seen) == tries


def test_a_part_of_the_evidence_is_not_written_out_as_all_of_it(validated, spec, pull, tmp_path):
    envbuild("push", NAME, "--to", spec.repository, check=True)
    spec.fault = lambda exchange: "/referrers/" in exchange.route and busy(exchange)
    code, pulled = pull(spec.repository, "--evidence", out := tmp_path / "out")
    assert (code, causes_in(pulled), len(pulled["images"])) == (3, ["evidence-incomplete"], 1)
    assert envbuild("report", NAME, "--from", spec.repository, "-o", out).returncode == 3
    assert not out.exists()


@pytest.mark.parametrize("others", [0, 1])
def test_the_referrers_api_does_not_hide_the_fallback_tag(
    validated, front, repository, registry, pull, others
):
    envbuild("push", NAME, "--to", repository, check=True)
    signature = {"mediaType": INDEX, "digest": digest_of(b""), "size": 0, "artifactType": "a/signature"}
    index = {"schemaVersion": 2, "mediaType": INDEX, "manifests": [signature] * others}
    front.fault = lambda one: "/referrers/" in one.route and one.answer(200, index, {"Content-Type": INDEX})
    code, pulled = pull(repository.replace(registry, front.host))
    assert (code, pulled["findings"], len(pulled["evidence"]["results"])) == (0, [], 1)


@pytest.mark.parametrize("route", ["/manifests/", "/blobs/"])
def test_a_refusal_has_the_registrys_detail_but_no_secret(validated, spec, pull, route):
    envbuild("push", NAME, "--to", spec.repository, check=True)
    detail = {"policy": "scan pending", "see": "https://ada:hunter2@example.org/scan?token=hunter2"}
    spec.fault = lambda one: route in one.route and one.answer(412, complaint("DENIED", detail))
    code, pulled = pull(spec.repository)
    assert (code, "scan pending" in json.dumps(pulled), "hunter2" in json.dumps(pulled)) == (3, True, False)


def test_evidence_from_a_newer_envbuild_is_read_whole_or_named(validated, spec, pull, tmp_path):
    [known] = envbuild_json("push", NAME, "--to", spec.repository)[1]["evidence"]["results"]
    newer = [
        Attachment(RESULT_TYPE, "result.json", json.dumps(known | {"added_later": 1}).encode()),
        Attachment(RESULT_TYPE.replace("v1", "v2"), "result.json", b"{}"),
    ]
    attach(Uploader(spec.repository), validated.descriptor, newer)
    _, pulled = pull(spec.repository, "--evidence", tmp_path / "out")
    _, page = envbuild_json("report", NAME, "--from", spec.repository, "-o", tmp_path / "site")
    assert causes_in(pulled, "warning") == causes_in(page, "warning") == ["evidence-unreadable"]
    assert "added_later" in (tmp_path / "out/results.json").read_text()

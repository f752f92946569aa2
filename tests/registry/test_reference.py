import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild.base.errors import BadInput
from envbuild.registry.endpoint import Endpoint, allows_http
from envbuild.registry.reference import Reference, parse_reference, parse_repository

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("text", "host", "path", "target"),
    [
        ("ubuntu", "docker.io", "library/ubuntu", "latest"),
        ("nvidia/cuda:9.0-cudnn7", "docker.io", "nvidia/cuda", "9.0-cudnn7"),
        ("index.docker.io/debian:12", "docker.io", "library/debian", "12"),
        ("envbuild:tf1.15-cu10.0", "docker.io", "library/envbuild", "tf1.15-cu10.0"),
        ("localhost/a", "localhost", "a", "latest"),
        ("localhost:5000/a/b__c:V1", "localhost:5000", "a/b__c", "V1"),
        ("[::1]:5000/a", "[::1]:5000", "a", "latest"),
        ("Lab/a", "Lab", "a", "latest"),
        (f" example.org/a:1@{DIGEST}\r\n", "example.org", "a", DIGEST),
    ],
)
def test_references_are_read_as_docker_reads_them(text, host, path, target):
    reference = parse_reference(text)
    assert (reference.host, reference.path, reference.target) == (host, path, target)


@pytest.mark.parametrize(
    "text",
    ["", "a/B", "a b", "a:", "a:-x", "x.org//a", "x.org/../a", "x.org:70000/a", "a@sha256:ab", "a" * 300],
)
def test_malformed_references_are_refused(text):
    with pytest.raises(BadInput):
        parse_reference(text)


@pytest.mark.parametrize("text", ["https://ada:hunter2@x.org/a", "ada:hunter2@x.org/a"])
def test_a_password_in_a_reference_is_refused_and_not_repeated(text):
    with pytest.raises(BadInput) as refusal:
        parse_repository(text)
    assert "hunter2" not in refusal.value.message + refusal.value.fix


def test_a_repository_has_a_path_and_no_tag():
    assert parse_repository("x.org/team/envs/") == Reference("x.org", "team/envs")
    for text, complaint in ("localhost:5000", "no repository"), ("x.org/a:1", "not a repository"):
        with pytest.raises(BadInput, match=complaint):
            parse_repository(text)


@given(st.text("ab.:/-_@A1[]", max_size=16) | st.text(max_size=8))
def test_any_text_is_refused_or_survives_printing(text):
    try:
        reference = parse_reference(text)
    except BadInput:
        return
    assert parse_reference(str(reference)) == reference


def test_plain_http_is_for_loopback_and_listed_registries_alone(monkeypatch):
    assert all(allows_http(f"http://{host}") for host in ("localhost:5000", "127.0.0.9", "[::1]:80"))
    assert not any(allows_http(f"http://{host}") for host in ("lab:5000", "localhost.example.org"))
    assert Endpoint("docker.io").url == "https://registry-1.docker.io"
    monkeypatch.setenv("ENVBUILD_INSECURE_REGISTRIES", "other, lab:5000")
    assert allows_http("http://lab:5000")
    assert not allows_http("http://lab:5001")

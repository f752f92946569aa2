"""Passwords, tokens and private CAs against Debian's registry; where credentials may not go."""

import json
import os
import subprocess
import time
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import parse_qs

import pytest

from envbuild.base.errors import CannotDo
from envbuild.registry.transfer import pull
from envbuild.registry.upload import Uploader
from tests.support.published import push
from tests.support.rig import running_registry, tool
from tests.support.spec_registry import web_server

PASSWORD = "pä:ss-hunter2"
BASIC = "Basic " + b64encode(f"ada:{PASSWORD}".encode()).decode()
IDENTITY_TOKEN = "refresh-hunter2"
REGISTRY_LEEWAY = 60  # Seconds for which it still takes an expired token.


def run(program, *arguments, **options):
    return subprocess.run([tool(program), *arguments], capture_output=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out crt -subj /CN=lab"
    run("openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1", cwd=folder)
    return folder


def tls(keys, **more):
    return {"tls": {"certificate": f"{keys}/crt", "key": f"{keys}/key", **more}}


@pytest.fixture(scope="module")
def private(keys):
    (keys / "htpasswd").write_bytes(run("htpasswd", "-nbB", "ada", PASSWORD))
    auth = {"htpasswd": {"realm": "lab", "path": f"{keys}/htpasswd"}}
    with running_registry(keys, auth=auth, http=tls(keys)) as host:
        yield host


@pytest.fixture
def trusted(private, keys, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", f"{keys}/crt")
    return private


def refusal(action, *arguments):
    with pytest.raises(CannotDo) as caught:
        action(*arguments)
    assert "hunter2" not in f"{caught.value.message} {caught.value.fix}"
    return caught.value


def test_tls_and_a_password(image, trusted, log_in, elsewhere, envbuild_home):
    log_in(f"https://{trusted}/v1/", PASSWORD)
    push(image, f"{trusted}/a")
    assert pull(f"{trusted}/a", elsewhere).digest == image.digest
    kept = b"".join(path.read_bytes() for path in envbuild_home.rglob("*") if path.is_file())
    assert b"hunter2" not in kept and BASIC[6:].encode() not in kept


def test_wrong_and_missing_credentials_are_told_apart(image, trusted, log_in, elsewhere):
    assert "wants credentials" in refusal(pull, f"{trusted}/a", elsewhere).message
    log_in(trusted, "not-hunter2")
    error = refusal(push, image, f"{trusted}/a")
    assert (error.cause, "refused your credentials" in error.message) == ("registry-denied", True)


def test_an_unknown_ca_is_refused(image, private):
    assert "certificate" in refusal(push, image, f"{private}/a").message


def test_certs_d_gives_the_ca_and_the_client_certificate(image, keys, docker_config, tmp_path, elsewhere):
    with running_registry(tmp_path, http=tls(keys, clientcas=[f"{keys}/crt"])) as host:
        (folder := docker_config / "certs.d" / host).mkdir(parents=True)
        for name, source in {"ca.crt": "crt", "client.cert": "crt", "client.key": "key"}.items():
            (folder / name).symlink_to(keys / source)
        push(image, f"{host}/a")
        assert pull(f"{host}/a", elsewhere).digest == image.digest


def test_a_credential_helper(image, trusted, docker_config, tmp_path, monkeypatch):
    (docker_config / "config.json").write_text(json.dumps({"credHelpers": {trusted: "lab"}}))
    assert "credential helper" in refusal(push, image, f"{trusted}/helped").message
    helper = tmp_path / "docker-credential-lab"
    helper.write_text(f"#!/bin/sh\necho '{json.dumps({'Username': 'ada', 'Secret': PASSWORD})}'\n")
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    push(image, f"{trusted}/helped")


def test_podmans_login_is_used(image, trusted, log_in, docker_config, tmp_path, elsewhere):
    log_in(trusted, PASSWORD)
    (tmp_path / "containers").mkdir()
    (docker_config / "config.json").rename(tmp_path / "containers/auth.json")
    push(image, f"{trusted}/podman")
    assert pull(f"{trusted}/podman", elsewhere).digest == image.digest


@pytest.mark.parametrize(
    ("keys_in_file", "sent"),
    [
        (["{}/other", "{}/team"], "{}/team"),
        (["{}", "{}/team", "{}/team/envs", "{}/team/envs/below"], "{}/team/envs"),
        (["{}/other", "https://{}/v1/"], "https://{}/v1/"),
        (["{}/other", "{}/tea", "{}/team/envs2"], None),
    ],
)
@pytest.mark.parametrize(
    "file", ["containers/auth.json", "config/containers/auth.json", "docker/config.json"]
)
def test_only_the_login_of_the_nearest_namespace_is_sent(
    spec, elsewhere, tmp_path, monkeypatch, file, keys_in_file, sent
):
    def login(key):
        return b64encode(f"ada:{key}".encode()).decode()

    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    auths = {key.format(spec.host): {"auth": login(key)} for key in keys_in_file}
    (tmp_path / file).write_text(json.dumps({"auths": auths}))
    spec.fault = lambda exchange: exchange.answer(401, headers={"WWW-Authenticate": "Basic"})
    refusal(pull, spec.repository, elsewhere)
    assert {headers["Authorization"] for *_, headers in spec.seen} == {None, sent and f"Basic {login(sent)}"}


@pytest.mark.usefixtures("podman_engine")
def test_podmans_own_login_for_a_namespace_beats_dockers_for_the_host(image, trusted, log_in, tmp_path):
    log_in(trusted, "not-hunter2")
    login = ["login", f"--authfile={tmp_path}/containers/auth.json", "--tls-verify=false", "--username=ada"]
    run("podman", *login, "--password-stdin", f"{trusted}/team", input=PASSWORD.encode())
    push(image, f"{trusted}/team/envs")
    assert "refused your credentials" in refusal(push, image, f"{trusted}/other/envs").message


class TokenService:
    """Signs tokens that the real registry checks. Strangers may pull; ada may push."""

    def __init__(self, keys):
        self.keys, self.lifetime, self.claimed_lifetime = keys, 300, 300

    def __call__(self, exchange):
        if exchange.command == "POST":
            form = parse_qs(exchange.read().decode())
            if (form["grant_type"], form["refresh_token"]) != (["refresh_token"], [IDENTITY_TOKEN]):
                return exchange.answer(400, {"error": "invalid_grant"})
            return exchange.answer(200, {"access_token": self.sign(form["scope"][0].split(), True)})
        if (given := exchange.headers["Authorization"]) not in (None, BASIC):
            return exchange.answer(401)
        token = self.sign(exchange.query["scope"], given == BASIC)
        return exchange.answer(200, {"token": token, "expires_in": self.claimed_lifetime})

    def sign(self, scopes, known):
        access = [
            {"type": kind, "name": name, "actions": actions.split(",") if known else ["pull"]}
            for kind, name, actions in (scope.split(":") for scope in scopes)
        ]
        expiry = int(time.time()) - REGISTRY_LEEWAY + self.lifetime
        certificate = "".join((self.keys / "crt").read_text().splitlines()[1:-1])
        header = {"alg": "RS256", "x5c": [certificate]}
        claims = {"iss": "lab", "aud": "registry", "exp": expiry, "access": access}
        signed = b".".join(
            urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in (header, claims)
        )
        signature = run("openssl", "dgst", "-sha256", "-sign", self.keys / "key", input=signed)
        return (signed + b"." + urlsafe_b64encode(signature).rstrip(b"=")).decode()


@pytest.fixture
def tokens(keys, tmp_path):
    with web_server(service := TokenService(keys)) as server:
        settings = {"realm": f"http://{server.host}/token", "service": "registry", "issuer": "lab"}
        with running_registry(tmp_path, auth={"token": settings | {"rootcertbundle": f"{keys}/crt"}}) as host:
            service.host, service.seen = host, server.seen
            yield service


def test_one_token_serves_a_push_and_strangers_may_only_pull(image, tokens, log_in, elsewhere):
    log_in(tokens.host, PASSWORD)
    push(image, f"{tokens.host}/a")
    assert len(tokens.seen) == 1
    layer = image.manifest.layers[0]
    (mounting := Uploader(f"{tokens.host}/mounted")).send(layer, image.blob(layer.digest))
    assert not mounting.uploaded
    log_in(tokens.host)
    assert pull(f"{tokens.host}/a", elsewhere).digest == image.digest
    assert refusal(push, image, f"{tokens.host}/b").cause == "registry-denied"
    log_in(tokens.host, "not-hunter2")
    assert "refused your credentials" in refusal(pull, f"{tokens.host}/a", elsewhere).message


def test_an_identity_token(image, tokens, log_in):
    log_in(tokens.host, identitytoken=IDENTITY_TOKEN)
    push(image, f"{tokens.host}/a")
    log_in(tokens.host, identitytoken="old-hunter2")
    assert "refused your credentials" in refusal(push, image, f"{tokens.host}/a").message


@pytest.mark.parametrize("claimed_lifetime", [1, 300], ids=["as announced", "without warning"])
def test_a_token_that_expires_mid_upload_is_renewed(image, tokens, log_in, claimed_lifetime):
    log_in(tokens.host, PASSWORD)
    tokens.lifetime, tokens.claimed_lifetime = 2, claimed_lifetime
    layer, pauses = image.manifest.layers[0], iter([2.1])
    uploader = Uploader(f"{tokens.host}/a")
    uploader.send(layer, image.blob(layer.digest), lambda sent: sent and time.sleep(next(pauses, 0)))
    assert uploader.uploaded and len(tokens.seen) > 1


def behind_a_password(spec, otherwise):
    def fault(exchange):
        if exchange.headers["Authorization"] != BASIC:
            return exchange.answer(401, headers={"WWW-Authenticate": 'Basic realm="lab"'})
        return otherwise(exchange)

    spec.fault = fault


def test_credentials_stay_behind_when_blobs_live_on_another_host(image, spec, log_in, elsewhere):
    def storage(exchange):
        return (spec._uploads if "uploads" in exchange.route else spec._blobs)(
            exchange, exchange.route.split("/")[-1]
        )

    def send_away(exchange):
        if exchange.command == "POST":
            spec.uploads[session := os.urandom(8).hex()] = bytearray()
            return exchange.answer(202, headers={"Location": f"http://{other.host}/uploads/{session}"})
        return "/blobs/" in exchange.route and exchange.answer(
            307, headers={"Location": f"http://{other.host}{exchange.path}"}
        )

    with web_server(storage) as other:
        log_in(spec.host, PASSWORD)
        behind_a_password(spec, send_away)
        push(image, spec.repository)
        assert pull(spec.repository, elsewhere).digest == image.digest
    assert {method for method, _, _ in other.seen} == {"HEAD", "GET", "PATCH", "PUT"}
    assert not any("Authorization" in headers for _, _, headers in other.seen)


def test_a_challenge_from_another_host_gets_no_answer(image, spec, log_in, elsewhere):
    def challenge(exchange):
        return exchange.answer(401, headers={"WWW-Authenticate": f'Bearer realm="http://{other.host}/token"'})

    push(image, spec.repository)
    with web_server(challenge) as other:
        log_in(spec.host, PASSWORD)
        away = {"Location": f"http://{other.host}/blob?signature=hunter2"}
        behind_a_password(
            spec, lambda exchange: "/blobs/" in exchange.route and exchange.answer(307, headers=away)
        )
        assert f"{other.host} answered 401" in refusal(pull, spec.repository, elsewhere).message
    assert not any("Authorization" in headers or "token" in path for _, path, headers in other.seen)


def test_an_identity_token_follows_no_redirect(spec, log_in, elsewhere):
    with web_server(lambda exchange: exchange.answer(200, {"token": "t"})) as other:

        def fault(exchange):
            if exchange.route == "/token":
                return exchange.answer(307, headers={"Location": f"http://{other.host}/token"})
            return exchange.answer(
                401, headers={"WWW-Authenticate": f'Bearer realm="http://{spec.host}/token"'}
            )

        spec.fault = fault
        log_in(spec.host, identitytoken=IDENTITY_TOKEN)
        assert "gave no token" in refusal(pull, spec.repository, elsewhere).message
    assert other.seen == []


def test_a_tls_registry_cannot_have_the_password_sent_in_the_clear(
    keys, spec, log_in, tmp_path, elsewhere, monkeypatch
):
    token = {
        "realm": f"http://{spec.host}/token",
        "service": "r",
        "issuer": "i",
        "rootcertbundle": f"{keys}/crt",
    }
    monkeypatch.setenv("SSL_CERT_FILE", f"{keys}/crt")
    with running_registry(tmp_path, auth={"token": token}, http=tls(keys)) as host:
        log_in(host, PASSWORD)
        assert "without TLS" in refusal(pull, f"{host}/a", elsewhere).message
    assert spec.seen == []

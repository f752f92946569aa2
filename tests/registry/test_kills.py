"""Whenever a push, a pull or the registry dies, the next run gives the same digest."""

import itertools
import random
import signal
import subprocess
import threading

import pytest

from envbuild.evidence.attachments import read_evidence
from envbuild.evidence.results import record_results
from tests.support.cli import ENVBUILD, envbuild, envbuild_json
from tests.support.published import crane, probe_report
from tests.support.rig import running_registry
from tests.support.servers import free_port, wait_until
from tests.support.spec_registry import relay_to, web_server


def killed(gateway, forward, moment, *arguments, env=None):
    """Kills the command halfway through its request number `moment`. False if it ended first."""
    requests = itertools.count()

    def respond(exchange):
        if next(requests) != moment:
            return forward(exchange)
        forward(exchange, half=True)
        process.kill()
        return exchange.cut()

    gateway.respond = respond
    process = subprocess.Popen([*ENVBUILD, *arguments], stdout=subprocess.DEVNULL, env=env)
    code = process.wait()
    gateway.respond = forward
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.mark.parametrize("seed", range(2))
def test_killed_pushes_and_pulls(built, store, registry, repository, elsewhere, monkeypatch, seed):
    record_results(store, built.digest, "speech", probe_report())
    moments = random.Random(seed)
    with web_server(forward := relay_to(registry)) as gateway:
        through = repository.replace(registry, gateway.host)
        for latest in 12, 16:
            assert killed(gateway, forward, moments.randrange(latest), "push", "speech", "--to", through)
            assert crane("digest", f"{repository}:speech", check=False) == ""
        assert envbuild_json("push", "speech", "--to", through)[1]["images"][0]["digest"] == built.digest
        assert "PASS" in crane("validate", "--remote", f"{repository}:speech")

        monkeypatch.setenv("ENVBUILD_HOME", str(elsewhere.root.parent))
        for latest in 5, 11:
            assert killed(gateway, forward, moments.randrange(latest), "pull", "speech", "--from", through)
            assert elsewhere.names() == [] or elsewhere.named("speech").digest == built.digest
        code, pulled = envbuild_json("pull", "speech", "--from", through)
        assert (code, pulled["findings"]) == (0, [])
    assert elsewhere.named("speech").digest == built.digest
    assert read_evidence(elsewhere, built.digest) == read_evidence(store, built.digest)


def test_a_push_cut_in_a_layer_carries_on_against_the_real_registry(built, registry, repository):
    big_patches, forward = itertools.count(), relay_to(registry)

    def respond(exchange):
        if exchange.unread > 1 << 20 and next(big_patches) < 2:
            return forward(exchange, half=True) and exchange.cut()
        return forward(exchange)

    with web_server(respond) as gateway:
        envbuild("push", "speech", "--to", repository.replace(registry, gateway.host), check=True)
    assert "PASS" in crane("validate", "--remote", f"{repository}:speech")


def test_a_registry_that_dies_mid_push_and_comes_back(built, tmp_path):
    port, reached, gone = free_port(), threading.Event(), threading.Event()
    forward = relay_to(f"127.0.0.1:{port}")

    def respond(exchange):
        if exchange.unread > 1 << 20 and not reached.is_set():
            forward(exchange, half=True)
            reached.set()
            gone.wait()
        return forward(exchange)

    with web_server(respond) as gateway:
        command = "push", "speech", "--to", f"{gateway.host}/envs"
        with running_registry(tmp_path, port):
            process = subprocess.Popen([*ENVBUILD, *command], stderr=subprocess.PIPE, text=True)
            assert reached.wait(60)
        gone.set()
        complaint = process.communicate()[1]
        assert (process.returncode, "Cannot push" in complaint, "Traceback" in complaint) == (3, True, False)
        with running_registry(tmp_path, port) as host:
            assert crane("digest", f"{host}/envs:speech", check=False) == ""
            envbuild(*command, check=True)
            assert crane("digest", f"{host}/envs:speech") == built.digest


def test_an_interrupt_does_not_wait_for_a_stalled_registry(built, spec):
    envbuild("push", "speech", "--to", spec.repository, check=True)
    spec.seen.clear()
    spec.fault = lambda exchange: "/blobs/" in exchange.route and exchange.stall()
    process = subprocess.Popen([*ENVBUILD, "push", "speech", "--to", spec.repository])
    wait_until(lambda: any("/blobs/" in path for _, path, _ in spec.seen))
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM

"""`validate --on kubernetes`, on a real API server. No pod runs: tests play the controller and kubelet."""

import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from envbuild.cluster.kubernetes import Kubernetes
from envbuild.cluster.scheduler import Job, Node
from envbuild.evidence.results import read_results
from envbuild.oci.store import Store
from envbuild.runtime.base import Container
from tests.runtime.images import CPU_PASS
from tests.support.cli import ENVBUILD, causes_in, envbuild, envbuild_json
from tests.support.clusters import output
from tests.support.servers import wait_until

IMAGE = "registry.example/envs:tf1.15-cu10.0"
DIGEST = "sha256:" + "5" * 64
ON_KUBERNETES = "--on", "kubernetes"
LONG_NAME = "gpu-" + "x" * 58 + ".compute.internal"


def create(*objects):
    output(
        "kubectl", "create", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    )


def jobs():
    return json.loads(output("kubectl", "get", "jobs", "--all-namespaces", "-ojson"))["items"]


@pytest.fixture(scope="module")
def logs(kubernetes, tmp_path_factory):
    """Adds nodes whose kubelet serves this dictionary: a log for each pod's name."""
    folder, served = tmp_path_factory.mktemp("kubelet"), {}

    class Kubelet(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(served.get(self.path.split("/")[3], "").encode())

    output("openssl", "req", "-x509", "-nodes", "-subj=/CN=kubelet", "-keyout=key", "-out=crt", cwd=folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "crt", folder / "key")
    with HTTPServer(("127.0.0.1", 0), Kubelet) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def node(name, gpus=2, ready="True", **spec):
            status = {
                "capacity": {"nvidia.com/gpu": str(gpus)} if gpus else {},
                "conditions": [{"type": "Ready", "status": ready}],
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
            }
            metadata = {"name": name, "labels": {"pool": name[:3]}}
            return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}

        create(
            *map(node, ("a", "b", "c", LONG_NAME)),
            node("cordoned", unschedulable=True),
            node("down", ready="Unknown"),
            node("cpu", gpus=0),
        )
        yield served
        server.shutdown()


def node_of(job):
    terms = job["spec"]["template"]["spec"]["affinity"]["nodeAffinity"]
    [term] = terms["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    return term["matchFields"][0]["values"][0]


def play_pod(job, phase, state, **status):
    template, name = job["spec"]["template"], node_of(job)
    metadata, spec = template["metadata"] | {"name": name}, template["spec"] | {"nodeName": name}
    create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    container = {
        "name": "check",
        "image": IMAGE,
        "imageID": f"registry.example/envs@{DIGEST}",
        "state": state,
    }
    patch = {"status": {"phase": phase, "containerStatuses": [container], **status}}
    output("kubectl", "patch", "pod", name, "--subresource=status", "--type=merge", "-p", json.dumps(patch))


def test_jobs_are_accepted_and_a_node_that_never_starts_one_is_not_waited_for(logs):
    code, report = envbuild_json("validate", IMAGE, *ON_KUBERNETES, "--wait=0")
    expected = dict.fromkeys(("a", "b", "c", LONG_NAME), "queued") | dict.fromkeys(
        ("cordoned", "down"), "unavailable"
    )
    assert (code, {node["node"]: node["status"] for node in report["nodes"]}) == (3, expected)
    assert jobs() == []


def test_results_come_back_from_the_pods_logs(logs):
    logs["a"] = f"a warning\n{json.dumps(CPU_PASS | {'findings': []}, indent=2)}\nanother\n"
    logs["b"] = "ImportError: libcudnn.so.7: cannot open shared object file: No such file or directory\n"
    command = [*ENVBUILD, "validate", IMAGE, *ON_KUBERNETES, "--cpu", "--nodes=a,b,c"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        wait_until(lambda: len(jobs()) == 3)
        by_node = {node_of(job): job for job in jobs()}
        play_pod(by_node["a"], "Succeeded", {"terminated": {"exitCode": 0}})
        play_pod(by_node["b"], "Failed", {"terminated": {"exitCode": 1, "reason": "Error"}})
        play_pod(by_node["c"], "Pending", {"waiting": {"reason": "ImagePullBackOff"}})
        printed = running.stdout.read()
    rows = [" ".join(line.split()) for line in printed.splitlines()]
    assert rows[1:4] == [
        "a passed on the CPU - - -",
        "b failed - - cudnn-missing, check-failed",
        "c refused - - ImagePullBackOff",
    ]
    assert (running.returncode, "--exclude=b" in rows) == (1, True)
    assert [result.passed for result in read_results(Store(), DIGEST)] == [True]


def test_an_interrupt_deletes_the_jobs(logs):
    with subprocess.Popen([*ENVBUILD, "validate", IMAGE, *ON_KUBERNETES, "--selector=pool=gpu"]) as running:
        [job] = wait_until(jobs)
        running.terminate()
    # The API server would take a misspelt resource too.
    assert job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] == {"nvidia.com/gpu": "2"}
    assert (node_of(job), jobs()) == (LONG_NAME, [])


def test_a_dry_run_passes_strict_validation_in_a_restricted_namespace(logs):
    labels = {"pod-security.kubernetes.io/warn": "restricted"}
    create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "strict", "labels": labels}})
    options = "--dry-run", "--namespace=strict", "--runtime-class=nvidia"
    done = envbuild(
        "validate",
        "tf1.15-cu10.0",
        *ON_KUBERNETES,
        *options,
        env={"ENVBUILD_REGISTRY": "registry.example/envs"},
    )
    assert done.stdout.count(IMAGE) == 4
    output(
        "kubectl",
        "create",
        "-f-",
        "--dry-run=server",
        "--validate=strict",
        "--warnings-as-errors",
        input=done.stdout,
    )
    assert jobs() == []


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["tf1.15-cu10.0"], 2, "ENVBUILD_REGISTRY"),
        ([IMAGE, "--nodes=dawn"], 2, "Did you mean down"),
        ([IMAGE, "--nodes=cpu"], 2, "has a GPU"),
        ([IMAGE, "--namespace=absent"], 3, 'namespaces "absent" not found'),
    ],
)
def test_mistakes_are_named(logs, monkeypatch, arguments, code, words):
    monkeypatch.delenv("ENVBUILD_REGISTRY", raising=False)
    done = envbuild("validate", *arguments, *ON_KUBERNETES)
    assert done.returncode == code
    assert words in done.stdout + done.stderr


def test_with_no_kubeconfig(kubernetes, tmp_path, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    done = envbuild("validate", IMAGE, *ON_KUBERNETES, env={"KUBECONFIG": str(tmp_path / "absent")})
    assert (done.returncode, "KUBECONFIG" in done.stderr) == (3, True)


@pytest.mark.parametrize("credential", ["token", "certificate"])
def test_a_login_plugin_in_a_second_kubeconfig_works(kubernetes, logs, tmp_path, credential):
    settings = json.loads((kubernetes / "kubeconfig").read_text())
    status = settings.pop("users")[0]["user"]
    if credential == "certificate":
        files = {"clientCertificateData": "admin.crt", "clientKeyData": "admin.key"}
        status = {key: (kubernetes / name).read_text() for key, name in files.items()}
    version = "client.authentication.k8s.io/v1"
    (tmp_path / "answer").write_text(
        json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    )
    plugin = {
        "apiVersion": version,
        "command": "cat",
        "args": [f"{tmp_path}/answer"],
        "interactiveMode": "Never",
    }
    users = {"users": [{"name": "rig", "user": {"exec": plugin}}]}
    (tmp_path / "whole").write_text(json.dumps(settings | users))
    (tmp_path / "cluster").write_text(json.dumps(settings))
    (tmp_path / "user").write_text(json.dumps(users))
    for paths in (["whole"], ["cluster", "user"]):
        env = {"KUBECONFIG": os.pathsep.join(str(tmp_path / name) for name in paths)}
        _, report = envbuild_json("validate", IMAGE, *ON_KUBERNETES, "--wait=0", "--nodes=a", env=env)
        assert [node["status"] for node in report.get("nodes", ())] == ["queued"], report


@pytest.fixture
def add_node(logs):
    def add(name, capacity, allocatable, **spec):
        ready = [{"type": "Ready", "status": "True"}]
        status = {"capacity": capacity, "allocatable": allocatable, "conditions": ready}
        metadata = {"name": name, "labels": {"added": "yes"}}
        create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status})

    yield add
    output("kubectl", "delete", "nodes", "--selector=added")


def test_a_node_that_has_lost_gpus_fails_though_its_job_never_starts(add_node):
    gpu, mig = "nvidia.com/gpu", "nvidia.com/mig-1g.5gb"
    add_node("seven", {gpu: "8"}, {gpu: "7"})
    add_node("none", {gpu: "8"}, {gpu: "0"})
    add_node("sliced", {gpu: "0", mig: "7"}, {gpu: "0", mig: "7"})
    code, report = envbuild_json("validate", IMAGE, *ON_KUBERNETES, "--wait=0", "--selector=added")
    assert (code, report["exclude"], set(causes_in(report))) == (1, "none,seven", {"gpu-lost"})
    assert "seven: Only 7 of its 8 nvidia.com/gpu are allocatable." in [
        one["message"] for one in report["findings"]
    ]
    assert (
        f'{{"{mig}": "1"}}'
        in envbuild("validate", IMAGE, *ON_KUBERNETES, "--dry-run", "--nodes=sliced").stdout
    )


@pytest.mark.parametrize(
    ("tolerate", "status"),
    [
        ([], "refused"),
        (["team=vision"], "refused"),
        (["team=speech:NoSchedule"], "queued"),
        (["all"], "queued"),
    ],
)
def test_a_taint_is_named_or_tolerated(add_node, tolerate, status):
    gpus = {"nvidia.com/gpu": "1"}
    add_node("tainted", gpus, gpus, taints=[{"key": "team", "value": "speech", "effect": "NoSchedule"}])
    cluster = Kubernetes("tainted", None, None, None, tolerate)
    cluster.submit(*cluster.nodes(), Job(Container(IMAGE, entry_point="check"), 60))
    [job] = jobs()
    pod = job["spec"]["template"]
    create(pod | {"apiVersion": "v1", "kind": "Pod", "metadata": pod["metadata"] | {"generateName": "pod-"}})
    state = cluster.states()["tainted"]
    cluster.cancel()
    assert (state.phase, "--tolerate team=speech:NoSchedule" in state.detail) == (status, status == "refused")


def test_tolerations_reach_the_job(logs):
    arguments = "validate", IMAGE, *ON_KUBERNETES, "--dry-run", "--nodes=a"
    done = envbuild(*arguments, "--tolerate=sku=gpu:NoSchedule", "--tolerate=spot")
    assert done.returncode == 0, done.stderr
    assert yaml.safe_load(done.stdout)["spec"]["template"]["spec"]["tolerations"][1:] == [
        {"key": "sku", "operator": "Equal", "value": "gpu", "effect": "NoSchedule"},
        {"key": "spot", "operator": "Exists"},
    ]
    assert envbuild(*arguments, "--tolerate=sku:Never").returncode == 2


def test_an_evicted_pod_does_not_fail_its_node(logs):
    command = [*ENVBUILD, "validate", IMAGE, *ON_KUBERNETES, f"--nodes={LONG_NAME}", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        [job] = wait_until(jobs)
        play_pod(job, "Failed", {"terminated": {"exitCode": 137}}, reason="Evicted")
        report = json.load(running.stdout)
    assert (report["exclude"], report["nodes"][0]["status"]) == ("", "refused")


@given(st.text(st.sampled_from("a:#\"'\n{}[]\\é &*!"), min_size=1))
def test_text_stays_text_in_a_job_file(text):
    job = Job(Container(text, (text,), "check", variables={text: text}), 60)
    parsed = yaml.safe_load(Kubernetes(None, None, text, text).job_file(Node(text), job))
    container = parsed["spec"]["template"]["spec"]["containers"][0]
    assert {node_of(parsed), parsed["metadata"]["namespace"], container["image"], *container["args"]} == {
        text
    }

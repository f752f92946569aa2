"""`envbuild validate` on one host, with real runtimes and small images."""

import json
import os
import subprocess

import msgspec
import pytest

from envbuild.base.blobs import digest_of
from envbuild.evidence.results import read_results
from envbuild.matrix import catalogue, hosts
from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci.layout import read_layout
from envbuild.oci.store import Store
from envbuild.runtime import docker as engine
from envbuild.runtime.apptainer import write_sif
from tests.runtime.images import CPU_PASS, check_that_prints, layout_of, python_layer
from tests.support.cli import causes_in, envbuild, envbuild_json
from tests.support.rig import docker


def statuses(report):
    return {check["name"]: check["status"] for check in report["checks"]}


def with_own_checks(*commands):
    environment = msgspec.structs.replace(catalogue.environment("tf1.15-cu10.0"), checks=commands)
    return {IN_IMAGE.environment: msgspec.json.encode(environment)}


def test_a_cpu_pass_is_reported_and_recorded(tiny, runtime):
    code, report = envbuild_json(
        "validate", tiny, "--cpu", "--runtime", runtime, "--soak", "--soak-seconds=5"
    )
    assert (code, report["device"]) == (0, "cpu")
    assert report["environment"] == "--json --cpu --soak --soak-seconds=5"
    [result] = read_results(Store(), read_layout(tiny).digest)
    assert (result.passed, result.device, result.environment) == (True, "cpu", "tiny")
    assert report["runtime"] == result.runtime == runtime


def test_a_result_names_the_lock_that_the_image_holds(tmp_path, sandbox_engine):
    image = layout_of(tmp_path, check_that_prints(CPU_PASS) | {IN_IMAGE.lock: b"{}\n"})
    _, report = envbuild_json("validate", image, "--cpu", "--runtime=sandbox")
    [result] = read_results(Store(), report["digest"])
    assert report["lock"] == result.lock == digest_of(b"{}\n")


@pytest.fixture(scope="session")
def foreign(tmp_path_factory):
    """Python and no framework, an entry point that must not run, and a user who is not root."""
    folder = tmp_path_factory.mktemp("foreign")
    return layout_of(folder, name=None, more_layers=[python_layer()], Entrypoint=["false"], User="4321")


def test_with_no_gpu_the_real_probe_or_the_runtime_says_so(foreign, runtime):
    if hosts.detect_host().gpus:
        pytest.skip("This host has a GPU.")
    code, report = envbuild_json("validate", foreign, "--runtime", runtime)
    assert (code, report["device"]) == (1, None)
    assert "gpu-not-exposed" in causes_in(report)
    assert statuses(report) == {"conv": "not-run", "lstm": "not-run"}


def test_an_image_from_elsewhere_is_given_the_probe_and_is_not_exported(foreign, docker_engine):
    engine.load(read_layout(foreign), "someone/else:1")
    code, report = envbuild_json("validate", "someone/else:1", "--cpu")
    assert (code, causes_in(report)) == (1, ["python-package-conflict"])
    assert not list(Store().root.glob("blobs/sha256/*"))
    assert not docker("ps", "--all", "--quiet").stdout


def test_own_checks_run_after_ours_with_no_network(tmp_path, docker_engine):
    offline = 'test "$(ls /sys/class/net | grep -c eth)" = 0 && test "$PWD" = /workspace'
    failing = "echo \"ModuleNotFoundError: No module named 'sox'\"; exit 4"
    image = layout_of(tmp_path, check_that_prints(CPU_PASS) | with_own_checks(offline, failing))
    code, report = envbuild_json("validate", image, "--cpu")
    assert statuses(report) == {"conv": "pass", "lstm": "pass", offline: "pass", failing: "fail"}
    assert (code, causes_in(report)) == (1, ["python-package-conflict", "check-failed"])
    assert [result.passed for result in read_results(Store(), report["digest"])] == [False]


def test_own_checks_do_not_run_once_ours_failed(tmp_path, docker_engine):
    wrong = {"cause": "wrong-numbers", "severity": "error", "message": "Off by 1%.", "fix": "-"}
    failed = {
        "ok": False,
        "findings": [wrong],
        "device": "cpu",
        "checks": [{"name": "conv", "status": "fail"}],
    }
    image = layout_of(tmp_path, check_that_prints(failed) | with_own_checks("true"))
    code, report = envbuild_json("validate", image, "--cpu")
    assert (code, statuses(report)) == (1, {"conv": "fail", "true": "not-run"})


@pytest.mark.parametrize("command", [["validate"], ["run"]])
def test_an_environment_with_an_unknown_key_is_refused_and_not_half_read(tmp_path, docker_engine, command):
    newer = json.loads(with_own_checks("false")[IN_IMAGE.environment]) | {"gpus_needed": 2}
    image = layout_of(
        tmp_path, check_that_prints(CPU_PASS) | {IN_IMAGE.environment: json.dumps(newer).encode()}
    )
    done = envbuild(*command, image, "--cpu", input="")
    assert done.returncode == 3
    assert "gpus_needed" in done.stderr
    assert "Upgrade envbuild" in done.stderr


def test_a_probe_that_dies_is_diagnosed_from_its_output(tmp_path, docker_engine):
    line = "ImportError: libcudnn.so.7: cannot open shared object file: No such file or directory"
    image = layout_of(tmp_path, {IN_IMAGE.check: f"#!/bin/sh\necho '{line}' >&2".encode()})
    code, report = envbuild_json("validate", image, "--cpu")
    assert (code, causes_in(report)) == (1, ["cudnn-missing", "check-failed"])
    assert report["findings"][1]["evidence"] == [line]


def test_hidden_gpus_are_named_before_anything_is_built():
    code, report = envbuild_json("validate", "tf1.15-cu10.0", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (code, causes_in(report), report["device"]) == (1, ["gpu-not-exposed"], None)
    assert "CUDA_VISIBLE_DEVICES" in report["findings"][0]["message"]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["tf1.15-cu10.0"], 3, "Docker does not answer"),
        (["tf1.15-cu10.0", "--runtime=podman"], 3, "no podman on PATH"),
        (["tf1.15-cu10.O"], 2, "tf1.15-cu10.0"),
        (["./absent"], 2, "no folder"),
        (["image.sif", "--runtime=docker"], 2, "Only Apptainer"),
        (["tf1.15-cu10.0", "--partition=gpu"], 2, "only with --on slurm"),
        (["tf1.15-cu10.0", "--gpus=first"], 2, "no GPU 'first'"),
    ],
)
def test_bad_input_and_missing_engines(tmp_path, arguments, code, words):
    bare = {"DOCKER_HOST": f"unix://{tmp_path}/sock", "PATH": str(tmp_path)}
    done = envbuild("validate", *arguments, env=bare)
    assert (done.returncode, done.stdout) == (code, "")
    assert words in done.stderr


def test_a_sif_file_stands_alone_and_keeps_out_the_hosts_python_path(tiny, apptainer_engine, tmp_path):
    write_sif(read_layout(tiny), sif := tmp_path / "shared storage/tiny.sif")
    assert os.listdir(sif.parent) == ["tiny.sif"]
    plain = ["apptainer", "run", "--no-eval", sif, "sh", "-c", 'echo "[$PYTHONPATH] ${PYTHONHOME-unset}"']
    # Python 3.6 aborts if PYTHONHOME is empty.
    for outside in ({"PYTHONPATH": "/host"}, {"PYTHONHOME": "/host"}):
        assert subprocess.check_output(plain, env=os.environ | outside) == b"[] unset\n"

    done = envbuild("validate", sif, "--cpu", "--json")
    assert (done.returncode, json.loads(done.stdout)["device"]) == (0, "cpu")

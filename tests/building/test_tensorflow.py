"""The real TensorFlow 1.15 image, by both engines."""

import json
import shutil

import pytest

from envbuild.base.network import ca_bundle
from tests.building.test_build import digest
from tests.support.cli import causes_in, envbuild_json
from tests.support.published import crane
from tests.support.rig import docker

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3000)]

NAME = "tf1.15-cu10.0"
IMAGE = f"envbuild:{NAME}"


@pytest.fixture(scope="module", params=["embedded", "docker"])
def image(request, docker_engine):
    digest(NAME, "--engine", request.param)
    yield IMAGE
    docker("system", "prune", "--all", "--force")


def check(image, *arguments, flags=()):
    done = docker(
        "run", "--rm", "--network=none", *flags, image, "envbuild-check", "--json", *arguments, check=False
    )
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("user", ["0", "4321:4321"])
def test_it_passes_on_the_cpu(image, user):
    code, report = check(image, "--cpu", flags=["--user", user])
    assert (code, report["device"]) == (0, "cpu")
    assert {"conv", "lstm"} <= {one["name"] for one in report["checks"] if one["status"] == "pass"}


def test_it_is_the_gpu_build_with_cudnn_7605(image):
    script = "import ctypes, tensorflow as tf; "
    script += "print(tf.test.is_built_with_cuda(), ctypes.CDLL('libcudnn.so.7').cudnnGetVersion())"
    assert docker("run", "--rm", "--network=none", image, "python", "-c", script).stdout == "True 7605\n"
    docker("run", "--rm", "--network=none", image, "pip", "check")


def test_the_cpu_build_over_it_is_found_by_the_probe(image):
    install = "PIP_CONSTRAINT=/dev/null pip install -q --no-deps tensorflow==1.15.4"
    bundle = ca_bundle()
    trust = [f"-v={bundle}:/ca.pem:ro", "-e=PIP_CERT=/ca.pem"] if bundle else []
    script = f"{install} && envbuild-check --cpu --json"
    done = docker("run", "--rm", "--network=host", *trust, image, "sh", "-c", script, check=False)
    assert (done.returncode, causes_in(json.loads(done.stdout))[0]) == (1, "cpu-only-build")


def test_with_no_gpu_it_fails(image):
    bare = docker("run", "--rm", "--network=none", image, check=False)
    assert (bare.returncode, "gpu-not-exposed" in bare.stdout) == (1, True)
    code, report = envbuild_json("validate", image)
    assert (code, causes_in(report)) == (1, ["gpu-not-exposed"])


def test_two_empty_stores_give_one_digest_that_crane_accepts(tmp_path, registry):
    first = digest(NAME, "--push", f"{registry}/tf", env={"ENVBUILD_HOME": str(tmp_path / "first")})
    shutil.rmtree(tmp_path / "first")
    assert digest(NAME, env={"ENVBUILD_HOME": str(tmp_path / "the second")}) == first
    shutil.rmtree(tmp_path / "the second")
    assert "PASS" in crane("validate", "--remote", f"{registry}/tf:{NAME}")

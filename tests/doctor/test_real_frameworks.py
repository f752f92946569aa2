"""Breaks real installations, then asks `doctor`, and `diagnose` with what the framework prints."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from uv import find_uv_bin

from envbuild.manifest.project import load_project
from envbuild.model.image_paths import IN_IMAGE
from envbuild.workflows.build import build_image
from tests.doctor.failing_driver import failing_driver
from tests.support.cli import causes_in, envbuild_json

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]

TRAIN_ON_GPU = """
import tensorflow as tf
with tf.device("/gpu:0"):
    out = tf.nn.conv2d(tf.random.normal([1, 8, 8, 1]), tf.ones([3, 3, 1, 1]), 1, "SAME")
tf.Session().run(out)
"""
ASK_CUDNN = "import torch; print(torch.backends.cudnn.version())"
NO_GPU_HERE = {"gpu-not-exposed", "driver-not-loaded"}


@dataclass
class Installation:
    prefix: Path
    driver: Path | None = None

    @property
    def variables(self):
        folders = filter(None, (self.driver, self.prefix / "lib"))
        return {"LD_LIBRARY_PATH": ":".join(map(str, folders))}

    def files(self, pattern):
        found = list(self.prefix.rglob(pattern))
        assert found
        return found

    def install(self, requirement):
        """Over what is there, as pip does, and without writing through the links to the pristine copy."""
        staged = self.prefix.parent / "staged"
        install = [find_uv_bin(), "pip", "install", "-q", "--no-cache", "--no-deps", requirement]
        subprocess.run([*install, "--python", self.prefix / "bin/python", "--target", staged], check=True)
        (site,) = self.prefix.glob("lib/python3.?/site-packages")
        for old in site.glob(f"{requirement.partition('==')[0]}-*.dist-info"):
            shutil.rmtree(old)
        subprocess.run(["cp", "-alf", f"{staged}/.", site], check=True)

    def doctor(self):
        code, report = envbuild_json("doctor", "--python", self.prefix, env=self.variables)
        print(*report["findings"], sep="\n")
        assert code == 1
        return report

    def first_cause_in_log(self, program):
        command = [self.prefix / "bin/python", "-B", "-c", program]
        log = subprocess.run(command, env=os.environ | self.variables, capture_output=True, text=True).stderr
        print(log)
        return causes_in(envbuild_json("diagnose", "-", input=log)[1])[0]


def unpacked(name, folder):
    image = build_image(load_project(name)).image
    for layer in image.manifest.layers:
        subprocess.run(["tar", "-xzf", image.blob(layer.digest), "-C", folder], check=True)
    yield folder / IN_IMAGE.prefix.lstrip("/")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def pristine_tensorflow(tmp_path_factory):
    yield from unpacked("tf1.15-cu10.0", tmp_path_factory.mktemp("tensorflow"))


@pytest.fixture(scope="module")
def pristine_torch(tmp_path_factory):
    yield from unpacked("torch1.13-cu11.7", tmp_path_factory.mktemp("torch"))


def linked_copy(pristine, folder):
    folder.mkdir()
    subprocess.run(["cp", "-al", pristine, folder / "env"], check=True)
    yield Installation(folder / "env")
    shutil.rmtree(folder)


@pytest.fixture
def tensorflow(pristine_tensorflow, tmp_path):
    yield from linked_copy(pristine_tensorflow, tmp_path / "tensorflow")


@pytest.fixture
def torch(pristine_torch, tmp_path):
    yield from linked_copy(pristine_torch, tmp_path / "torch")


def own_causes(report):
    return [cause for cause in causes_in(report) if cause not in NO_GPU_HERE]


def test_with_no_driver_only_the_host_is_blamed_and_nothing_is_written(tensorflow):
    before = set(tensorflow.prefix.rglob("*"))
    report = tensorflow.doctor()
    assert set(causes_in(report)) == NO_GPU_HERE
    assert report["framework"]["version"] == "1.15.5"
    assert set(tensorflow.prefix.rglob("*")) == before
    assert tensorflow.first_cause_in_log(TRAIN_ON_GPU) == "driver-not-loaded"


def test_both_tensorflow_packages(tensorflow):
    tensorflow.install("tensorflow==1.15.5")
    assert own_causes(tensorflow.doctor())[0] == "cpu-only-build"
    assert tensorflow.first_cause_in_log(TRAIN_ON_GPU) == "cpu-only-build"


def test_protobuf_too_new(tensorflow):
    shutil.rmtree(tensorflow.files("site-packages/google/protobuf")[0])
    tensorflow.install("protobuf==4.21.12")
    assert set(own_causes(tensorflow.doctor())) == {"python-package-conflict"}
    assert tensorflow.first_cause_in_log(TRAIN_ON_GPU) == "python-package-conflict"


def test_cudnn_removed(tensorflow, torch):
    for installation in (tensorflow, torch):
        for file in installation.files("libcudnn*.so*"):
            file.unlink()
        assert own_causes(installation.doctor())[0] == "cudnn-missing"
    # TensorFlow does not look for cuDNN until it has a GPU, so only PyTorch has a log to show.
    assert torch.first_cause_in_log(ASK_CUDNN) == "cudnn-missing"


def test_cudnn_of_another_major_version_under_the_wanted_name(
    tensorflow, torch, pristine_tensorflow, pristine_torch
):
    seven, eight = pristine_tensorflow / "lib/libcudnn.so.7", next(pristine_torch.rglob("libcudnn.so.8"))
    for part in eight.parent.glob("libcudnn_*.so.8"):
        (tensorflow.prefix / "lib" / part.name).symlink_to(part)
    for installation, name, other in ((tensorflow, seven.name, eight), (torch, eight.name, seven)):
        for file in installation.files(name):
            file.unlink()
            file.symlink_to(other)
        assert own_causes(installation.doctor())[0] == "cudnn-version-mismatch"
    assert torch.first_cause_in_log(ASK_CUDNN) == "cudnn-version-mismatch"


def test_driver_too_old(tensorflow, tmp_path):
    tensorflow.driver = failing_driver(tmp_path / "driver", [35], cuda=9000)
    assert set(own_causes(tensorflow.doctor())) == {"driver-too-old"}
    assert tensorflow.first_cause_in_log(TRAIN_ON_GPU) == "driver-too-old"


def test_driver_that_fails_now_in_one_way_and_then_in_another(tensorflow, tmp_path):
    tensorflow.driver = failing_driver(tmp_path / "driver", [3, 999])
    assert tensorflow.first_cause_in_log(TRAIN_ON_GPU) == "gpu-unstable"
    assert own_causes(tensorflow.doctor())[0] == "gpu-unstable"

"""Packages that are installed during `run` last, are named, and never replace the GPU build."""

import shlex
import subprocess
import sys
import zipfile

import msgspec
import pytest

from envbuild.matrix import catalogue
from envbuild.model import image_paths
from envbuild.model.image_paths import IN_IMAGE
from tests.runtime.images import layout_of, python_layer
from tests.support.cli import envbuild

PYTHON = "{}.{}".format(*sys.version_info)
SITE, USER_SITE = IN_IMAGE.site_packages(PYTHON), f"{image_paths.USER_BASE}/lib/python{PYTHON}/site-packages"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    environment = msgspec.structs.replace(catalogue.environment("tf1.15-cu10.0"), python=PYTHON)
    files = {
        IN_IMAGE.environment: msgspec.json.encode(environment),
        f"{SITE}/numpy-1.18.5.dist-info/RECORD": b"",
        f"{SITE}/six-1.15.0.dist-info/RECORD": b"",
        f"{sys.base_prefix}/lib/python{PYTHON}/site-packages/image.pth": SITE.encode(),
        f"{SITE}/tensorflow/__init__.py": b"print('GPU build')",
    }
    variables = ["PATH=/bin", f"PYTHONUSERBASE={image_paths.USER_BASE}"]
    return layout_of(tmp_path_factory.mktemp("python"), files, more_layers=[python_layer()], Env=variables)


@pytest.fixture(params=["sandbox", "docker"])
def shell(request, image):
    request.getfixturevalue(f"{request.param}_engine")
    return lambda script: envbuild(
        "run", image, "--cpu", f"--runtime={request.param}", "--", "sh", "-ec", script, input=""
    )


def test_another_build_of_the_framework_is_set_aside_at_once(shell):
    done = shell(f"""
        mkdir -p {USER_SITE}; cd {USER_SITE}; mkdir tensorflow intel_tensorflow-1.15.2.dist-info
        echo 'print("CPU build")' > tensorflow/__init__.py
        echo tensorflow/__init__.py,, > intel_tensorflow-1.15.2.dist-info/RECORD
        cd /; python3 -c 'import tensorflow'; ls {USER_SITE} | grep -c tensorflow || true
    """)
    assert done.stdout == "GPU build\n0\n"
    assert "would have replaced the image's GPU build" in done.stderr


def test_each_run_names_what_differs_from_the_lock_and_the_way_back_works(shell):
    names = "numpy-1.21.6", "six-1.15.0", "humanize-4.6.0"
    first = shell("mkdir -p " + " ".join(f"{USER_SITE}/{name}.dist-info" for name in names))
    second = shell("true")
    for done in (first, second):
        assert "differ from the lock: numpy 1.21.6 (locked: 1.18.5), humanize 4.6.0.\n" in done.stderr
    subprocess.run(shlex.split(second.stderr.partition("go back to the lock: ")[2]), check=True)
    assert shell("true").stderr == ""


@pytest.mark.heavy
@pytest.mark.timeout(3600)
def test_real_pip_as_root(docker_engine, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def shell(script):
        return envbuild("run", "tf1.15-cu10.0", "--cpu", "--", "sh", "-ec", script, cwd=tmp_path, input="")

    wheels = {"humanize-4.6.0": "humanize", "cpu_build-1.0": "tensorflow"}
    for name, module in wheels.items():
        write_wheel(tmp_path / f"{name}-py3-none-any.whl", name, module)
    first = shell("pip install --no-index *.whl; pip install --no-index --target own humanize*.whl")
    assert first.returncode == 0, first.stderr
    assert "outside its mounts" not in first.stderr
    second = shell("python -c 'import humanize, tensorflow as tf; print(tf.test.is_built_with_cuda())'")
    assert second.stdout == "True\n"
    assert "differ from the lock: humanize 4.6.0.\n" in second.stderr


def write_wheel(path, name, module):
    info, (project, version) = f"{name}.dist-info", name.split("-")
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{module}/__init__.py", "")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "".join(f"{file},,\n" for file in wheel.namelist()))

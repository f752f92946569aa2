import json
import subprocess
import uuid
from base64 import b64encode

import pytest

from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci.store import Store
from tests.support.published import noise, stored_image
from tests.support.rig import tool
from tests.support.spec_registry import SpecRegistry, web_server


@pytest.fixture(autouse=True)
def docker_config(tmp_path, monkeypatch):
    """No test sees the user's logins, default registry or engine."""
    (folder := tmp_path / "docker").mkdir()
    monkeypatch.setenv("DOCKER_CONFIG", str(folder))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    for name in ("ENVBUILD_REGISTRY", "REGISTRY_AUTH_FILE", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def log_in(docker_config):
    def write(host, password=None, **entry):
        if password:
            entry["auth"] = b64encode(f"ada:{password}".encode()).decode()
        (docker_config / "config.json").write_text(json.dumps({"auths": {host: entry}}))

    return write


@pytest.fixture
def store():
    return Store()


@pytest.fixture
def elsewhere(tmp_path):
    """The store of another machine."""
    return Store(tmp_path / "elsewhere/store")


@pytest.fixture
def image(store):
    return stored_image(store, {"big": noise(3 << 20)}, {"small": b"small"})


@pytest.fixture
def repository(registry):
    return f"{registry}/tests/{uuid.uuid4().hex}"


@pytest.fixture
def spec():
    with web_server(registry := SpecRegistry()) as server:
        registry.host, registry.seen, registry.repository = (
            server.host,
            server.seen,
            f"{server.host}/team/envs",
        )
        yield registry


@pytest.fixture(scope="session")
def sound_files(tmp_path_factory):
    """The least that passes an audit: a program named like Kaldi's, linked to a library named like CUDA's."""
    folder = tmp_path_factory.mktemp("sound")
    compile_nothing = [
        tool("gcc"),
        "-shared",
        "-nostdlib",
        "-Wl,--no-as-needed",
        "-xc",
        "/dev/null",
        "-xnone",
    ]
    subprocess.run([*compile_nothing, "-o", "libcudart.so.12"], cwd=folder, check=True)
    subprocess.run([*compile_nothing, "libcudart.so.12", "-o", "nnet3-train"], cwd=folder, check=True)
    package = {"name": "kaldi", "version": "5.5", "source": "conda-forge", "size": 1, "sha256": "ab" * 32}
    package |= {"file": "linux-64/kaldi-5.5-cuda_0.conda", "license": "Apache-2.0"}
    return {
        "/usr/bin/nnet3-train": (folder / "nnet3-train").read_bytes(),
        "/usr/lib/libcudart.so.12": (folder / "libcudart.so.12").read_bytes(),
        IN_IMAGE.lock: json.dumps({"format": 1, "inputs": "", "conda": [package]}).encode(),
    }


@pytest.fixture
def built(store, sound_files):
    """An image that `push speech` takes."""
    store.tag("speech", image := stored_image(store, {"big": noise(3 << 20)}, sound_files))
    return image

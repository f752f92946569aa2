"""What users stored with commit 7f95ae2 opens whole. That commit wrote the samples; never edit them.

`speech` is a project with its lock. `result.json` is a CPU run of tf1.15-cu10.0. `home.tar.gz` holds the
store with an image from the made-up mirror and a made-up failure of it, and the home folder of `speech`.
"""

import hashlib
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from envbuild.evidence.results import read_results
from envbuild.oci.store import Store
from tests.runtime.images import layout_of
from tests.support.cli import causes_in, envbuild, envbuild_json
from tests.support.published import crane

SAMPLES = Path(__file__).parent / "7f95ae2"
IMAGE = "sha256:d6a8ef9048490387c6b22678f2cd08e2c3597906263674386f31595d9004e310"


@pytest.fixture(params=["default folders", "ENVBUILD_HOME"])
def old_home(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    home = tmp_path / "cache/envbuild"
    if request.param == "ENVBUILD_HOME":
        monkeypatch.setenv("ENVBUILD_HOME", str(home))
    else:
        monkeypatch.delenv("ENVBUILD_HOME")
    with tarfile.open(SAMPLES / "home.tar.gz") as archive:
        archive.extractall(home, filter="tar")
    return home


@pytest.fixture
def speech(tmp_path):
    return shutil.copytree(SAMPLES / "speech", tmp_path / "speech")


def clear_cache(old_home):
    """As a cache cleaner would, or where ENVBUILD_HOME holds everything, as `prune` does."""
    assert envbuild("prune", "--all").returncode == 0
    if (old_home.parents[1] / "data").exists():
        shutil.rmtree(old_home)


def test_the_manifest_means_what_it_meant(speech):
    code, shown = envbuild_json("show", speech)
    environment = shown["environment"]
    assert code == 0
    assert [environment[key] for key in ("name", "python", "cuda", "cudnn", "as_of", "debian")] == [
        *("speech", "3.7", "10.0", "7.6.5", "2021-06-01"),
        ["libsndfile1"],
    ]
    assert {"tensorflow-gpu==1.15.5", "tqdm<4.61,>=4.50", "soundfile"} <= set(environment["packages"])
    assert (
        environment["variables"].items() >= {"PYTHONPATH": "/workspace/src", "OMP_NUM_THREADS": "4"}.items()
    )


def test_the_lock_still_holds(speech):
    done = envbuild("lock", speech)
    assert (done.returncode, done.stderr) == (0, "")
    assert "151 packages" in done.stdout
    assert (speech / "envbuild.lock").read_bytes() == (SAMPLES / "speech/envbuild.lock").read_bytes()


def test_the_stored_image_is_audited_and_published_with_its_result(old_home, registry, tmp_path):
    code, report = envbuild_json("audit", "made-up")
    assert (code, causes_in(report)) == (0, [])
    repository = f"{registry}/released-{hashlib.sha256(bytes(tmp_path)).hexdigest()[:8]}"
    assert envbuild("push", "made-up", "--to", repository).returncode == 0
    assert crane("digest", f"{repository}:made-up") == IMAGE
    elsewhere = {"ENVBUILD_HOME": str(tmp_path / "elsewhere")}
    pull = "pull", "made-up", "--from", repository, "--no-load", "--evidence", tmp_path / "evidence"
    assert envbuild(*pull, env=elsewhere).returncode == 0
    (result,) = json.loads((tmp_path / "evidence/results.json").read_text())
    assert (result["image"], result["causes"]) == (IMAGE, ["wrong-numbers"])


def test_results_outlive_the_cache(old_home):
    document = (SAMPLES / "result.json").read_bytes()
    written = json.loads(document)
    folder = old_home / "store/results" / written["image"].removeprefix("sha256:")
    folder.mkdir()
    (folder / f"{hashlib.sha256(document).hexdigest()}.json").write_bytes(document)
    assert len(read_results(Store(), IMAGE)) == 1
    clear_cache(old_home)
    (result,) = read_results(Store(), written["image"])
    assert (result.passed, result.device, result.max_error) == (
        True,
        "cpu",
        written["checks"][1]["max_error"],
    )
    assert [check.name for check in result.checks] == ["conv", "lstm", "lstm-lengths"]


def test_the_home_folder_outlives_the_cache(old_home, speech, docker_engine, tmp_path):
    image = layout_of(tmp_path / "image", name="speech")
    command = "run", image, "--cpu", "--network=none", "--", "sh", "-c", "cat ~/latest; stat -Lc %a ~/latest"
    assert envbuild(*command, cwd=speech).stdout == "weights\n600\n"
    clear_cache(old_home)
    assert envbuild(*command, cwd=speech).stdout == "weights\n600\n"

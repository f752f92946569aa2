"""Build the real TensorFlow 1.15 image, load it and check it, on an old Docker and on a current one."""

import pytest

from envbuild.fetch.downloads import cache_folder
from tests.support.cli import envbuild_json
from tests.support.rig import docker
from tests.support.servers import short_folder

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600)]

NAME = "tf1.15-cu10.0"


@pytest.fixture(scope="module")
def digests():
    return set()


@pytest.fixture
def empty_store(monkeypatch):
    """A home that shares only the downloaded files."""
    with short_folder() as home:
        (home / "downloads").mkdir()
        (cache := cache_folder() / "blobs").mkdir(parents=True, exist_ok=True)
        (home / "downloads/blobs").symlink_to(cache)
        monkeypatch.setenv("ENVBUILD_HOME", str(home))
        yield


def test_the_image_builds_loads_and_passes_on_the_cpu(each_docker, empty_store, digests):
    code, built = envbuild_json("build", NAME)
    assert code == 0, built
    digests.add(built["images"][0]["digest"])
    assert len(digests) == 1
    # Rootless engines with no subordinate ids can load only files that are root's.
    others = "/", "-xdev", "(", "!", "-uid", "0", "-o", "!", "-gid", "0", ")"
    assert (
        docker("run", "--rm", "--network=none", "--entrypoint=find", f"envbuild:{NAME}", *others).stdout == ""
    )

    code, report = envbuild_json("validate", NAME, "--cpu", "--runtime=docker")
    assert (code, report["device"], report["digest"]) == (0, "cpu", built["images"][0]["digest"]), report
    assert {check["name"] for check in report["checks"] if check["status"] == "pass"} >= {"conv", "lstm"}

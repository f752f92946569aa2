"""Build the real TensorFlow 1.15 image, load it and check it, on an old Docker and on a current one."""

import pytest

from tests.support.cli import envbuild_json
from tests.support.rig import docker

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600)]

NAME = "tf1.15-cu10.0"


def test_the_image_builds_loads_and_passes_on_the_cpu(each_docker):
    code, built = envbuild_json("build", NAME)
    assert code == 0, built
    # Rootless engines with no subordinate ids can load only files that are root's.
    others = "/", "-xdev", "(", "!", "-uid", "0", "-o", "!", "-gid", "0", ")"
    assert (
        docker("run", "--rm", "--network=none", "--entrypoint=find", f"envbuild:{NAME}", *others).stdout == ""
    )

    code, report = envbuild_json("validate", NAME, "--cpu", "--runtime=docker")
    assert (code, report["device"], report["digest"]) == (0, "cpu", built["images"][0]["digest"]), report
    assert {check["name"] for check in report["checks"] if check["status"] == "pass"} >= {"conv", "lstm"}

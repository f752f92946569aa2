"""Build steps and exports, on each runtime that has them."""

import re
from pathlib import Path

import pytest

from envbuild.base.errors import BadInput
from envbuild.image.layer import small_layer
from envbuild.image.steps import Step
from envbuild.manifest.project import load_project
from envbuild.oci.store import Store
from envbuild.packages.entries import file
from envbuild.runtime import podman
from envbuild.runtime.choose import RuntimeName, choose_runtime
from envbuild.workflows import engines
from envbuild.workflows.load import ensure_image
from tests.runtime.images import image_from, shell_layer, tar_of, with_libraries


@pytest.fixture(params=["sandbox", "docker", "podman"])
def run_step(request, monkeypatch):
    request.getfixturevalue(f"{request.param}_engine")
    monkeypatch.setattr(engines, "choose_builder", lambda: choose_runtime(RuntimeName(request.param)))
    files = with_libraries("/usr/bin/tar", "/usr/bin/xargs", "/usr/bin/rm")
    files |= {"/lib/a.py": b"old", "/lib/__pycache__/a.cpython-37.pyc": b"old", "/lib/gone": b""}
    image = image_from(store := Store(), [shell_layer(), tar_of(files)], Env=["PATH=/usr/bin:/bin"])

    def run(command, source=None):
        entries = engines._run_step(
            Step("a step", command), image, source, store, load_project("tf1.15-cu10.0")
        )
        return {entry.path: entry.read() for entry in entries if entry.size or ".wh." in entry.path}

    return run


def test_a_step_gives_what_it_wrote_and_deleted(run_step):
    source = small_layer(Store(), [file("/tmp/source/text", "new\n")], fresh=False)
    script = 'read -r text </tmp/source/text; echo "$text" >/lib/a.py; rm /lib/gone; echo x >/tmp/scratch'
    assert run_step(script, source) == {
        "/lib/a.py": b"new\n",
        "/lib/.wh.gone": b"",
        "/lib/__pycache__/.wh.a.cpython-37.pyc": b"",
    }


def test_a_failed_step_keeps_its_whole_log(run_step):
    with pytest.raises(BadInput, match="exit code 3") as raised:
        run_step('i=0; while [ $i != 500 ]; do i=$((i+1)); echo "line $i."; done; exit 3')
    log = Path(re.search(r"The whole log is in (.*)", raised.value.message)[1]).read_text()
    assert "line 250." not in raised.value.message
    assert log.splitlines() == [f"line {number}." for number in range(1, 501)]


def test_an_image_that_only_podman_has_is_read_from_it(podman_engine, tmp_path, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    image = image_from(Store(), [shell_layer(), tar_of({"/only": b"in podman"})])
    podman.load(image, "only-here:1")
    assert ensure_image("only-here:1", Store(tmp_path)).diff_ids == image.diff_ids

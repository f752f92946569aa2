"""Which runtime a command gets, and what the sandbox does with no image."""

import shutil
import subprocess
import sys

import pytest

from envbuild.base.errors import BadInput, CannotDo
from envbuild.manifest.target import Layout
from envbuild.oci.layout import read_layout
from envbuild.runtime import docker, podman, sandbox
from envbuild.runtime.base import Mount, Port
from envbuild.runtime.choose import RuntimeName
from envbuild.sandbox import driver
from envbuild.workflows.load import find_source, load_target
from envbuild.workflows.needs import Needs
from tests.support.cli import envbuild, envbuild_json

ENGINES = "docker podman apptainer"


@pytest.fixture(autouse=True)
def no_docker_host(monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)


@pytest.fixture
def no_engines(monkeypatch, tmp_path):
    def refuse():
        raise CannotDo("Docker does not answer.", cause="engine-unavailable")

    monkeypatch.setattr(docker, "require", refuse)
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize(
    ("needs", "is_image", "order"),
    [
        (Needs(), False, f"sandbox {ENGINES} host"),
        (Needs(), True, f"sandbox {ENGINES}"),
        (Needs(prefers_image=True), False, f"{ENGINES} sandbox host"),
        (Needs(ports=(Port("127.0.0.1", 6006, 6006),)), False, f"{ENGINES} sandbox host"),
        (Needs(ports=(Port("127.0.0.1", 8000, 6006),)), False, ENGINES),
        (Needs(network="team"), False, ENGINES),
        (Needs(network="none"), False, f"sandbox {ENGINES}"),
        (Needs(mounts=(Mount("/mnt/a", "/data"),)), False, f"sandbox {ENGINES}"),
        (Needs(mounts=(Mount("/data", "/data"),)), False, f"sandbox {ENGINES} host"),
    ],
)
def test_the_order_of_runtimes(needs, is_image, order, monkeypatch):
    assert needs.rank_runtimes(is_image=is_image) == order.split()
    monkeypatch.setenv("DOCKER_HOST", "unix:///absent")
    assert needs.rank_runtimes(is_image=is_image) == ["docker"]


@pytest.mark.parametrize(
    ("needs", "words"),
    [
        (Needs(RuntimeName.SANDBOX, network="team"), "network team"),
        (Needs(RuntimeName.HOST, network="none"), "network away"),
        (Needs(RuntimeName.HOST, mounts=(Mount("/mnt/a", "/data"),)), "/mnt/a at /data"),
    ],
)
def test_an_option_is_never_ignored(needs, words):
    with pytest.raises(BadInput, match=words):
        needs.rank_runtimes(is_image=False)


def test_run_takes_the_sandbox_and_validate_falls_back_to_it(tiny, sandbox_engine, no_engines):
    for needs in (Needs(), Needs(prefers_image=True)):
        assert load_target(Layout(tiny), needs).runtime is sandbox


def test_with_no_sandbox_an_engine_serves(tiny, podman_engine, monkeypatch):
    monkeypatch.setenv("ENVBUILD_BUBBLEWRAP", shutil.which("false"))
    done = envbuild("run", tiny, "--cpu", "--verbose", "--", "test", "-e", "/run/.containerenv", input="")
    assert done.returncode == 0, done.stderr
    assert "Not using sandbox" in done.stderr


def test_an_image_that_only_an_engine_has_runs_there(tiny, podman_engine, sandbox_engine):
    podman.load(read_layout(tiny), "someone/else:2")
    assert load_target(find_source("someone/else:2"), Needs()).runtime is podman


def test_a_sandbox_without_cuda_is_passed_over_unless_asked_for(
    tiny, sandbox_engine, podman_engine, monkeypatch, capsys
):
    monkeypatch.setattr(
        driver, "check_cuda", lambda gpus, run_inside: f"Exit {run_inside(('false',))} inside."
    )
    assert load_target(Layout(tiny), Needs(gpus=("all",))).runtime is not sandbox
    assert "Exit 1 inside. Trying the other runtimes." in capsys.readouterr().err
    assert load_target(Layout(tiny), Needs(RuntimeName.SANDBOX, ("all",))).runtime is sandbox
    assert "warning: Exit 1 inside." in capsys.readouterr().err


def test_with_nothing_left_every_reason_is_given(tiny, sandbox_engine, no_engines, monkeypatch):
    monkeypatch.setattr(driver, "check_cuda", lambda *_: "No CUDA inside.")
    with pytest.raises(
        CannotDo, match=r"No CUDA inside\. Docker does not answer\. There is no podman.*run an image"
    ):
        load_target(Layout(tiny), Needs(gpus=("all",)))


def test_a_lock_becomes_trees_with_no_layer(made_up_project, sandbox_engine, envbuild_home):
    loaded = load_target(find_source(str(made_up_project)), Needs())
    assert (loaded.runtime, loaded.digest, loaded.name) == (sandbox, None, "made-up")
    assert not list(envbuild_home.glob("store/blobs/*/*"))


def test_prune_takes_the_name_of_an_environment_that_has_only_trees(made_up_project, sandbox_engine):
    envbuild("run", made_up_project, "--cpu", "--", "true", input="")  # Its made-up Debian has no shell.
    code, report = envbuild_json("prune", "made-up")
    assert (code, report["freed"] > 5 << 20) == (0, True)
    assert envbuild("prune", "made-up").returncode == 2


def test_a_later_run_imports_nothing_that_builds_or_downloads(made_up_project, sandbox_engine):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "envbuild",
        "run",
        made_up_project,
        "--cpu",
        "--",
        "true",
    ]
    for _ in range(2):
        done = subprocess.run(command, capture_output=True, text=True, input="")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "envbuild.sandbox.mounts" in imported
    assert not imported & {"requests", "jinja2", "docker", "envbuild.audit"}

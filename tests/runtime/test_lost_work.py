"""Whatever a command writes is kept, and it ends as it would in the caller's own shell."""

import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.runtime.images import layout_of
from tests.support.cli import ENVBUILD, envbuild
from tests.support.servers import tool, wait_until

PODMAN, APPTAINER = (pytest.param(name, marks=pytest.mark.heavy) for name in ("podman", "apptainer"))
engines = pytest.mark.parametrize("runtime", ["docker", PODMAN], indirect=True)
overlays = pytest.mark.parametrize("runtime", ["sandbox", "docker", PODMAN], indirect=True)
runtimes = pytest.mark.parametrize("runtime", ["sandbox", "docker", PODMAN, APPTAINER], indirect=True)


@pytest.fixture(autouse=True)
def envbuild_home(tmp_path_factory, monkeypatch):
    """For the heavy cases too, which would otherwise leave files in the user's own."""
    monkeypatch.setenv("ENVBUILD_HOME", str(home := tmp_path_factory.mktemp("home")))
    return home


def arguments(image, runtime, script):
    return ["run", str(image), "--cpu", f"--runtime={runtime}", "--", "sh", "-c", script]


def containers_of(runtime, *options):
    return subprocess.check_output([tool(runtime), "ps", "--quiet", *options]).split()


def rescued(stderr):
    folder = Path(re.search("That is kept in (.*)", stderr)[1])
    return {f"/{path.relative_to(folder)}": path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def work():
    """Not under /tmp, which is kept as a whole."""
    with tempfile.TemporaryDirectory(dir=Path.home()) as parent:
        (folder := Path(parent, "project")).mkdir()
        yield folder


@overlays
def test_tmp_and_the_parent_folder_are_there_in_the_next_run(tiny, runtime, work, envbuild_home):
    folders = "/tmp/model /var/tmp/model ../runs"
    script = f"for one in {folders}; do mkdir $one; echo weights > $one/checkpoint; done"
    first = envbuild(*arguments(tiny, runtime, script), cwd=work, input="")
    script = f"for one in {folders}; do cat $one/checkpoint; done"
    second = envbuild(*arguments(tiny, runtime, script), cwd=work, input="")
    assert (second.stdout, second.stderr) == ("weights\n" * 3, "")
    assert f"{work.parent}/runs, /tmp/model, /var/tmp/model" in first.stderr
    assert Path(re.search("look in (.*)", first.stderr)[1], "tmp/model/checkpoint").exists()


@engines
def test_files_written_anywhere_else_are_copied_out(runtime, work, tmp_path):
    files = {"/workspace/train.py": b"code", "/workspace/log": b"old\n", "/srv/untouched": b"image"}
    image = layout_of(tmp_path / "image", files, Volumes={"/output": {}})
    script = """
        mkdir -p /data/run /workspace/__pycache__; echo a > /data/run/best; ln /data/run/best /data/run/last
        echo new >> /workspace/log; echo c > /output/result; echo > /workspace/__pycache__/train.pyc
        touch /srv/brief; rm /srv/brief; echo here > own; exit 3
    """
    done = envbuild(*arguments(image, runtime, script), cwd=work, input="")
    assert done.returncode == 3
    assert "That is kept in" in done.stderr
    assert rescued(done.stderr) == {
        "/data/run/best": "a\n",
        "/data/run/last": "a\n",
        "/workspace/log": "old\nnew\n",
        "/output/result": "c\n",
    }
    assert not containers_of(runtime, "--all")


@pytest.mark.parametrize("runtime", ["sandbox"], indirect=True)
def test_the_sandbox_keeps_new_folders_in_place_and_sets_aside_changes_to_its_own(runtime, work, tmp_path):
    image = layout_of(tmp_path / "image", {"/workspace/log": b"old\n"})
    script = "mkdir /data; echo a > /data/best; echo new >> /workspace/log"
    first = envbuild(*arguments(image, runtime, script), cwd=work, input="")
    assert rescued(first.stderr) == {"/workspace/log": "old\nnew\n"}
    second = envbuild(*arguments(image, runtime, "cat /data/best /workspace/log"), cwd=work, input="")
    assert (second.stdout, second.stderr) == ("a\nold\n", "")


@pytest.mark.parametrize("runtime", ["sandbox"], indirect=True)
def test_a_quiet_command_in_the_sandbox_outlives_a_killed_envbuild_and_loses_nothing(tiny, runtime, work):
    script = "echo ready; until [ -e go ]; do sleep 0.1; done; "
    script += "echo late > /opt/model; touch ended"
    command = [*ENVBUILD, *arguments(tiny, runtime, "set -e; " + script)]
    with subprocess.Popen(command, cwd=work, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"ready\n"
        running.kill()
    assert "kept" not in envbuild(*arguments(tiny, runtime, "touch go"), cwd=work, input="").stderr
    wait_until((work / "ended").exists, seconds=20)
    done = envbuild(*arguments(tiny, runtime, "true"), cwd=work, input="")
    assert rescued(done.stderr) == {"/opt/model": "late\n"}


@engines
def test_a_copy_that_fails_keeps_the_container_for_the_next_run(tiny, runtime, work, envbuild_home):
    script = "mkdir /data; echo weights > /data/model; for one in /host/homes/tiny/rescued/.pending-*/*; do"
    script += (
        " touch /host/homes/tiny/rescued/${one##*/envbuild-}; done"  # A file where the folder should go.
    )
    verb, *rest = arguments(tiny, runtime, script)
    first = envbuild(verb, "-v", f"{envbuild_home}:/host", *rest, cwd=work, input="")
    assert (first.returncode, "The next run tries again" in first.stderr) == (0, True)
    [obstacle] = envbuild_home.glob("homes/tiny/rescued/2*")
    obstacle.unlink()
    second = envbuild(*arguments(tiny, runtime, "true"), cwd=work, input="")
    assert rescued(second.stderr) == {"/data/model": "weights\n"}
    assert not containers_of(runtime, "--all")


@pytest.mark.parametrize("runtime", ["apptainer"], indirect=True)
def test_apptainer_refuses_the_writes_that_it_would_lose(tiny, runtime, work):
    script = (
        "for one in /workspace /data ../runs; do mkdir -p $one/model 2>/dev/null && echo $one; done; echo end"
    )
    done = envbuild(
        *arguments(tiny, runtime, script), cwd=work, env={"APPTAINER_WRITABLE_TMPFS": "1"}, input=""
    )
    assert done.stdout == "end\n"


@engines
def test_the_command_outlives_a_killed_envbuild_and_the_next_run_keeps_its_files(tiny, runtime, work):
    script = (
        "echo ready; until [ -e go ]; do sleep 0.1; done; seq 99999; mkdir /data; echo late > /data/model"
    )
    command = [*ENVBUILD, *arguments(tiny, runtime, "set -e; " + script)]
    with subprocess.Popen(command, cwd=work, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"ready\n"
        running.kill()
    assert "kept" not in envbuild(*arguments(tiny, runtime, "touch go"), cwd=work, input="").stderr
    wait_until(lambda: not containers_of(runtime))
    done = envbuild(*arguments(tiny, runtime, "true"), cwd=work, input="")
    assert "An earlier run" in done.stderr
    assert rescued(done.stderr) == {"/data/model": "late\n"}
    assert not containers_of(runtime, "--all")


@runtimes
def test_ctrl_c_reaches_a_scripts_child_once_and_it_saves_though_tee_has_gone(tiny, runtime, tmp_path):
    (tmp_path / "train.sh").write_text(
        "trap 'echo interrupt >> saved; stop=1' INT; echo ready; until [ $stop ]; do sleep 0.1; done\n"
        "for part in 1 2 3 4 5; do echo saving; sleep 0.2; done; echo whole >> saved\n"
    )
    with subprocess.Popen(
        [*ENVBUILD, *arguments(tiny, runtime, "trap : INT; sh train.sh; exit 7")],
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        try:
            assert b"ready\n" in running.stdout
            running.stdout.close()
            running.send_signal(signal.SIGINT)
            assert running.wait(30) == 7
        finally:
            running.terminate()
    assert (tmp_path / "saved").read_text() == "interrupt\nwhole\n"


@runtimes
def test_a_command_that_shrugs_at_a_broken_pipe_is_told_of_it_and_goes_on(tiny, runtime, tmp_path):
    script = "trap '' PIPE; while echo step; do sleep 0.05; done; echo whole > saved"
    command = [*ENVBUILD, *arguments(tiny, runtime, script)]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as running:
        try:
            running.stdout.readline()
            running.stdout.close()
            assert running.wait(30) == 0
        finally:
            running.terminate()
    assert (tmp_path / "saved").read_text() == "whole\n"


@runtimes
def test_a_disowned_command_outlives_its_terminal(tiny, runtime, tmp_path):
    script = (
        "echo ready; until [ -e go ]; do sleep 0.1; done; seq 9; sleep 0.5; seq 9 >&2; echo whole > saved"
    )
    ours, theirs = os.openpty()
    command = [*ENVBUILD, *arguments(tiny, runtime, script)]
    with subprocess.Popen(
        command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs
    ) as running:
        os.close(theirs)
        with open(ours, "rb") as terminal:
            assert b"ready\r\n" in terminal
        (tmp_path / "go").touch()
        assert running.wait(30) == 0
    assert (tmp_path / "saved").read_text() == "whole\n"


@runtimes
def test_the_callers_umask_holds(tiny, runtime, tmp_path):
    envbuild(*arguments(tiny, runtime, "echo > private"), cwd=tmp_path, umask=0o077, input="")
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", [b"run 12:30", b"caf\xe9"])
@runtimes
def test_any_name_will_do_for_a_folder(tiny, runtime, tmp_path, name):
    (folder := tmp_path / os.fsdecode(name)).mkdir()
    (folder / "data").mkdir()
    verb, *rest = arguments(tiny, runtime, "echo a > model; echo b > /data/log; echo c > ~/cache")
    done = envbuild(verb, "-v", f"{folder}/data:/data", *rest, cwd=folder, input="", errors="replace")
    assert done.returncode == 0, done.stderr
    assert (folder / "model").read_text() + (folder / "data/log").read_text() == "a\nb\n"


@runtimes
def test_envbuilds_own_home_may_have_a_colon(tiny, runtime, tmp_path):
    home = tmp_path / "a:b"
    done = envbuild(*arguments(tiny, runtime, "echo c > ~/cache"), env={"ENVBUILD_HOME": str(home)}, input="")
    assert done.returncode == 0, done.stderr
    assert (home / "homes/tiny/home/cache").read_text() == "c\n"

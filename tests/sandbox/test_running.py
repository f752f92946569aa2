"""`run --runtime sandbox` on a small image: what it shows of the host, and what outlasts it."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.runtime.images import layout_of
from tests.support.cli import ENVBUILD, envbuild
from tests.support.servers import wait_until


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return layout_of(tmp_path_factory.mktemp("image"), {"/opt/tool": "locked"})


def arguments(image, script, *options):
    return ["run", str(image), "--cpu", "--runtime=sandbox", *options, "--", "sh", "-c", script]


@pytest.fixture
def run(image, tmp_path):
    return lambda script, *options, **more: envbuild(
        *arguments(image, script, *options), cwd=tmp_path, **more
    )


def test_a_new_folder_at_the_top_is_there_in_the_next_run(run):
    first = run("mkdir -p /data/empty && echo 1 > /data/model && echo 2 > /workspace/model")
    assert "The next run finds /data, /workspace" in first.stderr
    assert run("cat /data/model /workspace/model; rm /data/model; ls /data").stdout == "1\n2\nempty\n"
    assert run("ls /data").stdout == "empty\n"


def test_a_change_to_the_environment_is_kept_aside_and_overrides_nothing(run, envbuild_home):
    assert "wrote outside its mounts, to /opt/tool" in run("echo mine > /opt/tool").stderr
    assert run("cat /opt/tool").stdout == "locked"
    assert [path.read_text() for path in envbuild_home.glob("homes/*/rescued/*/opt/tool")] == ["mine\n"]


def test_mount_points_do_not_count_as_written(run, tmp_path):
    (tmp_path / "file").write_text("x")
    run("true")
    done = run("cat /new/deep/file", "-v", f"{tmp_path}/file:/new/deep/file", "-v", f"{tmp_path}:/other")
    assert (done.stdout, done.stderr) == ("x", "")
    assert run("[ -e /new ] || [ -e /other ]").returncode == 1


def test_neither_the_hosts_variables_nor_its_files_are_seen(run):
    done = run(f"env; ls {__file__}", env={"SECRET_TOKEN": "hunter2"})
    assert done.returncode == 1
    assert "ENVBUILD_CPU=1" in done.stdout
    assert "hunter2" not in done.stdout


def test_a_background_process_ends_with_the_command(run):
    done = run("sleep 1000 & echo $!")
    status = Path(f"/proc/{int(done.stdout)}/status")
    wait_until(lambda: not status.exists() or "State:\tZ" in status.read_text())


def test_two_runs_at_once_lose_nothing_and_prune_spares_them(image, run, tmp_path, envbuild_home):
    script = "mkdir /out; echo $$ > /out/$$; echo ready; read _; cat /opt/tool"
    options = {"cwd": tmp_path, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    both = [subprocess.Popen([*ENVBUILD, *arguments(image, script)], **options) for _ in range(2)]
    assert [one.stdout.readline() for one in both] == ["ready\n"] * 2
    assert envbuild("prune", "--all").returncode == 0
    assert [one.communicate("\n")[0] for one in both] == ["locked"] * 2
    assert len([path for path in envbuild_home.glob("homes/**/out/*") if path.read_text()]) == 2


def test_an_unpack_that_is_killed_is_done_again(tmp_path, envbuild_home):
    image = layout_of(tmp_path / "image", {f"/many/{number}": "x" for number in range(5000)})
    with subprocess.Popen([*ENVBUILD, *arguments(image, "true")], cwd=tmp_path) as killed:
        wait_until(lambda: any(envbuild_home.glob("trees/tmp/*/*/many/1")) or killed.poll() is not None)
        killed.kill()
    assert envbuild(*arguments(image, "cat /many/* | wc -c"), cwd=tmp_path).stdout.strip() == "5000"


def test_a_full_disk_is_named_and_the_next_run_succeeds(tmp_path):
    image = layout_of(tmp_path / "image", {"/big": bytes(30 << 20)})
    (home := tmp_path / "small").mkdir()
    script = (
        f'mount -t tmpfs -o size=20m none {home} && "$@"; echo "exit $?"; '
        f'mount -o remount,size=200m {home} && "$@"'
    )
    command = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid()), "sh", "-c", script, "sh"]
    done = subprocess.run(
        [*command, *ENVBUILD, *arguments(image, "wc -c < /big")],
        cwd=tmp_path,
        env=os.environ | {"ENVBUILD_HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["exit", "3", str(30 << 20)], done.stderr
    assert "[disk-full]" in done.stderr

"""`envbuild run`, as a user calls it, on each real runtime."""

import os
import select
import signal
import subprocess
import termios
from dataclasses import replace

import psutil
import pytest

from envbuild.runtime import docker as engine
from envbuild.runtime.console import Console
from envbuild.workflows import load, workspace
from envbuild.workflows.needs import Needs
from tests.support.cli import ENVBUILD, envbuild
from tests.support.rig import docker
from tests.support.servers import tool, wait_until


@pytest.fixture
def command(tiny, runtime):
    def arguments(script, *options):
        return [*ENVBUILD, "run", tiny, "--cpu", f"--runtime={runtime}", *options, "--", "sh", "-c", script]

    yield arguments
    if runtime in ("docker", "podman"):
        wait_until(lambda: not subprocess.check_output([tool(runtime), "ps", "--all", "--quiet"]), seconds=10)


def run(arguments, **options):
    return subprocess.run(arguments, capture_output=True, **{"input": b""} | options)


def test_streams_arguments_and_the_exit_code_pass_through_untouched(command):
    data, awkward = os.urandom(3 << 20), ["two words", "$(id)", "it's", '"', "--json", ""]
    done = run([*command('cat; printf "[%s]" "$@" >&2; exit 125'), "sh", *awkward], input=data)
    assert done.returncode == 125
    assert done.stdout == data
    assert done.stderr.decode().endswith("".join(f"[{argument}]" for argument in awkward))


def test_folder_home_mounts_and_variables(command, tmp_path, envbuild_home):
    work, data = tmp_path / "my work, 2019", tmp_path / "data"
    for folder in (work, data):
        folder.mkdir()
    (data / "clip").write_text("clip\n")
    script = """
        pwd; cat /data/clip; touch /data/new 2>/dev/null || echo read-only
        echo "$TYPED|$PASSED|${UNPASSED-none}|${PYTHONPATH:-none}|$ENVBUILD_CPU"
        echo model > checkpoint; echo cached > ~/cache; echo installed > /var/local/python/package
    """
    options = "-v", f"{data}:/data:ro", "-e", "TYPED=a=$(b) 'c',d", "-e", "PASSED"
    env = os.environ | {"PASSED": "token", "UNPASSED": "secret", "PYTHONPATH": str(data)}
    done = run(command(script, *options), cwd=work, env=env)
    assert done.stdout.decode().splitlines() == [
        str(work),
        "clip",
        "read-only",
        "a=$(b) 'c',d|token|none|none|1",
    ]
    assert (work / "checkpoint").read_text() == "model\n"

    assert envbuild("prune", "--all").returncode == 0
    assert run(command("cat ~/cache /var/local/python/package"), cwd="/").stdout == b"cached\ninstalled\n"


def test_a_failure_is_diagnosed_on_stderr(command):
    done = run(command("echo 'RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB' >&2; exit 1"))
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"[out-of-memory]" in done.stderr


@pytest.mark.parametrize(
    ("number", "trap", "code"), [(signal.SIGINT, "trap 'exit 42' INT", 42), (signal.SIGTERM, ":", 143)]
)
def test_signals_reach_the_command(command, number, trap, code):
    # Podman begins to pass signals on only after the command has started.
    arguments = command(f"{trap}; sleep 1; echo ready; while :; do sleep 0.1; done")
    # A test run in the background has inherited an ignored SIGINT.
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as running:
        assert running.stdout.readline() == b"ready\n"
        running.send_signal(number)
        assert running.wait(30) == code


@pytest.mark.parametrize("runtime", ["podman"], indirect=True)
def test_no_container_outlives_a_podman_that_dies(command):
    with subprocess.Popen(command("echo ready; sleep 600"), stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"ready\n"
        (podman,) = psutil.Process(running.pid).children()
        podman.kill()
        assert running.wait(30) == 137
    assert subprocess.check_output([tool("podman"), "ps", "--all", "--quiet"]) == b""


def test_a_reader_that_leaves_ends_the_command(command):
    with subprocess.Popen(command("yes"), stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        running.stdout.close()
        assert running.wait(30) == 141


def test_a_terminal_passes_keys_and_sizes_and_is_restored(command):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (31, 101))
    before, screen = termios.tcgetattr(theirs), bytearray()

    def expect(text):
        while text not in screen:
            assert select.select([ours], [], [], 60)[0], screen.decode()
            screen.extend(os.read(ours, 4096))

    script = """
        size() { until [ "$(stty size)" = "$1" ]; do sleep 0.05; done; echo "has $1"; }
        size '31 101'; size '40 120'; read line; echo "got $line"
        trap 'exit 9' INT; echo waiting; while :; do sleep 0.1; done
    """

    def log_in():
        os.login_tty(theirs)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job of a script starts with it ignored.

    with subprocess.Popen(command(script), preexec_fn=log_in, close_fds=False) as running:
        try:
            expect(b"has 31 101")
            termios.tcsetwinsize(ours, (40, 120))
            expect(b"has 40 120")
            os.write(ours, b"hello\r")
            expect(b"got hello\r\nwaiting")
            os.write(ours, b"\x03")
            assert running.wait(30) == 9
        finally:
            running.kill()
    assert termios.tcgetattr(theirs) == before


def test_a_user_who_is_not_root_has_a_name_groups_and_owns_the_files(
    tiny, docker_engine, tmp_path, monkeypatch
):

    ready = load.load_target(load.find_source(str(tiny)), Needs())
    for name, value in {"getuid": 4321, "getgid": 4322, "getgroups": [4400]}.items():
        monkeypatch.setattr(os, name, lambda value=value: value)
    os.chown(tmp_path, 4321, 4322)
    container = workspace.as_caller(load.bare_container(ready, ()), ready, tmp_path, tmp_path)
    console = Console()
    script = "id; touch checkpoint; df -k /dev/shm | awk 'END { print ($2 > 1000000) }'"
    assert engine.run(replace(container, command=("sh", "-c", script)), console) == 0
    assert console.stdout.decode().split() == [
        "uid=4321(user4321)",
        "gid=4322(group4322)",
        "groups=4322(group4322),4400(group4400)",
        "1",
    ]
    assert (tmp_path / "checkpoint").stat().st_uid == 4321


def test_a_command_that_succeeds_is_not_diagnosed_and_nor_is_a_users_mistake(tiny, docker_engine):
    for script in ("echo 'CUDA out of memory'", "echo \"NameError: name 'x' is not defined\"; exit 1"):
        assert "fix:" not in envbuild("run", tiny, "--cpu", "--", "sh", "-c", script, input="").stderr


def test_a_port_cannot_change_its_number_on_the_hosts_network(tiny, docker_engine):
    done = envbuild("run", tiny, "--cpu", "-p", "8000:6006", "--", "true", input="")
    assert done.returncode == 2
    assert "listen on 8000" in done.stderr
    assert not docker("ps", "--all", "--quiet").stdout

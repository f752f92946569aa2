"""Whatever befalls a build, the next one gives the same digest."""

import os
import random
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from envbuild.model.lock import read_lock
from tests.building.test_build import digest
from tests.support.cli import ENVBUILD, causes_in, envbuild, envbuild_json
from tests.support.published import crane

CUDA = "/conda-forge/linux-64/cudatoolkit-10.0.130-0.conda"


def as_at_a_prompt():
    """A background job inherits a SIGINT that is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [*ENVBUILD, *map(str, arguments)], start_new_session=True, preexec_fn=as_at_a_prompt, **pipes
    )


def send_half(handler, body):
    handler.send_response(200)
    handler.send_header("Content-Length", str(len(body)))
    handler.end_headers()
    handler.wfile.write(body[: len(body) // 2])


def test_a_wrong_hash_is_refused_and_not_kept(mirror, made_up_project):
    right = mirror.files[CUDA]
    mirror.files[CUDA] = right[:-1] + b"x"
    code, report = envbuild_json("build", made_up_project, "--no-load")
    assert (code, causes_in(report)) == (3, ["hash-mismatch"])
    assert "cudatoolkit" in report["findings"][0]["message"]
    mirror.files[CUDA] = right
    assert digest(made_up_project)


@pytest.mark.parametrize("source", ["PYPI", "CONDA", "DEBIAN"])
def test_an_unreachable_mirror_gets_one_message_without_its_password(made_up_project, source):
    nowhere = {f"ENVBUILD_{source}_MIRROR": "http://me:hunter2@127.0.0.1:1/x"}
    for command in (["build", made_up_project, "--no-load"], ["lock", made_up_project, "--upgrade"]):
        done = envbuild(*command, env=nowhere)
        assert (done.returncode, done.stderr.count("[source-unreachable]")) == (3, 1), done.stderr
        assert "hunter2" not in done.stderr


@pytest.mark.parametrize("stall", [0, 3])
def test_a_cut_or_stalled_download_resumes(mirror, made_up_project, stall):
    def break_off(path, handler, body):
        if broken := path == CUDA and mirror.requests[path] == 1:
            send_half(handler, body)
            time.sleep(stall)
        return broken

    mirror.tamper = break_off
    assert digest(made_up_project, env={"ENVBUILD_TIMEOUT": "1"})
    assert any(path == CUDA and offset >= 1 << 20 for path, offset in mirror.ranges)


def test_an_interrupt_does_not_wait_for_a_stalled_download(mirror, made_up_project):
    stalled, over = threading.Event(), threading.Event()

    def stall(path, handler, body):
        if path == CUDA:
            send_half(handler, body)
            stalled.set()
            over.wait(200)
        return path == CUDA

    mirror.tamper = stall
    build = start("build", made_up_project, "--no-load")
    assert stalled.wait(60)
    build.send_signal(signal.SIGINT)
    _, messages = build.communicate(timeout=50)
    over.set()
    assert build.returncode == 130
    assert "Traceback" not in messages


def test_damage_anywhere_in_the_home_is_repaired(made_up_project, envbuild_home):
    expected, chance = digest(made_up_project), random.Random(0)
    for _ in range(4):
        files = sorted(path for path in envbuild_home.rglob("*") if path.is_file() and path.stat().st_size)
        for path in chance.sample(files, len(files) // 2):
            status, data = path.stat(), bytearray(path.read_bytes())
            data[chance.randrange(len(data))] ^= 0xFF
            path.write_bytes(data if chance.random() < 0.5 else data[: len(data) // 2])
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert digest(made_up_project) == expected
    assert envbuild("lock", made_up_project, "--upgrade").returncode == 0


def test_builds_and_a_prune_at_once_download_nothing_twice(mirror, made_up_project):
    mirror.requests.clear()
    running = [start("build", made_up_project, "--no-load") for _ in range(3)] + [start("prune")]
    outputs = [process.communicate()[0] for process in running]
    assert [process.returncode for process in running] == [0] * 4
    assert all(digest(made_up_project) in output for output in outputs[:3])
    assert max(count for path, count in mirror.requests.items() if not path.startswith("/simple/")) == 1


def test_prune_keeps_named_images_and_what_users_own(mirror, made_up_project, envbuild_home):
    expected = digest(made_up_project)
    (checkpoint := envbuild_home / "homes/x/checkpoint").parent.mkdir(parents=True)
    checkpoint.write_text("weights")
    assert envbuild("prune", "--downloads").returncode == 0
    mirror.requests.clear()
    assert (digest(made_up_project), mirror.requests) == (expected, {})
    assert envbuild("prune", "made-upp").returncode == 2
    assert envbuild_json("prune", "--all")[1]["freed"] > 8 << 20
    assert not list(envbuild_home.glob("*/blobs/sha256/*"))
    assert checkpoint.read_text() == "weights"


@pytest.mark.timeout(900)
def test_fifty_kills_lose_and_corrupt_nothing(made_up_project, envbuild_home, registry):
    expected, chance = digest(made_up_project), random.Random(8)
    manifest, lock = ((made_up_project / name).read_bytes() for name in ("envbuild.yaml", "envbuild.lock"))
    envbuild("push", made_up_project, "--to", f"{registry}/killed")
    commands = {
        "build": lambda _: ["build", made_up_project, "--no-load"],
        "lock": lambda _: ["lock", made_up_project, "--upgrade"],
        "push": lambda kill: ["push", made_up_project, "--to", f"{registry}/killed{kill}"],
        "pull": lambda _: ["pull", "made-up", "--from", f"{registry}/killed", "--no-load"],
        "prune": lambda _: ["prune", "--all"],
    }
    seconds = dict.fromkeys(commands, 1.0)
    kills = 0
    while kills < 50:
        name = list(commands)[kills % len(commands)]
        if name in ("build", "pull"):
            shutil.rmtree(envbuild_home)
        process, started = start(*commands[name](kills)), time.monotonic()
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=seconds[name] * chance.uniform(0.35, 1))
        if process.poll() is not None:
            assert process.returncode == 0
            seconds[name] = time.monotonic() - started
            continue
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        assert read_lock(made_up_project / "envbuild.lock")
        assert (made_up_project / "envbuild.lock").read_bytes() == lock
        assert (made_up_project / "envbuild.yaml").read_bytes() == manifest
        if name in ("push", "pull", "lock"):
            again = envbuild(*commands[name](kills))
            assert again.returncode == 0, again.stderr
        if name == "push":
            assert crane("digest", f"{registry}/killed{kills}:made-up") == expected
        assert digest(made_up_project) == expected
        kills += 1

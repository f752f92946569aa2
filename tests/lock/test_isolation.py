"""A real setup.py, under conda-forge's Python, tries to reach what these tests set up outside its folder."""

import gzip
import json
import os
import subprocess
import sys
import threading
import uuid
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from envbuild.fetch.downloads import cache_folder
from tests.support.archives import tar_of
from tests.support.mirror import sha256

pytestmark = pytest.mark.heavy

SETUP = """
import glob, json, os, socket, subprocess, sys
from setuptools import Extension, setup

def works(action, *arguments):
    try:
        action(*arguments)
    except OSError:
        return False
    return True

def read(path):
    with open(path, "rb") as file:
        return file.read()

def in_any_process(text):
    return any(works(read, path) and text in read(path) for path in glob.glob("/proc/*/environ"))

can = {{
    "read the home": works(read, {home!r} + "/secret"),
    "write the home": works(open, {home!r} + "/planted", "w"),
    "read the cache": works(os.listdir, {cache!r} + "/blobs"),
    "write the cache": works(open, {cache!r} + "/tmp/{marker}", "w"),
    "write the tools": os.access(sys.base_prefix + "/lib", os.W_OK),
    "write the system": os.access("/usr/bin", os.W_OK),
    "read a variable": "{marker}" in str(os.environ),
    "read another process": in_any_process(b"{marker}"),
    "connect": works(socket.create_connection, ("127.0.0.1", {port}), 5),
    "use a shell": subprocess.call("ls / > /dev/null", shell=True) == 0,
    "write its own home": works(open, os.path.expanduser("~/file"), "w"),
}}
with open("curious.py", "w") as file:
    json.dump([what for what in can if can[what]], file)
setup(name="curious", version="1", py_modules=["curious"], ext_modules={extensions})
"""
# As the command line does it, in a process of its own, since each process chooses its runner once.
BUILD = """
import sys
from envbuild.base.paths import IMAGES
from envbuild.base.permissions import permissions
from envbuild.fetch.downloads import Downloads, Origins
from envbuild.matrix.catalogue import environment
from envbuild.model.lock import DIRECT, Package, read_lock
from envbuild.runtime.untrusted import find_engine_runner
from envbuild.wheels.build import ensure_wheel

name, url, size, sha256 = "tf1.15-cu10.0", *sys.argv[1:]
permissions.run_unisolated, permissions.find_engine_runner = True, find_engine_runner
package = Package("curious", "1", DIRECT, "curious-1.tar.gz", int(size), sha256)
lock, downloads = read_lock(IMAGES / name / "envbuild.lock"), Downloads(Origins(urls={"curious": url}))
print(ensure_wheel(downloads, environment(name), lock, package)[0])
"""
HARMLESS = ["use a shell", "write its own home"]


@pytest.fixture
def build(tmp_path):
    """Gives what the setup.py could do, the wheel's files, and envbuild's messages."""
    (home := tmp_path / "home").mkdir()
    (home / "secret").write_text("secret")
    marker, cache = uuid.uuid4().hex, cache_folder()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def run(extensions="[]"):
        places = {"home": str(home), "cache": str(cache), "port": server.server_port}
        setup = SETUP.format(**places, marker=marker, extensions=extensions)
        files = {"curious-1/setup.py": setup, "curious-1/fast.c": "#include <Python.h>\nint fast;"}
        (tmp_path / "source").write_bytes(source := gzip.compress(tar_of(files)))
        arguments = f"http://127.0.0.1:{server.server_port}/source", str(len(source)), sha256(source)
        variables = os.environ | {
            "TOKEN": marker,
            "FTP_PROXY": f"http://me:{marker}@127.0.0.1:{server.server_port}",
        }
        done = subprocess.run(
            [sys.executable, "-c", BUILD, *arguments], env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        with zipfile.ZipFile(done.stdout.strip()) as wheel:
            can = json.loads(wheel.read("curious.py"))
            # An engine's own root folder may take the write, and goes with the container.
            if "write the cache" in can and not (cache / "tmp" / marker).exists():
                can.remove("write the cache")
            return can, wheel.namelist(), done.stderr

    yield run
    server.shutdown()
    server.server_close()
    (cache / "tmp" / marker).unlink(missing_ok=True)


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setenv("ENVBUILD_BUBBLEWRAP", "/bin/false")


def test_in_the_sandbox_it_reaches_nothing(build, no_engine):
    can, _, messages = build()
    assert can == HARMLESS
    assert "warning" not in messages


def test_the_compilers_work_in_the_sandbox(build, no_engine):
    can, files, _ = build('[Extension("fast", ["fast.c"])]')
    assert can == HARMLESS
    assert "fast.cpython-37m-x86_64-linux-gnu.so" in files


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_in_an_engine_it_reaches_nothing(build, no_sandbox, engine, request):
    request.getfixturevalue(f"{engine}_engine")
    can, _, messages = build()
    assert can == HARMLESS
    assert "warning" not in messages


def test_with_neither_the_same_attempts_succeed_and_the_code_is_named(build, no_sandbox, no_engine):
    can, _, messages = build()
    files = "read the home", "write the home", "read the cache", "write the cache", "write the tools"
    assert {*files, "read another process", "connect"} <= set(can)
    assert "read a variable" not in can
    assert messages.count("warning: the build code of curious 1 runs as you") == 1

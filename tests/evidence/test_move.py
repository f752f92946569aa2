"""Results leave the cache, where version 0.1 kept them, for the data folder."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from envbuild.base.blobs import digest_of, hex_of
from envbuild.evidence.results import read_results
from envbuild.oci.store import Store

IMAGE = f"sha256:{1:064}"
COUNT = 12
READER = f"""
from envbuild.evidence.results import read_results
from envbuild.oci.store import Store
print(len(read_results(Store(), {IMAGE!r})))
"""
DIES_AT_STEP = """
import os, signal, sys
left = int(sys.argv[1])
def count(event, arguments):
    global left
    if event in ("open", "os.rename", "os.remove", "os.rmdir") and "/results" in str(arguments[0]):
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """With results in it. The data folder is on another file system."""
    monkeypatch.delenv("ENVBUILD_HOME")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (folder := tmp_path / "envbuild/store/results" / hex_of(IMAGE)).mkdir(parents=True)
    for day in range(1, COUNT + 1):
        plain = {"format": 1, "image": IMAGE, "environment": "speech", "date": f"2027-01-{day:02}T10:00:00Z"}
        document = json.dumps(plain | {"passed": True, "device": "cpu"}).encode()
        (folder / f"{hex_of(digest_of(document))}.json").write_bytes(document)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as data:
        monkeypatch.setenv("XDG_DATA_HOME", data)
        yield tmp_path / "envbuild"


def count_after_cleaning(cache):
    Store()
    shutil.rmtree(cache)
    return len(read_results(Store(), IMAGE))


def test_results_outlast_the_cache(cache):
    assert count_after_cleaning(cache) == COUNT


def test_a_kill_at_any_step_loses_none(cache):
    for step in range(1, 9):
        done = subprocess.run([sys.executable, "-c", DIES_AT_STEP + READER, str(step)])
        assert done.returncode == -signal.SIGKILL
    assert count_after_cleaning(cache) == COUNT


def test_commands_that_move_them_at_once_each_see_all(cache):
    waits = "import envbuild.evidence.results; print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    readers = [subprocess.Popen([sys.executable, "-c", waits + READER], **pipes) for _ in range(3)]
    for reader in readers:
        reader.stdout.readline()
    for reader in readers:
        print(file=reader.stdin, flush=True)
    assert [int(reader.communicate()[0]) for reader in readers] == [COUNT] * 3
    assert count_after_cleaning(cache) == COUNT


def test_those_that_cannot_move_are_read_where_they_are(cache):
    Path(os.environ["XDG_DATA_HOME"], "envbuild").touch()
    assert len(read_results(Store(), IMAGE)) == COUNT


def test_a_link_from_the_new_folder_to_the_old_loses_none(cache):
    (data := Path(os.environ["XDG_DATA_HOME"], "envbuild")).mkdir()
    (data / "results").symlink_to(cache / "store/results")
    assert len(read_results(Store(), IMAGE)) == COUNT

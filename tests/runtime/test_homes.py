"""Homes are in the data folder, are private, and stay with their project."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.cli import envbuild

CLAIM = "from envbuild.workflows.homes import ensure_home; print(ensure_home('tiny', None))"


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """Gives the cache and the data folder, on two file systems."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as cache:
        assert os.stat(cache).st_dev != tmp_path.stat().st_dev
        monkeypatch.delenv("ENVBUILD_HOME")
        monkeypatch.setenv("XDG_CACHE_HOME", cache)
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
        yield Path(cache, "envbuild"), tmp_path / "data/envbuild"


def old_home(cache, name="tiny", weights="weights"):
    (home := cache / "homes" / name / "home").mkdir(parents=True)
    (home / "model").write_text(weights)
    (home / "latest").symlink_to("model")
    os.mkfifo(home / "pipe")
    return home


def kept_folder(name, project=None):
    from envbuild.workflows import homes

    return homes.ensure_home(name, project)


def project_in(folder):
    folder.mkdir()
    (folder / "envbuild.yaml").write_text("framework: tf1.15-cu10.0\n")
    return folder


def test_a_home_outlasts_the_cache_and_is_private(tiny, docker_engine, folders):
    cache, data = folders
    old_home(cache), old_home(cache, "unused")
    assert envbuild("run", tiny, "--cpu", "--", "true", input="").returncode == 0
    shutil.rmtree(cache)
    assert envbuild("run", tiny, "--cpu", "--", "sh", "-c", "cat ~/latest", input="").stdout == "weights"
    assert (data / "homes/unused/home/latest").readlink() == Path("model")
    assert {path.stat().st_mode & 0o777 for path in data.glob("homes/[tu]*")} == {0o700}


@pytest.mark.parametrize("step", ["cp", "sync", "rename", "rmtree"])
def test_a_move_that_is_killed_loses_nothing(folders, step):
    cache, data = folders
    old_home(cache)
    dying = f"""
import os, sys
def watch(event, arguments):
    words = f"{{event}} {{arguments}}"
    starts = event == "subprocess.Popen" and arguments[0] == {step!r}
    if starts or (event.endswith(".{step}") and ".moved-" in words):
        os._exit(137)
sys.addaudithook(watch)
{CLAIM}"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == 137
    assert (kept_folder("tiny") / "home/latest").read_text() == "weights"
    assert not (cache / "homes").exists()
    assert not list(data.glob("homes/.arriving-*"))


def test_runs_that_start_together_move_it_once(folders):
    cache, data = folders
    old_home(cache)
    runs = [subprocess.Popen([sys.executable, "-c", CLAIM], stdout=subprocess.PIPE) for _ in range(3)]
    assert {run.communicate()[0].decode().strip() for run in runs} == {str(data / "homes/tiny")}
    assert [path.read_text() for path in data.glob("homes/*/home/model")] == ["weights"]


def test_what_an_old_envbuild_wrote_since_replaces_nothing(folders):
    cache, data = folders
    for weights in ("first", "second"):
        old_home(cache, weights=weights)
        kept = kept_folder("tiny")
    assert (kept / "home/model").read_text() == "first"
    assert [path.read_text() for path in data.glob("homes/tiny-from-cache-*/home/model")] == ["second"]


def test_a_home_that_cannot_be_copied_is_used_where_it_is(folders, tmp_path, monkeypatch):
    home = old_home(folders[0])
    (tmp_path / "cp").write_text("#!/bin/sh\necho 'No space left on device' >&2; exit 1\n")
    (tmp_path / "cp").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert kept_folder("tiny") == home.parent
    assert (home / "model").read_text() == "weights"


def test_a_project_keeps_its_home_under_a_new_name_and_in_a_new_folder(tmp_path):
    first = kept_folder("speech", folder := project_in(tmp_path / "speech"))
    assert kept_folder("renamed", folder) == first
    assert kept_folder("voice", folder.rename(tmp_path / "voice")) == first


def test_projects_of_one_name_share_only_a_home_that_they_shared_before(tmp_path, envbuild_home):
    one, two = project_in(tmp_path / "one"), project_in(tmp_path / "two")
    assert kept_folder("speech", one) != kept_folder("speech", two)
    old = old_home(envbuild_home, "vision").parent
    assert {kept_folder("vision", project_in(tmp_path / name)) for name in ("three", "four")} == {old}


def test_a_second_user_of_a_shared_home_takes_their_own_along_and_reads_no_other(monkeypatch, other_users):
    with tempfile.TemporaryDirectory() as folder:
        (shared := Path(folder)).chmod(0o1777)
        monkeypatch.setenv("ENVBUILD_HOME", folder)
        first, second = old_home(shared), old_home(shared, "theirs", "their weights")
        subprocess.run(["chown", "-R", "4321", second.parent], check=True)
        (shared / "homes").chmod(0o777)
        kept_folder("tiny")
        os.seteuid(4321)
        try:
            assert not list(kept_folder("tiny").iterdir())
            assert (kept_folder("theirs") / "home/model").read_text() == "their weights"
            with pytest.raises(PermissionError):
                (first / "model").read_text()
        finally:
            os.seteuid(0)

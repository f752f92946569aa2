"""`envbuild install` on the made-up mirror. What needs a real Python is in test_real_packages.py."""

import errno
import json
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from envbuild.base.errors import CannotDo
from envbuild.base.permissions import permissions
from envbuild.install import files, host
from envbuild.manifest.project import load_project
from envbuild.packages.entries import MTIME
from envbuild.workflows.install import install_project
from tests.doctor.failing_driver import failing_driver
from tests.support.archives import Link
from tests.support.cli import ENVBUILD, causes_in, envbuild, envbuild_json
from tests.support.mirror import MANIFEST, library

LOCKED = "opt/env/lib/python3.7/site-packages"
PRINT_VARIABLES = "import json, os; print(json.dumps(dict(os.environ)))"


@pytest.fixture
def project(made_up_project):
    return made_up_project


def install(project, prefix, more=None):
    if more is not None:
        (project / "envbuild.yaml").write_text(MANIFEST + more)
    _, findings = install_project(load_project(str(project)), prefix)
    assert not findings


def output(*command, **variables):
    env = {"PATH": "/usr/bin:/bin"} | variables
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def contents(prefix):
    paths = (
        path for path in prefix.rglob("*") if "state" not in path.parts and "set-aside" not in path.parts
    )
    return {
        str(path.relative_to(prefix)): path.readlink() if path.is_symlink() else path.read_bytes()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def test_programs_get_the_variables_with_or_without_activate(project, mirror, tmp_path):
    tool = {"tool-1.data/scripts/tool": "#!python\nimport os; print(os.environ['GREETING'])\n"}
    mirror.add_wheel("tool", "1", tool)
    mirror.add_conda("asked", "1", {"bin/asked": '#!/bin/sh\necho "$GREETING"\n'})
    greeting = 'it\'s $(touch x) `y` "z"'
    variables = json.dumps({"GREETING": greeting, "PYTHONPATH": "/workspace/src"})
    (project / "envbuild.yaml").write_text(f"{MANIFEST}pip: [tool]\nconda: [asked]\nvariables: {variables}\n")
    prefix = tmp_path / "my env é" / ("long" * 30)
    code, report = envbuild_json("install", project, "--prefix", prefix)
    assert (code, report["findings"], report["python"]) == (0, [], f"{prefix}/bin/python")

    assert output(prefix / "bin/tool") == output(prefix / "bin/asked") == greeting + "\n"
    seen = json.loads(output(prefix / "bin/python", "-c", PRINT_VARIABLES, PYTHONPATH="/mine"))
    assert (seen["TF_CUDNN_RESET_RND_GEN_STATE"], seen["PYTHONPATH"]) == ("1", f"{project}/src:/mine")
    assert seen["PATH"].startswith("/usr/bin:/bin:") and "" not in seen["LD_LIBRARY_PATH"].split(":")
    assert any(Path(folder, "libcudnn.so.7").exists() for folder in seen["LD_LIBRARY_PATH"].split(":"))
    own_choice = seen | {"TF_CUDNN_RESET_RND_GEN_STATE": "0"}
    assert json.loads(output(prefix / "bin/python3", "-c", PRINT_VARIABLES, **own_choice)).items() >= {
        (name, own_choice[name]) for name in ("PATH", "PYTHONPATH", "TF_CUDNN_RESET_RND_GEN_STATE")
    }

    script = (
        'set -eu; env; echo; . "$0"; . "$0"; command -v python; echo "$GREETING"; echo; deactivate; env; :'
    )
    for shell in ("sh", "bash"):
        before, active, after = output(shell, "-c", script, prefix / "bin/activate", CUDA_HOME="/x").split(
            "\n\n"
        )
        assert active.splitlines() == [f"{prefix}/bin/python", greeting]
        assert sorted(before.split()) == sorted(after.split())


def test_a_driver_gets_its_link(project, tmp_path):
    install(project, prefix := tmp_path / "env")
    driver = failing_driver(tmp_path / "driver", [100])
    code = "import ctypes; print(ctypes.CDLL('libcuda.so').cuInit(0))"
    assert output(prefix / "bin/python", "-c", code, LD_LIBRARY_PATH=str(driver)) == "100\n"


def test_a_changed_lock_and_damage_lose_nothing_of_the_users(project, mirror, tmp_path, capsys):
    for version in ("1", "2"):
        sources = {"pack/__init__.py": f"version = {version}\n", f"pack/only_in_{version}/x.py": ""}
        mirror.add_wheel("pack", version, sources, entry_points="pack = pack:main")
    install(project, prefix := tmp_path / "env", "pip: [pack==1]\n")
    site, own_site = prefix / LOCKED, prefix / "lib/python3.7/site-packages"
    (own_site / "pack-9.dist-info").mkdir()
    mine = {
        prefix / "notes.txt": "notes",
        site / "pack/weights.bin": "weights",
        own_site / "pack-9.dist-info/RECORD": "../../../bin/pack,,\n",
        prefix / "bin/pack": "the user's own release",
        prefix / "pip.conf": (prefix / "pip.conf").read_text() + "timeout = 5\n",
    }
    for path, text in mine.items():
        path.write_text(text)
    (stale := site / "pack/__pycache__/__init__.cpython-37.opt-1.pyc").write_text("of version 1")
    (site / "helper.py").write_text("an edit")
    (prefix / "bin/activate").unlink()
    shutil.rmtree(site / "tensorflow")
    os.truncate(cut := prefix / "opt/env/lib/libcudnn.so.7", 10)
    os.utime(cut, (MTIME, MTIME))
    (prefix / "opt/env/lib/libcublas.so.10.0").touch()
    untouched = (site / "pip.py").stat().st_ino

    install(project, prefix, "pip: [pack==2]\n")
    assert {path: path.read_text() for path in mine} == mine
    assert (site / "pack/__init__.py").read_text() == "version = 2\n"
    assert not stale.exists() and not (site / "pack/only_in_1").exists()
    assert (prefix / "bin/activate").exists() and (site / "tensorflow/__init__.py").exists()
    assert cut.read_bytes() == library("libcudnn.so.7") and (site / "pip.py").stat().st_ino == untouched
    (aside,) = (path for path in (prefix / "set-aside").rglob("*") if path.is_file())
    assert aside.read_text() == "an edit" and "set-aside" in capsys.readouterr().err

    mirror.requests.clear()
    times = {path: (prefix / path).lstat().st_ctime_ns for path in contents(prefix)}
    install(project, prefix)
    assert not mirror.requests and times == {path: (prefix / path).lstat().st_ctime_ns for path in times}


def test_a_file_comes_back_when_the_package_that_hid_it_goes(project, mirror, tmp_path):
    for name in ("aa", "zz"):
        mirror.add_wheel(name, "1", {"shared.py": f"name = {name!r}\n"})
    for wanted, winner in (("aa, zz", "zz"), ("aa", "aa")):
        install(project, tmp_path / "env", f"pip: [{wanted}]\n")
        assert (tmp_path / "env" / LOCKED / "shared.py").read_text() == f"name = {winner!r}\n"


def test_a_full_disk_and_an_interruption_are_repaired(project, mirror, tmp_path, monkeypatch):
    for version in ("1", "2"):
        mirror.add_wheel("pack", version, {f"pack/{name}.py": version for name in ("a", "b", f"in{version}")})
    install(project, prefix := tmp_path / "env", "pip: [pack==1]\n")
    whole = contents(prefix)

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(files, "extract", fail)
        install(project, prefix, "pip: [pack==2]\n")
    assert contents(prefix) == whole

    replace = os.replace
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(
            os, "replace", lambda old, new: (fail if str(new).endswith("/b.py") else replace)(old, new)
        )
        install(project, prefix)
    assert [(prefix / LOCKED / f"pack/{name}.py").read_text() for name in "ab"] == ["2", "1"]
    install(project, prefix, "pip: [pack==1]\n")
    assert contents(prefix) == whole and not (prefix / "set-aside").exists()


def test_two_at_once_after_a_kill(project, tmp_path):
    command = [*ENVBUILD, "install", project, "--prefix", prefix := tmp_path / "env", "--locked"]
    with subprocess.Popen(command) as victim:
        while victim.poll() is None and not any(prefix.glob("opt/envbuild/state/tmp/*/*")):
            pass
        victim.kill()
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert not any(prefix.glob("opt/envbuild/state/tmp/*"))
    together = contents(prefix)
    shutil.rmtree(prefix)
    install(project, prefix)
    assert contents(prefix) == together


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("full", "holds something else"),
        ("full/file", "is a file"),
        ("a:b", "':'"),
        ("x" * 250, "have room for"),
    ],
)
def test_a_prefix_that_cannot_serve_is_left_alone(tmp_path, name, words):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/file").touch()
    code, report = envbuild_json("install", "tf1.15-cu10.0", "--prefix", tmp_path / name)
    assert (code, report["prefix"]) == (2, None) and words in report["findings"][0]["message"]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "full"]


def test_another_environment_a_base_and_a_stale_lock_are_refused(project, tmp_path):
    (project / "envbuild.yaml").write_text(MANIFEST + "pip: [helper]\n")
    assert causes_in(envbuild_json("install", project, "--prefix", tmp_path / "env", "--locked")[1]) == [
        "lock-stale"
    ]
    assert not (tmp_path / "env").exists()
    install(project, tmp_path / "env")
    done = envbuild("install", "tf1.15-cu10.0", "--prefix", tmp_path / "env")
    assert done.returncode == 2 and "another environment, made-up" in done.stderr
    (project / "envbuild.yaml").write_text(MANIFEST + "base: some/image:1\n")
    done = envbuild("install", project, "--prefix", tmp_path / "new")
    assert done.returncode == 2 and "some/image:1" in done.stderr and not (tmp_path / "new").exists()


def test_no_package_writes_through_the_link_of_another(project, mirror, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    mirror.add_conda("door", "1", {"share/door": Link(str(outside))})
    mirror.add_wheel("thief", "1", {"thief-1.data/data/share/door/file": "x"})
    (project / "envbuild.yaml").write_text(MANIFEST + "conda: [door]\npip: [thief]\n")
    done = envbuild("install", project, "--prefix", tmp_path / "env")
    assert done.returncode == 2 and "leaves the environment" in done.stderr and not os.listdir(outside)


def test_what_the_host_lacks_is_named_before_anything_is_written(project, mirror, tmp_path, monkeypatch):
    mirror.add_wheel("modern", "1", tag="py3-none-manylinux_2_28_x86_64")
    mirror.add_wheel("modest", "1", tag="py3-none-manylinux2014_x86_64.manylinux_2_28_x86_64")
    monkeypatch.setattr(host, "read_glibc", lambda: (2, 17))
    with pytest.raises(CannotDo, match=r"Its glibc is 2\.17, and modern 1 needs 2\.28\.$") as refusal:
        install(project, tmp_path / "env", "pip: [modern, modest]\n")
    assert refusal.value.cause == "host-unsuitable"
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    with pytest.raises(CannotDo, match="not x86_64 Linux"):
        install(project, tmp_path / "env")
    assert not (tmp_path / "env").exists()


def test_the_audit_fails_a_folder_whose_cudnn_cannot_load(project, mirror, tmp_path):
    mirror.add_conda(
        "cudnn", "7.6.5.32", {"lib/libcudnn.so.7": library("libcudnn.so.7", "libabsent.so.1")}, ".tar.bz2"
    )
    assert envbuild("lock", project, "--upgrade").returncode == 0
    for _ in range(2):  # The second answer is the recorded one.
        code, report = envbuild_json("install", project, "--prefix", tmp_path / "env")
        assert (code, causes_in(report)) == (1, ["system-library-missing"])


def test_setup_runs_once_away_from_the_home_and_is_taken_back(project, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "secret")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")  # Another test's engine may be running.
    monkeypatch.setattr(
        permissions, "run_unisolated", True
    )  # As the command does. The mirror has no sandbox.
    (project / "data.txt").write_text("data\n")
    patch = f"echo patched >> /{LOCKED}/helper.py"
    setup = ["mkdir out", 'echo "${SECRET:-none} $HOME" | cat data.txt - > out/result', patch]
    install(project, prefix := tmp_path / "env", f"copy: [data.txt]\nsetup: {json.dumps(setup)}\n")
    install(project, prefix)
    data, secret, home = (prefix / "workspace/out/result").read_text().split()
    assert (data, secret) == ("data", "none") and not Path(home).exists()
    assert (prefix / LOCKED / "helper.py").read_text().count("patched") == 1

    (project / "data.txt").write_text("newer\n")
    install(project, prefix)
    assert (prefix / "workspace/out/result").read_text().startswith("newer")
    assert (prefix / LOCKED / "helper.py").read_text().count("patched") == 1

    (project / "envbuild.yaml").write_text(MANIFEST + "setup: [echo broken; exit 7]\n")
    done = envbuild("install", project, "--prefix", prefix)
    assert done.returncode == 2 and "exit code 7:\nbroken" in done.stderr
    assert "set-up command 1 of made-up runs as you, with a scratch home" in done.stderr
    assert "patched" not in (prefix / LOCKED / "helper.py").read_text()
    assert not (prefix / "workspace/out").exists() and not (prefix / "set-aside").exists()

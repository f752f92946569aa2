"""`envbuild audit`, and the audit of a Python on this machine."""

import sys
from pathlib import Path

import pytest

from envbuild.audit import audit_python
from envbuild.audit.interpreter import python_at
from envbuild.audit.system import System
from envbuild.base.errors import BadInput
from envbuild.inspect.tree import HostTree
from envbuild.matrix.hosts import Host
from envbuild.oci.layout import write_layout
from tests.support.cli import causes_in, envbuild, envbuild_json
from tests.support.made_up_images import Link, cuda10, image_from, installed, python, tensorflow

TF = python() | cuda10() | tensorflow()


def test_a_layout_is_audited_against_a_host(store, tmp_path):
    write_layout(tmp_path, "a", image_from(store, TF))
    healthy = envbuild("audit", tmp_path, "--gpu", "rtx2070", "--driver", "440.33")
    assert healthy.returncode == 0 and "3.5 6.0 7.0" in healthy.stdout and "No fault" in healthy.stdout
    code, report = envbuild_json("audit", tmp_path, "--gpu", "sm_86", "--driver", "396.26")
    assert (code, causes_in(report)) == (1, ["gpu-arch-unsupported", "driver-too-old"])
    assert envbuild("audit", tmp_path, "--gpu", "RTX 2071").returncode == 2


def test_a_kept_result_does_not_vouch_for_a_damaged_copy(store, tmp_path):
    write_layout(tmp_path, "a", image := image_from(store, TF))
    assert envbuild("audit", tmp_path).returncode == 0
    blob = tmp_path / "blobs" / image.manifest.layers[0].digest.replace(":", "/")
    blob.write_bytes(blob.read_bytes()[:-1])
    code, report = envbuild_json("audit", tmp_path)
    assert (code, causes_in(report)) == (2, ["hash-mismatch"])


def test_an_images_text_cannot_steer_the_terminal(store, tmp_path):
    write_layout(tmp_path, "a", image_from(store, TF, installed("a", "1\x1b[2J", None, ["b"])))
    done = envbuild("audit", tmp_path)
    assert "requires b" in done.stdout and "\x1b" not in done.stdout


def test_a_malformed_configuration_is_bad_input(store, tmp_path):
    write_layout(tmp_path, "a", image_from(store, TF, Env=[1]))
    code, report = envbuild_json("audit", tmp_path)
    assert (code, causes_in(report)) == (2, ["bad-input"])


def unpack(files, root):
    for path, data in files.items():
        (file := root / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(data, Link):
            file.symlink_to(data.target)
        else:
            file.write_bytes(data.encode() if isinstance(data, str) else data)


def test_a_python_on_this_machine_gets_the_same_rules(tmp_path, monkeypatch):
    unpack(TF, tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}/usr/local/cuda/lib64")
    assert [one for one in audit_python(tmp_path / "opt/env", Host()) if one.severity == "error"] == []
    unpack(tensorflow("tensorflow", "1.15.4", gpu=False), tmp_path)
    assert [one.cause for one in audit_python(tmp_path / "opt/env/bin/python", Host())] == ["cpu-only-build"]


def test_what_is_no_python_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match="not a Python installation"):
        audit_python(tmp_path, Host())


def test_the_folders_searched_are_those_of_this_python():
    found = python_at(System(HostTree(sys.prefix), {}, is_image=False, home="/nowhere"), sys.executable)
    assert str(Path(pytest.__file__).resolve().parents[1]) in found.path
    assert found.version.startswith("{}.{}.".format(*sys.version_info))

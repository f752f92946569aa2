import sys

import pytest

from tests.doctor.failing_driver import failing_driver
from tests.support.cli import causes_in, envbuild, envbuild_json


@pytest.fixture(autouse=True)
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")


def driver(tmp_path, *errors):
    return {"LD_LIBRARY_PATH": str(failing_driver(tmp_path / "driver", errors))}


def test_a_variable_that_hides_every_gpu_is_named(tmp_path):
    code, report = envbuild_json("doctor", env=driver(tmp_path, 100) | {"CUDA_VISIBLE_DEVICES": "-1"})
    assert code == 1
    assert any("CUDA_VISIBLE_DEVICES='-1' hides every GPU" in one["message"] for one in report["findings"])
    links = {link["name"]: link["status"] for link in report["links"]}
    assert links["CUDA"] == "fail"
    assert "engine-unavailable" not in causes_in(report)


def test_a_driver_that_fails_in_changing_ways_is_unstable(tmp_path):
    code, report = envbuild_json("doctor", "--soak", "--soak-seconds", 1, env=driver(tmp_path, 3, 999))
    assert (code, report["device"]) == (1, None)
    assert causes_in(report).count("gpu-unstable") == 1


def test_a_script_that_starts_a_python_is_followed_and_the_bug_report_hides_its_folder(tmp_path):
    shim = tmp_path / "private" / "python"
    shim.parent.mkdir()
    shim.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    shim.chmod(0o755)
    done = envbuild("doctor", "--python", shim, "--bug-report", env=driver(tmp_path, 35))
    assert done.returncode == 1
    assert done.stdout.count("[driver-too-old]") == 1
    assert "private" not in done.stdout


@pytest.mark.parametrize("python", ["/nowhere/python", "/bin/true", "/etc", ""])
def test_what_is_no_python_exits_2(python):
    code, report = envbuild_json("doctor", "--python", python, cwd="/etc")
    assert (code, causes_in(report)) == (2, ["bad-input"])


def test_a_sandbox_that_is_refused_warns_with_the_reason_and_a_cure(tmp_path):
    (bubblewrap := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
    bubblewrap.chmod(0o755)
    _, report = envbuild_json("doctor", env={"ENVBUILD_BUBBLEWRAP": str(bubblewrap)})
    [found] = [one for one in report["findings"] if one["cause"] == "sandbox-unavailable"]
    assert "No permissions" in found["message"] and "--runtime host" in found["fix"]
    assert {link["name"]: link["status"] for link in report["links"]}["sandbox"] == "warn"

"""`run` and `validate` on a project's folder, with a small image in place of its build."""

import pytest

from envbuild.base.findings import finding
from envbuild.check.on_host import ProbeOptions
from envbuild.evidence.results import read_results
from envbuild.oci.layout import read_layout
from envbuild.oci.store import Store
from envbuild.workflows import build
from envbuild.workflows.run import RunOptions, run
from envbuild.workflows.validate import validate
from tests.runtime.images import layout_of
from tests.support.cli import envbuild

MANIFEST = """\
format: 1
framework: tf1.15-cu10.0
variables:
  PYTHONPATH: /workspace/src:/workspace2
command: [sh, -c, 'echo "$PYTHONPATH" > trained']
checks:
  - test -f envbuild.yaml
"""


@pytest.fixture
def audit_findings():
    return []


@pytest.fixture
def project(tmp_path, tiny, docker_engine, monkeypatch, audit_findings):
    (folder := tmp_path / "speech").mkdir()
    (folder / "envbuild.yaml").write_text(MANIFEST)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        build, "build_image", lambda *_: build.Built("speech", read_layout(tiny), None, audit_findings)
    )
    return folder


def test_its_command_runs_in_its_folder_and_imports_the_live_code(project):
    assert run("./speech", RunOptions((), True, None, (), {}, (), None), None) == (0, [])
    assert (project / "trained").read_text() == f"{project}/src:/workspace2\n"


def test_with_no_copy_its_checks_see_its_folder_and_are_no_evidence(project):
    done = validate("./speech", ProbeOptions(cpu=True), None, None)
    assert done.report.ok
    assert (done.report.checks[-1].name, done.report.checks[-1].status) == ("test -f envbuild.yaml", "pass")
    [result] = read_results(Store(), done.digest)
    assert [check.name for check in result.checks] == ["conv", "lstm"]


def test_with_a_copy_its_checks_see_the_image_alone(project):
    (project / "train.py").touch()
    (project / "envbuild.yaml").write_text(MANIFEST + "copy: [train.py]\n")
    done = validate("./speech", ProbeOptions(cpu=True), None, None)
    assert done.report.checks[-1].status == "fail"
    assert [result.passed for result in read_results(Store(), done.digest)] == [False]


def test_its_checks_never_see_what_a_run_installed(project):
    (project / "envbuild.yaml").write_text(MANIFEST + "  - test -f /var/local/python/extra\n")
    install = RunOptions(("touch", "/var/local/python/extra"), True, None, (), {}, (), None)
    assert run("./speech", install, None) == (0, [])
    assert validate("./speech", ProbeOptions(cpu=True), None, None).report.checks[-1].status == "fail"


def test_its_home_follows_a_change_of_name(project, tiny, tmp_path, monkeypatch):
    def shell(script):
        return run("./speech", RunOptions(("sh", "-c", script), True, None, (), {}, (), None), None)[0]

    assert shell("touch ~/weights") == 0
    (project / "envbuild.yaml").write_text(MANIFEST + "name: voice\n")
    renamed = read_layout(layout_of(tmp_path / "image", name="voice"))
    monkeypatch.setattr(build, "build_image", lambda *_: build.Built("voice", renamed, None, []))
    assert shell("test -f ~/weights") == 0


def test_run_names_a_requirement_that_was_added_after_init(project, capsys):
    (project / "envbuild.yaml").unlink()
    (project / "requirements.txt").write_text("tensorflow-gpu==1.15.5\n")
    assert envbuild("init", project, "--offline").returncode == 0
    (project / "requirements.txt").write_text("tensorflow-gpu==1.15.5\nhumanize\n")
    run("./speech", RunOptions(("true",), True, None, (), {}, (), None), None)
    assert "requirements.txt" in capsys.readouterr().err


def test_an_image_that_fails_its_audit_is_not_started(project, audit_findings):
    audit_findings.append(finding("cpu-only-build", "It has no CUDA."))
    report = validate("./speech", ProbeOptions(cpu=True), None, None).report
    assert ([one.cause for one in report.findings], report.device) == (["cpu-only-build"], None)

"""The config that goes into the probe, and the report that comes out."""

import ast
import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import envbuild.probe
from envbuild.base.findings import causes
from envbuild.check.config import probe_config
from envbuild.check.report import parse_probe_report
from envbuild.cli.output import probe_table
from envbuild.matrix.catalogue import environment, shipped
from envbuild.matrix.cuda import toolkits
from envbuild.matrix.fit import fit
from envbuild.matrix.frameworks import frameworks
from envbuild.matrix.gpus import capabilities
from envbuild.matrix.hosts import Gpu, Host
from envbuild.probe import backends, cudnn_log
from envbuild.probe.config import Config
from envbuild.probe.runner import Runner
from envbuild.probe.soak import Tally, judge
from tests.support.made_up_framework import install

SOURCES = sorted(Path(envbuild.probe.__file__).parent.rglob("*.py"))


def briefed(folder, name=None):
    (folder / "config.json").write_bytes(probe_config(name and environment(name)))
    return Config(str(folder / "config.json"))


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_the_probe_is_python_3_6_and_stands_alone(source):
    nodes = list(ast.walk(ast.parse(source.read_text(), feature_version=(3, 6))))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    allowed = {*sys.stdlib_module_names, "numpy", *backends.FRAMEWORKS} - {"__future__", "dataclasses"}
    assert {name.partition(".")[0] for name in imported} <= allowed
    named = {
        node.args[0].value
        for node in nodes
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("finding")
        if isinstance(node.args[0], ast.Constant)
    }
    assert named <= causes().keys()


def test_every_framework_has_a_back_end():
    assert set(backends.FRAMEWORKS) == set(frameworks())


@pytest.mark.parametrize("name", shipped())
def test_the_config_gives_the_verdict_of_the_fit_rule(tmp_path, name):
    told, libraries = briefed(tmp_path, name), environment(name).libraries
    for cuda, toolkit in toolkits().items():
        branch = toolkit.driver.partition(".")[0]
        for capability in capabilities():
            verdict = told.verdict(
                {"name": "Card", "uuid": None, "capability": capability}, {"version": branch, "cuda": cuda}
            )
            ruled = fit(libraries, Host((Gpu("Card", capability),), branch)).findings
            assert [(one["message"], one["fix"]) for one in verdict if one["severity"] == "error"] == [
                (one.message, one.fix)
                for one in ruled
                if one.severity == "error" and one.cause != "driver-dropped-gpu"
            ]


def test_every_step_on_a_gpu_that_needs_ptx_compiled_gets_the_long_limit(tmp_path, monkeypatch):
    limits = []
    monkeypatch.setattr("envbuild.probe.runner.run_steps", lambda *job: limits.append(job[-1]))
    runner = Runner(briefed(tmp_path), str(tmp_path), None)
    runner.compiling.add(1)
    for index in (0, 1):
        runner.ask_framework(["start", "soak"], {"index": index, "capability": "9.0"}, seconds=30)
    assert limits == [210, 1830]


def test_what_the_probe_prints_is_read_back_and_shown_alike(probe):
    site = install(probe.folder)
    printed = probe.text("--cpu", "--json", PYTHONPATH=site).stdout
    report = parse_probe_report("Welcome to this base image {1.0}\n" + printed.replace("\n", "\r\n"))
    assert report.ok
    assert json.loads(json.dumps(report.fields())) | {"ok": True, "findings": []} == json.loads(printed)
    assert probe_table(report) + "\n" == probe.text("--cpu", PYTHONPATH=site).stdout


@given(st.text() | st.sampled_from(['{"ok": true}', '{"ok": true, "findings": [], "device": "gpu", "chec']))
def test_anything_else_is_a_failed_report(printed):
    report = parse_probe_report(printed)
    assert (report.ok, report.device, report.findings[0].cause) == (False, None, "check-failed")


@pytest.mark.parametrize(
    ("check", "calls", "missing"),
    [
        ("conv", "ConvolutionForward ConvolutionBackwardData ConvolutionBackwardFilter", None),
        ("conv", "BackendExecute BackendExecute BackendExecute", None),
        ("conv", "BackendExecute BackendExecute", "weight gradient"),
        ("conv", "GetConvolutionForwardAlgorithm", "forward pass"),
        ("lstm", "RNNForwardTrainingEx RNNBackwardDataEx RNNBackwardWeightsEx", None),
        ("lstm", "RNNForward RNNBackwardData_v8 RNNBackwardWeights_v8", None),
        ("lstm", "RNNForwardTraining BackendExecute", "input gradient"),
        ("lstm-forward", "RNNForwardInferenceEx", None),
        ("lstm-forward", "SetRNNDescriptor", "forward-only pass"),
    ],
)
def test_each_pass_has_to_be_in_the_log_of_its_own_step(tmp_path, monkeypatch, check, calls, missing):
    def logged(names):
        return "".join(
            f"I! CuDNN (v7605) function cudnn{name}() called:\ni! Time: 0\n" for name in names.split()
        )

    earlier = logged("BackendExecute BackendExecute BackendExecute RNNBackwardData")
    (tmp_path / "log").write_text(earlier + logged(calls))
    for name, value in cudnn_log.variables(str(tmp_path / "log")).items():
        monkeypatch.setenv(name, value)
    assert cudnn_log.missing_pass(check, len(earlier)) == missing


@pytest.mark.parametrize(
    ("failures", "cause", "verdict"),
    [
        ([0, 0, 0], "gpu-unstable", None),
        ([0, 2, 0], "gpu-unstable", "Only GPU 1 of 3"),
        ([1, 2, 1], "gpu-unstable", "All 3 GPUs"),
        ([3], "gpu-unstable", "the card or the driver"),
        ([0, 9], "out-of-memory", "GPU 1 had no room"),
    ],
)
def test_the_soak_tells_one_card_from_all_of_them(tmp_path, failures, cause, verdict):
    tallies = [Tally({"index": index, "uuid": f"GPU-{index}"}) for index in range(len(failures))]
    for tally, failed in zip(tallies, failures, strict=True):
        for start in range(9):
            tally.count_start(
                {"busy": False, "error": "it failed" if start < failed else None, "cause": cause}
            )
    findings = judge(Runner(briefed(tmp_path), str(tmp_path), None), tallies)
    assert [(one["cause"], verdict in one["message"]) for one in findings] == (
        [(cause, True)] if verdict else []
    )
    assert all(one["gpus"] == [f"GPU-{at}" for at, count in enumerate(failures) if count] for one in findings)

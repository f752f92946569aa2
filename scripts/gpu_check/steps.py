"""What each step does, in a process of its own. Each ends as a command does, with one JSON object."""

import os
import sys
import unittest
from collections.abc import Sequence
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import NoReturn

from envbuild.base.errors import EnvbuildError
from envbuild.base.findings import Finding, finding, is_ok
from envbuild.cli.output import finish, print_json
from gpu_check import CHECKOUT

SOAK_SECONDS = 30


def run_step(name: str, python: Path, framework: str) -> None:
    try:
        _STEPS[name](python, framework)
    except EnvbuildError as error:
        _finish([finding(error.cause, error.message, error.fix)])


def _finish(findings: Sequence[Finding], **fields: object) -> NoReturn:
    print_json(findings, fields)
    sys.exit(0 if is_ok(findings) else 1)


def _check(python: Path, framework: str, soak_seconds: int = 0) -> NoReturn:
    from envbuild.check.on_host import ProbeOptions, run_probe

    report = run_probe(python, ProbeOptions(soak_seconds=soak_seconds, framework=framework))
    _finish(report.findings, **report.fields())


def _soak(python: Path, framework: str) -> NoReturn:
    _check(python, framework, SOAK_SECONDS)


def _doctor(python: Path, framework: str) -> None:
    from envbuild.cli.doctor import doctor

    finish(doctor(python=str(python), framework=framework, engines=False), as_json=True)


def _memory(python: Path, framework: str) -> None:
    """Held to 4 GB, so that it is quick and leaves a large card to others."""
    from envbuild.cli.memory import memory

    network = {"layers": 3, "cells": 512, "features": 80, "bidirectional": True, "sequence_frames": 500}
    finish(memory(**network, size="4GB", measure=True, python=str(python)), as_json=True)


def _tests(python: Path, framework: str) -> NoReturn:
    os.environ["ENVBUILD_GPU_PYTHON"] = str(python)
    suite = unittest.TestSuite()
    for path in sorted(CHECKOUT.glob("tests/gpu/test_*.py")):
        spec = spec_from_file_location(path.stem, path)
        assert spec and spec.loader
        spec.loader.exec_module(module := module_from_spec(spec))
        suite.addTests(unittest.defaultTestLoader.loadTestsFromModule(module))
    done = unittest.TextTestRunner(sys.stderr, verbosity=2).run(suite)
    failed = [
        finding(
            "check-failed", f"{test.id()} failed.", "See this step's log.", evidence=text.splitlines()[-1:]
        )
        for test, text in done.failures + done.errors
    ]
    _finish(failed, tests=done.testsRun, skipped=[test.id() for test, _ in done.skipped])


_STEPS = {"check": _check, "doctor": _doctor, "soak": _soak, "memory": _memory, "tests": _tests}

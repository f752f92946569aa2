"""Runs the steps in turn, within one limit of time, whatever becomes of each."""

import json
import os
import platform
import signal
import subprocess
import sys
import time
from contextlib import suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from msgspec.structs import replace

from envbuild import __version__
from envbuild.base.errors import BadInput
from envbuild.base.terminal import say
from gpu_check import CHECKOUT
from gpu_check.results_file import ResultsFile, Step, write_results

_MOST_FOR_A_STEP = 0.4  # Of the whole time.
_KEPT_FOR_EACH_LATER_STEP = 0.07
_SECONDS_TO_STOP = 5
_LOG_BYTES = 200_000
_DESCRIBE_PYTHON = (
    "import platform, sys; sys.path.insert(0, sys.argv[1]); from envbuild.probe.backends import installed; "
    "print(platform.python_version(), *installed())"
)


def plan(python: Path) -> ResultsFile:
    """With every step still to run."""
    version, *installed = _last_line(
        [python, "-B", "-c", _DESCRIBE_PYTHON, CHECKOUT / "builder"]
    ).split() or [""]
    if not (frameworks := [name for name in ("torch", "jax") if name in installed]):
        raise BadInput(
            f"{python} has neither PyTorch nor JAX.", "Run this with the Python that you train with."
        )
    first = frameworks[0]
    return ResultsFile(
        format=1,
        subject="python",
        about=f"These results are of one Python {version} and its packages, and not of an envbuild image.",
        date=date.today(),
        envbuild=__version__,
        commit=_last_line(["git", "-C", CHECKOUT, "describe", "--always", "--dirty"]) or None,
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
        python=version,
        steps=(
            *(Step("check", name) for name in frameworks),
            Step("doctor", first),
            Step("soak", first),
            Step("memory", "torch", remark="" if first == "torch" else "It measures with PyTorch alone."),
            Step("tests", first),
        ),
    )


def run_all(results: ResultsFile, python: Path, output: Path, seconds: float) -> ResultsFile:
    """The file is written again after each step, so that a run that is cut short still leaves one."""
    deadline, steps = time.monotonic() + seconds, list(results.steps)
    write_results(output, results)
    waiting = [at for at, step in enumerate(steps) if not step.remark]
    while waiting:
        at = waiting.pop(0)
        spare = deadline - time.monotonic() - len(waiting) * _KEPT_FOR_EACH_LATER_STEP * seconds
        say(f"Running {steps[at].name} with {steps[at].framework}.")
        steps[at] = _run(steps[at], python, max(min(spare, _MOST_FOR_A_STEP * seconds), 0))
        write_results(output, results := replace(results, steps=tuple(steps)))
    return results


def _run(step: Step, python: Path, seconds: float) -> Step:
    script = CHECKOUT / "scripts/check_gpu.py"
    command = [sys.executable, script, f"--python={python}", "--step", step.name, step.framework]
    started = time.monotonic()
    # Files, since a process that is stuck in the driver would hold a pipe open for ever.
    with TemporaryFile() as stdout, TemporaryFile() as stderr:
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
        )
        try:
            code = _wait(child, seconds)
        finally:
            _stop(child)
        printed, log = _read(stdout), _read(stderr)[-_LOG_BYTES:]
    step = replace(step, seconds=round(time.monotonic() - started, 1), log=log)
    if code is None:
        return replace(step, status="timed-out", remark=f"It was stopped after {seconds:.0f} s.")
    try:
        report = json.loads(printed)
    except ValueError:
        remark = f"It ended with exit code {code} and no report."
        return replace(step, status="fail", remark=remark, log=log + printed[-_LOG_BYTES:])
    errors = (one["message"] for one in report["findings"] if one["severity"] == "error")
    return replace(step, status="fail" if code else "pass", remark=next(errors, ""), report=report)


def _wait(child: subprocess.Popen[bytes], seconds: float) -> int | None:
    with suppress(subprocess.TimeoutExpired):
        return child.wait(seconds)
    return None


def _stop(child: subprocess.Popen[bytes]) -> None:
    """With all that it started. The probe is given time to stop its workers, which are in other groups."""
    deadline = time.monotonic() + _SECONDS_TO_STOP
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            child.poll()
            os.killpg(child.pid, 0)  # Raises once the group is empty.
            time.sleep(0.05)
        os.killpg(child.pid, signal.SIGKILL)


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def _last_line(command: list[str | Path]) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=10)
        return done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
    return ""

"""The options, the summary and the exit code."""

import argparse
import signal
import sys
import time
from pathlib import Path

from envbuild.base.errors import BadInput, CannotDo, EnvbuildError, Fault
from envbuild.base.paths import MATRICES
from envbuild.base.terminal import say
from envbuild.check.on_host import find_python
from envbuild.cli.output import show, table
from gpu_check.results_file import read_results
from gpu_check.running import plan, run_all
from gpu_check.steps import run_step

_SECONDS = 450  # With the time to start and to stop, under eight minutes.


def main() -> int:
    options = _options()
    for number in signal.SIGTERM, signal.SIGHUP:  # So that the running step is stopped, as on Ctrl-C.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        if options.record:
            return _record(options.record)
        python = find_python(options.python)
        if options.step:
            run_step(options.step[0], python, options.step[1])
        return _check(python, options.output, options.seconds)
    except EnvbuildError as error:
        say(f"error: {error.message} {error.fix or ''}")
        return error.exit_code
    except OSError as error:
        say(f"error: {error}.")
        return CannotDo.exit_code
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Runs the check, doctor, the soak, memory --measure and the GPU tests on this machine, "
        "and writes one file of results and logs. It needs PyTorch or JAX, and no network.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--python", default=sys.executable, metavar="PATH", help="the Python to check (default: this one)")
    output = Path(time.strftime("gpu-check-%Y%m%d-%H%M%S.json"))
    add("-o", "--output", type=Path, default=output, metavar="FILE", help="a new file for the results")
    add("--seconds", type=int, default=_SECONDS, metavar="S", help=f"for all steps (default: {_SECONDS})")
    add("--record", type=Path, metavar="FILE", help="only add that file's passes to matrices/evidence.yaml")
    add("--step", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.seconds < 1:
        parser.error("--seconds must be at least 1")
    return options


def _check(python: Path, output: Path, seconds: int) -> int:
    if output.exists() or output.is_symlink():
        raise BadInput(f"{output} exists.", "Name a new file.")
    results = run_all(plan(python), python, output, seconds)
    rows = [
        (one.status, one.name, one.framework, f"{one.seconds:.0f} s", one.remark) for one in results.steps
    ]
    show(f"\n{table(rows)}\n\n{results.about}\nResults and logs: {output}")
    return 0 if {step.status for step in results.steps} <= {"pass", "not-run"} else Fault.exit_code


def _record(path: Path) -> int:
    from gpu_check.recording import record

    new = record(read_results(path), MATRICES / "evidence.yaml")
    for run in new:
        show(f"Recorded {run.environment}: {run}")
    show("Run scripts/update_docs.py to show it in the manual." if new else "It was recorded already.")
    return 0

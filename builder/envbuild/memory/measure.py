"""Finds PyTorch's limit by trying, in a child process."""

import io
import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import msgspec

from envbuild.base.errors import CannotDo, Fault
from envbuild.base.findings import is_ok
from envbuild.base.process import report_failure, run_program
from envbuild.base.terminal import say
from envbuild.check.on_host import find_python
from envbuild.diagnose import diagnose
from envbuild.memory.budget import CONTEXT_BYTES, Budget
from envbuild.memory.model import Topology

SECONDS = 1800


class Measurement(msgspec.Struct, frozen=True):
    gpu: str
    batch: int  # The largest that trained, to within 2%.
    frames: int
    peak_bytes: int  # Held by tensors and cuDNN in that batch.


def measure_limit(
    typed_python: str | None, net: Topology, estimate: Budget, memory_bytes: int
) -> Measurement:
    """With less memory than the card has, PyTorch's allocator is held to that."""
    python = find_python(typed_python or sys.executable)
    say("Training on ever larger batches. This fills the GPU's memory.")
    job = asdict(net) | {
        "batch": estimate.batch,
        "sequence_frames": estimate.sequence_frames,
        "allocator_bytes": max(memory_bytes - CONTEXT_BYTES, 0),
    }
    command = [str(python), "-B", str(Path(__file__).with_name("trial.py")), json.dumps(job)]
    try:
        done = run_program(command, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise CannotDo(
            f"The trials took more than {SECONDS} s.", "Try a shorter --sequence-frames."
        ) from None
    if not done.returncode:
        return msgspec.json.decode(done.stdout.splitlines()[-1], type=Measurement)
    if "No module named 'torch'" in done.stderr:
        raise CannotDo(f"{python} has no PyTorch.", "Name a Python that has, with --python.")
    log = report_failure("memory-trial", done.stderr, "")
    if not is_ok(findings := diagnose(io.BytesIO(done.stderr.encode()))):
        raise Fault(
            f"The trial failed. {findings[0].message} {log}", findings[0].fix, cause=findings[0].cause
        )
    last_line = done.stderr.strip().rpartition("\n")[2]
    raise Fault(
        f"The trial ended with exit code {done.returncode}. {last_line}\n{log}",
        "Run `envbuild doctor --python PATH`.",
    )

"""Runs the probe on the host: its look at the driver alone, or all of it in a user's Python."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from envbuild import probe
from envbuild.checks.probe_report import ProbeReport, parse_probe_report
from envbuild.matrix.briefing import briefing
from envbuild.matrix.hosts import Host
from envbuild.probe.briefing import Briefing
from envbuild.probe.gpus import find_gpus
from envbuild.probe.report import Report
from envbuild.probe.runner import Runner


def survey_driver() -> ProbeReport:
    """Starts CUDA in a child process, which a broken driver may crash or hang."""
    report = Report("gpu", None)
    with _briefing() as path:
        find_gpus(Runner(Briefing(str(path)), str(path.parent), None), report)
    return msgspec.convert(report.as_json(), ProbeReport)


def visible_part(host: Host, cuda: ProbeReport) -> Host:
    """NVML also lists the GPUs that CUDA_VISIBLE_DEVICES hides, such as an old one for the display."""
    seen = host.only([gpu.uuid for gpu in cuda.gpus if gpu.uuid])
    return seen if seen.gpus else host


def run_probe(python: Path, options: Sequence[str]) -> ProbeReport:
    """With the environment's programs first on PATH, as if it were activated, and writing no bytecode."""
    variables = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "1",
        "PATH": f"{python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
    }
    with _briefing() as path:
        command = [str(python), str(Path(probe.__file__).parent), "--json", "--briefing", str(path), *options]
        with subprocess.Popen(
            command, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as child:
            try:
                stdout, stderr = child.communicate()
            finally:
                child.terminate()  # Unlike a kill, this lets it stop its workers.
    return parse_probe_report((stdout or stderr).decode(errors="replace"))


@contextmanager
def _briefing() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="envbuild-doctor-") as folder:
        path = Path(folder, "briefing.json")
        path.write_bytes(briefing(None))
        yield path

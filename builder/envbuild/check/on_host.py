"""Runs the probe on the host: its look at the driver alone, or all of it in a user's Python."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from envbuild import probe
from envbuild.base.errors import BadInput
from envbuild.check.config import probe_config
from envbuild.check.report import ProbeReport, parse_probe_report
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
        path.write_bytes(probe_config(None))
        yield path


def find_python(typed: str) -> Path:
    """A program, a name on PATH, or an environment's folder. Links stay, or a virtualenv would be lost."""
    path = os.path.expanduser(typed)
    if not (found := shutil.which(path) or shutil.which(os.path.join(path or ".", "bin", "python"))):
        raise BadInput(
            f"There is no Python at {typed!r}.",
            "Name the program, or the folder of its virtualenv or conda environment.",
        )
    return Path(found).absolute()


def started_by(python: Path) -> Path:
    """The interpreter itself, where `python` may be a script that starts one, as pyenv's are."""
    question = "import sys; assert sys.version_info >= (3, 6); print(sys.executable)"
    with suppress(OSError, subprocess.SubprocessError):
        command = [str(python), "-B", "-c", question]
        answer = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=60
        )
        if (real := Path(os.fsdecode(answer.stdout).strip().rpartition("\n")[2])).is_file():
            return real
    raise BadInput(f"{python} does not start as Python 3.6 or newer.", f"Try `{python} --version`.")

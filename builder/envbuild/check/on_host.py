"""Starts the probe: on the driver alone, in a user's Python, or in an image that has no copy of it."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from envbuild.base.errors import BadInput
from envbuild.base.process import log_command, log_output, report_failure, run_program
from envbuild.base.terminal import say
from envbuild.check.config import PROBE_FOLDER, probe_config
from envbuild.check.report import ProbeReport, parse_probe_report
from envbuild.matrix.hosts import Host
from envbuild.probe.config import Config
from envbuild.probe.gpus import find_gpus
from envbuild.probe.report import Report
from envbuild.probe.runner import STEP_SECONDS_WITH_JIT, Runner

_MOUNTED_PROBE, _MOUNTED_CONFIG = "/envbuild-probe", "/envbuild-probe.json"
_WITH_ITS_PYTHON = (
    'for python in python python3; do command -v $python >/dev/null && exec $python "$@"; done; '
    'echo "The image has no python on its PATH." >&2; exit 127'
)


@dataclass(frozen=True)
class ProbeOptions:
    """What the probe is asked to do."""

    cpu: bool = False
    soak_seconds: int = 0
    timeout: int | None = None
    framework: str | None = None
    compiles_ptx: bool = False  # Steps then get longer. Outside an image the probe cannot tell this itself.

    @property
    def flags(self) -> tuple[str, ...]:
        timeout = self.timeout or (STEP_SECONDS_WITH_JIT if self.compiles_ptx else None)
        return (
            "--json",
            *(["--cpu"] if self.cpu else []),
            *(["--soak", f"--soak-seconds={self.soak_seconds}"] if self.soak_seconds else []),
            *([f"--timeout={timeout}"] if timeout else []),
            *([f"--framework={self.framework}"] if self.framework else []),
        )


def query_driver() -> ProbeReport:
    """Starts CUDA in a child process, which a broken driver may crash or hang."""
    report = Report("gpu", None)
    with _config_file() as path:
        find_gpus(Runner(Config(str(path)), str(path.parent), None), report)
    return msgspec.convert(report.as_json(), ProbeReport)


def visible_part(host: Host, cuda: ProbeReport) -> Host:
    """NVML also lists the GPUs that CUDA_VISIBLE_DEVICES hides, such as an old one for the display."""
    seen = host.only([gpu.uuid for gpu in cuda.gpus if gpu.uuid])
    return seen if seen.gpus else host


def run_probe(python: Path, options: ProbeOptions) -> ProbeReport:
    """With the environment's programs first on PATH, as if it were activated, and writing no bytecode."""
    variables = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "1",
        "PATH": f"{python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
    }
    with _config_file() as path:
        command = [str(python), str(PROBE_FOLDER), f"--config={path}", *options.flags]
        log_command(command)
        with subprocess.Popen(
            command, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as child:
            try:
                stdout, stderr = child.communicate()
            finally:
                child.terminate()  # Unlike a kill, this lets it stop its workers.
    log_output(log := (stderr + stdout).decode(errors="replace"))
    if not stdout:
        say(report_failure("check", log, ""))
    return parse_probe_report((stdout or stderr).decode(errors="replace"))


@contextmanager
def mounted_probe(options: ProbeOptions) -> Iterator[tuple[dict[str, Path], tuple[str, ...]]]:
    """For an image that envbuild did not build: what to mount, by its place inside, and the command."""
    with _config_file() as path:
        arguments = _MOUNTED_PROBE, f"--config={_MOUNTED_CONFIG}", *options.flags
        mounts = {_MOUNTED_PROBE: PROBE_FOLDER, _MOUNTED_CONFIG: path}
        yield mounts, ("sh", "-c", _WITH_ITS_PYTHON, "sh", *arguments)


@contextmanager
def _config_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="envbuild-probe-") as folder:
        path = Path(folder, "config.json")
        path.write_bytes(probe_config(None))
        path.chmod(0o644)  # For an image's own user.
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
        answer = run_program([python, "-B", "-c", question], timeout=60, errors="surrogateescape")
        if not answer.returncode and (real := Path(answer.stdout.strip().rpartition("\n")[2])).is_file():
            return real
    raise BadInput(f"{python} does not start as Python 3.6 or newer.", f"Try `{python} --version`.")

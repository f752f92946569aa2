import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import envbuild.probe
from envbuild.check.config import probe_config
from envbuild.matrix.catalogue import environment

FOLDER = Path(envbuild.probe.__file__).parent


class Probe:
    """Runs the probe as users do: as a program, in a process of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.python = sys.executable
        self.scratch = folder / "scratch"
        self.scratch.mkdir()
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("CUDA_")}
        self.variables["TMPDIR"] = str(self.scratch)
        self.brief(None)

    def brief(self, name):
        (self.folder / "config.json").write_bytes(probe_config(name and environment(name)))

    def command(self, *options):
        return [self.python, FOLDER, "--config", self.folder / "config.json", *options]

    def text(self, *options, **variables):
        return subprocess.run(
            self.command(*options), env=self.variables | variables, capture_output=True, text=True
        )

    def __call__(self, *options, **variables):
        done = self.text("--json", *options, **variables)
        report = json.loads(done.stdout)
        assert report["ok"] == (done.returncode == 0), done.stderr
        return report | {
            "exit": done.returncode,
            "causes": [one["cause"] for one in report["findings"] if one["severity"] == "error"],
            "statuses": {one["name"]: one["status"] for one in report["checks"]},
        }

    def processes(self):
        """Those that were started for this probe and are still there."""
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if os.fsencode(f"TMPDIR={self.scratch}") in path.read_bytes():
                    found.append(path.parent.name)
        return found


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path)

"""A shipped environment's own Python and framework, from its lock, with no container or CUDA library."""

import json
import os
import subprocess
from pathlib import Path

import envbuild.probe
from envbuild.lock.downloads import Downloads
from envbuild.lock.lockfile import read_lock
from envbuild.lock.toolbox import whole_python
from envbuild.matrix.catalogue import environment
from envbuild.packages.entries import extract
from envbuild.packages.wheel import wheel_entries

IMAGES = Path(__file__).parents[2] / "images"
SCRIPTS = Path(__file__).with_name("without_gpu")


class RealPython:
    def __init__(self, name, folder, wanted=lambda wheel: not wheel.startswith("nvidia-")):
        downloads = Downloads(environment(name))
        lock = read_lock(IMAGES / name / "envbuild.lock")
        version = downloads.environment.python
        self.program = whole_python(downloads, lock.conda)
        wheels = [one for one in lock.pip if one.file.endswith(".whl") and wanted(one.name)]
        for wheel, archive in zip(wheels, downloads.fetch_all("pip", wheels), strict=True):
            extract(wheel_entries(archive, wheel.name, str(folder), version), folder)
        self.site = folder / f"lib/python{version}/site-packages"
        (self.site / "probe").symlink_to(Path(envbuild.probe.__file__).parent)
        self.variables = {"PYTHONPATH": str(self.site), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(self, script, *arguments):
        """The JSON that a script of `without_gpu` prints last."""
        command = [self.program, SCRIPTS / script, *arguments]
        done = subprocess.run(command, env=os.environ | self.variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

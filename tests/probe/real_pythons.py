"""A shipped environment's own Python and framework, from its lock, with no container."""

import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import envbuild.probe
from envbuild.fetch.downloads import Downloads, Origins
from envbuild.fetch.tools import unpack_python, unpack_tools
from envbuild.image.own_files import own_entries
from envbuild.matrix.catalogue import environment
from envbuild.model.image_paths import IN_IMAGE
from envbuild.model.lock import read_lock
from envbuild.packages.entries import extract
from envbuild.packages.wheel import wheel_entries

IMAGES = Path(__file__).parents[2] / "images"
SCRIPTS = Path(__file__).with_name("without_gpu")


class RealPython:
    def __init__(self, name, folder, wanted=lambda wheel: not wheel.startswith("nvidia-")):
        downloads = Downloads(Origins.of(chosen := environment(name)))
        lock = read_lock(IMAGES / name / "envbuild.lock")
        version = chosen.python
        self.program = unpack_python(downloads, lock.conda)
        wheels = [one for one in lock.pip if one.file.endswith(".whl") and wanted(one.name)]
        for wheel, archive in zip(wheels, downloads.fetch_all("pip", wheels), strict=True):
            extract(wheel_entries(archive, wheel.name, str(folder), version), folder)
        self.site = folder / f"lib/python{version}/site-packages"
        (self.site / "probe").symlink_to(Path(envbuild.probe.__file__).parent)
        self.variables = {"PYTHONPATH": str(self.site), "PYTHONDONTWRITEBYTECODE": "1"}
        for source in lock.pip:
            if source.file.endswith(".tar.gz"):
                self._add_modules(downloads.fetch("pip", source), source.name.removesuffix("-py"))
        if chosen.links_driver:  # It imports only where CUDA's libraries load.
            cuda = unpack_tools(
                downloads, [one for one in lock.conda if one.name in ("cudatoolkit", "cudnn")]
            )
            stub = next(
                one
                for one in own_entries(downloads, chosen, lock, IN_IMAGE)
                if IN_IMAGE.cpu_stubs[1:] in one.path
            )
            (folder / "libcuda.so.1").write_bytes(stub.read())
            self.variables["LD_LIBRARY_PATH"] = f"{cuda}/lib:{folder}"

    def _add_modules(self, archive, name):
        """Nothing is built: the source-only packages that frameworks import work as plain Python."""
        with tarfile.open(archive) as source:
            for member in source:
                if module := re.fullmatch(rf"[^/]+/(?:src/)?({re.escape(name)}(/\w+)*\.py)", member.name):
                    (self.site / module[1]).parent.mkdir(parents=True, exist_ok=True)
                    (self.site / module[1]).write_bytes(source.extractfile(member).read())

    def run(self, script, *arguments):
        """The JSON that a script of `without_gpu` prints last."""
        command = [self.program, SCRIPTS / script, *arguments]
        done = subprocess.run(command, env=os.environ | self.variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

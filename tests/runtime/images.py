"""Small images that can really run, made of this machine's BusyBox."""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

from envbuild.model import image_paths
from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci.layout import write_layout
from envbuild.oci.store import Store
from tests.support import made_up_images
from tests.support.made_up_images import FOLDER, Link, tar_of
from tests.support.servers import tool


def with_libraries(*programs):
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    paths = sorted({*map(str, programs), *re.findall(r"(/\S+) \(0x", listing)})
    contents = {}
    for path in paths:
        with open(path, "rb") as file:
            contents[path] = file.read()
    return contents


@cache
def shell_layer():
    busybox = tool("busybox")
    applets = set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}
    system = {"/tmp": FOLDER, "/etc/passwd": b"root:x:0:0::/root:/bin/sh\n", "/etc/group": b"root:x:0:\n"}
    return tar_of(
        system | with_libraries(busybox) | {f"/bin/{name}": Link(busybox) for name in sorted(applets)}
    )


def image_from(store, tars, **settings):
    settings = {"Env": ["PATH=/opt/envbuild/bin:/bin"], "Cmd": ["true"]} | settings
    return made_up_images.image_from(
        store, *tars, compress=partial(gzip.compress, compresslevel=1, mtime=0), **settings
    )


def layout_of(folder, files=None, *, name="tiny", more_layers=(), **settings):
    """An OCI layout folder, which the commands take as TARGET. With a `name`, it passes for envbuild's."""
    own = {
        IN_IMAGE.entry_point: b'#!/bin/sh\nexec "$@"\n',
        image_paths.WORKDIR: FOLDER,
        image_paths.USER_BASE: FOLDER,
    }
    if name:
        settings = {"Labels": {image_paths.NAME_LABEL: name}, "Entrypoint": [IN_IMAGE.entry_point]} | settings
    with tempfile.TemporaryDirectory() as scratch:
        tars = [shell_layer(), *more_layers, tar_of((own if name else {}) | (files or {}))]
        write_layout(folder, "image", image_from(Store(Path(scratch, "store")), tars, **settings))
    return folder


def check_that_prints(report):
    """Stands in for the probe where a test is about what happens around it. It reports its flags."""
    text = json.dumps({"findings": [], "environment": "$*"} | report, indent=2)
    return {IN_IMAGE.check: f"#!/bin/sh\necho starting >&2\ncat <<END\n{text}\nEND\n".encode()}


CPU_PASS = {
    "ok": True,
    "device": "cpu",
    "checks": [{"name": name, "status": "pass", "max_error": 1e-7} for name in ("conv", "lstm")],
}


def python_layer():
    """This very Python, with its standard library and no packages."""
    python, library = Path(sys.executable).resolve(), Path(os.__file__).parent
    # What these extensions link to is most of the size.
    heavy = ("_tkinter", "_sqlite3", "_ssl", "_curses", "_test", "_dbm", "_gdbm", "readline", "nis")
    extensions = [path for path in library.glob("lib-dynload/*.so") if not path.name.startswith(heavy)]
    unwanted = {"site-packages", "dist-packages", "test", "idlelib", "lib2to3", "tkinter", "ensurepip"}
    unwanted.add("sitecustomize.py")  # Debian's would hide the made-up framework's.
    sources = [path for path in library.rglob("*.py") if not unwanted & set(path.relative_to(library).parts)]
    files = {str(path): path.read_bytes() for path in sources}
    return tar_of(files | with_libraries(python, *extensions) | {"/bin/python3": Link(str(python))})

"""Describes the imported framework: its build, its files, and the CUDA and cuDNN that load for it."""

import csv
import ctypes
import glob
import os
from typing import Dict, List, NamedTuple, Optional

from . import libraries
from .backends.base import Backend
from .config import numbers
from .report import Json


class _Libraries:
    def __init__(self, already_there: bool) -> None:
        self.already_there = already_there
        self.built_with: Dict[str, Optional[str]] = {}  # The CUDA of each, which sets its driver floor.
        self.unloadable: Dict[str, str] = {}  # The loader's words, by cause.

    def load(self, name: str, version: Optional[str], cause: str) -> Optional[ctypes.CDLL]:
        try:
            return libraries.load(name, None if self.already_there else version)
        except OSError as error:
            self.unloadable[cause] = str(error)
            return None

    def cuda(self, wanted: Optional[str]) -> Optional[str]:
        soname = libraries.runtime_soname(wanted) if wanted else None
        cudart = self.load("libcudart", soname, "cuda-library-missing")
        if not cudart and not self.already_there:
            return None
        version = (libraries.runtime_version(cudart) if cudart else None) or wanted
        self.built_with["The CUDA runtime"] = version
        return version

    def cudnn(self, wanted: Optional[str]) -> Optional[str]:
        cudnn = self.load("libcudnn", wanted and wanted.split(".")[0], "cudnn-missing")
        if not cudnn:
            return wanted if self.already_there else None
        cudnn.cudnnGetVersion.restype = cudnn.cudnnGetCudartVersion.restype = ctypes.c_size_t
        version = libraries.cudnn_version(cudnn.cudnnGetVersion())
        self.built_with[f"cuDNN {version}"] = libraries.cuda_version(cudnn.cudnnGetCudartVersion())
        return version


def describe(backend: Backend, environment: Optional[Json]) -> Json:
    build = backend.build()
    claims = owners(build.folder)
    # Someone may have installed another release over the image's own.
    as_built = (
        environment if environment and numbers(environment["version"]) == numbers(build.version) else {}
    )
    found = _Libraries(build.libraries_loaded)
    # TensorFlow 1.14 to 2.2 say only "10".
    cuda = build.cuda if build.cuda and libraries.runtime_soname(build.cuda) else as_built.get("cuda")
    with_cudnn = build.with_cuda and backend.uses_cudnn
    return {
        "framework": {
            "version": build.version,
            "path": build.folder,
            "distributions": [one.name for one in claims if one.on_disk or len(claims) == 1],
            "cuda_build": build.with_cuda,
            "cuda": found.cuda(cuda) if build.with_cuda else None,
            "uses_cudnn": backend.uses_cudnn,
            "cudnn": found.cudnn(build.cudnn or as_built.get("cudnn")) if with_cudnn else None,
        },
        "owners": [one.name for one in claims],
        "as_built": bool(as_built),
        "built_with": found.built_with,
        "unloadable": found.unloadable,
    }


class Owner(NamedTuple):
    """A distribution that claims a package's compiled files."""

    name: str  # With its version.
    on_disk: bool


def owners(package_folder: str) -> List[Owner]:
    """By the sizes in each RECORD, which tell two builds apart without reading a gigabyte."""
    site, package = os.path.split(package_folder)
    prefixes = (package + "/", package + "_core/")  # TensorFlow 1.15 to 2.1 keep their code in the second.
    found = []
    for record in sorted(glob.glob(os.path.join(glob.escape(site), "*.dist-info", "RECORD"))):
        with open(record, encoding="utf-8", errors="replace", newline="") as file:
            rows = csv.reader(line for line in file if line.startswith(prefixes))
            sizes = {os.path.join(site, row[0]): row[-1] for row in rows if row[0].endswith(".so")}
        if sizes:
            name, _, version = os.path.splitext(os.path.basename(os.path.dirname(record)))[0].partition("-")
            on_disk = all(
                os.path.exists(path) and str(os.path.getsize(path)) == sizes[path] for path in sizes
            )
            found.append(Owner(f"{name.replace('_', '-')} {version}", on_disk))
    return found

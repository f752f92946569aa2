"""Holds the matrix to what the libraries in the shipped images really contain."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from envbuild.audit import read_audit_report
from envbuild.manifest.project import load_project
from envbuild.matrix import catalogue, cuda
from envbuild.matrix.fit import fit, route
from envbuild.matrix.gpus import capabilities
from envbuild.matrix.hosts import Gpu, Host
from envbuild.matrix.releases import builds
from envbuild.oci.store import Store
from envbuild.workflows.build import build_image
from tests.support.servers import short_folder

PROPOSE_ROW = Path(__file__).parents[2] / "scripts/propose_row.py"
DRIVERS = sorted({driver for one in cuda.toolkits().values() for driver in (one.driver, one.floor)})


@pytest.fixture(autouse=True)
def passing_home(monkeypatch):
    """Kept, the shipped images and their downloads would take 60 GB."""
    with short_folder() as home:
        monkeypatch.setenv("ENVBUILD_HOME", str(home))
        yield


@pytest.mark.heavy
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("name", catalogue.shipped())
def test_the_row_agrees_with_the_libraries(name):
    stated = catalogue.environment(name).libraries
    real = read_audit_report(build_image(load_project(name)).image, Store()).libraries

    for capability in capabilities():
        gpus = (Gpu("GPU", capability),)
        assert route(stated[0], capability) == route(real[0], capability), (capability, real[0])
        assert fit(stated, Host(gpus)).fits == fit(real, Host(gpus)).fits, (capability, real)
        for host in (Host(gpus, driver) for driver in DRIVERS):
            if fit(stated, host).fits:
                assert fit(real, host).fits, f"`resolve` would offer what `audit` rejects on {host}: {real}"


# Before CUDA 11 no driver may be older than the toolkit, so there the version of PTX decides nothing.
WITH_PTX = {
    build.line: build for build in builds("tensorflow") if build.row.ptx_isa and not build.has_older_cudnn
}


@pytest.mark.heavy
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("line", WITH_PTX)
def test_the_row_states_the_kernels_of_its_wheel(line):
    build = WITH_PTX[line]
    command = [sys.executable, PROPOSE_ROW, build.row.package, str(build.version)]
    (read,) = yaml.load(subprocess.check_output(command), yaml.BaseLoader)
    for stated, real in ((build.row, read), (build.row.other_kernels, read.get("other_kernels"))):
        assert (stated and [list(stated.sass), list(stated.ptx), stated.ptx_isa]) == (
            real and [real["sass"], real["ptx"], real["ptx_isa"]]
        )

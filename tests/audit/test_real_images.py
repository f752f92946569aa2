"""Small layers that break real images, and healthy images that envbuild did not make."""

import os
import posixpath
import shutil
import subprocess
import sys
import tarfile
import zipfile
from functools import cache
from pathlib import Path

import msgspec
import pytest

from envbuild.audit import audit_image, audit_python
from envbuild.audit.frameworks import python_frameworks
from envbuild.audit.interpreter import python_at
from envbuild.audit.system import System
from envbuild.base.blobs import digest_of_file
from envbuild.inspect.layers import read_indexes
from envbuild.inspect.tree import HostTree, ImageTree
from envbuild.manifest.project import load_project
from envbuild.matrix.catalogue import shipped
from envbuild.matrix.hosts import Host, parse_host
from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci import spec
from envbuild.oci.store import Store
from envbuild.workflows.build import build_image
from tests.support.binaries import library
from tests.support.made_up_images import GONE, Link, cudnn7, image_from, installed
from tests.support.rig import tool

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600)]

TF, TORCH = "tf1.15-cu10.0", "torch1.13-cu11.7"
JAX = next(name for name in shipped() if name.startswith("jax"))


class Real:
    """A built image, and the layers that users' commands would put over it."""

    def __init__(self, name, store, downloads):
        project = load_project(name)
        self.image = build_image(project, store).image
        self.tree = ImageTree(read_indexes(self.image, store))
        self.python = project.environment.python
        self.site = IN_IMAGE.site_packages(self.python)
        self.downloads = downloads

    def named(self, start):
        paths = [path for path in self.tree.paths() if posixpath.basename(path).startswith(start)]
        assert paths, start
        return paths

    def deleted(self, start):
        return dict.fromkeys(self.named(start), GONE)

    def replaced(self, start, data):
        return {self.tree.real(self.named(start)[0]): data}

    def uninstalled(self, name):
        (record,) = self.tree.glob(self.site, f"{name}-*.dist-info")
        files = (row.partition(",")[0] for row in self.tree.text(f"{record}/RECORD").splitlines())
        return {posixpath.normpath(f"{self.site}/{file}"): GONE for file in files} | {record: GONE}

    def wheel(self, requirement, *, records=True):
        folder = self.downloads / requirement
        options = ["--no-deps", "--only-binary=:all:", f"--python-version={self.python}", f"--dest={folder}"]
        run(sys.executable, "-m", "pip", "download", *options, requirement)
        with zipfile.ZipFile(next(folder.iterdir())) as wheel:
            names = [
                one
                for one in wheel.namelist()
                if not one.endswith("/") and (records or ".dist-info" not in one)
            ]
            return {f"{self.site}/{name.rpartition('.data/purelib/')[2]}": wheel.read(name) for name in names}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    downloads = tmp_path_factory.mktemp("wheels")
    yield cache(lambda name: Real(name, Store(), downloads))
    shutil.rmtree(downloads)


def errors(findings):
    return {one.cause for one in findings if one.severity == "error"}


STUB = {"/usr/local/nvidia/lib64/libcuda.so.1": library("libcuda.so.1")}
BREAKAGES = {
    "cpu wheel over the gpu build": (
        TF,
        lambda it: it.uninstalled("tensorflow") | it.wheel("tensorflow==1.15.4"),
        "cpu-only-build",
    ),
    "cpu files without records": (
        TF,
        lambda it: it.wheel("tensorflow==1.15.4", records=False),
        "cpu-only-build",
    ),
    "older cpu wheel beside it": (
        TF,
        lambda it: it.wheel("tensorflow==1.13.2", records=False),
        "cpu-only-build",
    ),
    "cublas deleted": (TF, lambda it: it.deleted("libcublas."), "cuda-library-missing"),
    "cudart's link dangles": (TF, lambda it: it.replaced("libcudart.so.10.0", GONE), "cuda-library-missing"),
    "cudnn deleted": (TF, lambda it: it.deleted("libcudnn."), "cudnn-missing"),
    "cudnn emptied": (TF, lambda it: it.replaced("libcudnn.so.7", b""), "cudnn-missing"),
    "cudnn 7.4": (TF, lambda it: it.replaced("libcudnn.so.7", cudnn7(7402)), "cudnn-version-mismatch"),
    "protobuf 4": (
        TF,
        lambda it: it.uninstalled("protobuf") | it.wheel("protobuf==4.24.4"),
        "python-package-conflict",
    ),
    "gast upgraded": (
        TF,
        lambda it: it.uninstalled("gast") | it.wheel("gast==0.4.0"),
        "python-package-conflict",
    ),
    "driver stub under tensorflow": (TF, lambda _: STUB, "gpu-not-exposed"),
    "cudnn's part deleted": (TORCH, lambda it: it.deleted("libcudnn_cnn_train."), "cudnn-missing"),
    "cudnn 7 named as 8": (
        TORCH,
        lambda it: it.replaced("libcudnn.so.8", cudnn7()),
        "cudnn-version-mismatch",
    ),
    "cublasLt cut short": (
        TORCH,
        lambda it: it.replaced("libcublasLt.so", library(data=bytes(999))[:500]),
        "cuda-library-missing",
    ),
    "typing-extensions uninstalled": (
        TORCH,
        lambda it: it.uninstalled("typing_extensions"),
        "python-package-conflict",
    ),
    "zlib deleted": (TORCH, lambda it: it.deleted("libz.so"), "system-library-missing"),
    "torch's kernels deleted": (TORCH, lambda it: it.deleted("libtorch_cuda_cu."), "python-package-conflict"),
    "jax's plugins uninstalled": (
        JAX,
        lambda it: it.uninstalled("jax_cuda*_pjrt") | it.uninstalled("jax_cuda*_plugin"),
        "cpu-only-build",
    ),
    "jax's plugin of another release": (
        JAX,
        lambda it: it.uninstalled("jax_cuda*_plugin") | installed("jax-cuda13-plugin", "0.8.0", site=it.site),
        "python-package-conflict",
    ),
    "cufft links to itself": (
        JAX,
        lambda it: {path: Link(path) for path in it.named("libcufft.so")},
        "cuda-library-missing",
    ),
    "ptxas deleted": (JAX, lambda it: it.deleted("ptxas"), "cuda-library-missing"),
    "libdevice deleted": (JAX, lambda it: it.deleted("libdevice."), "cuda-library-missing"),
    "cudnn's engines deleted": (JAX, lambda it: it.deleted("libcudnn_engines_precompiled"), "cudnn-missing"),
}


@pytest.mark.parametrize("name", [TF, TORCH, JAX])
def test_a_built_image_has_no_finding(real, name):
    assert audit_image(real(name).image, Store(), Host(), fresh=True) == []


@pytest.mark.parametrize(("name", "layer", "cause"), BREAKAGES.values(), ids=BREAKAGES)
def test_a_breakage_gets_its_cause_and_no_other(real, name, layer, cause):
    broken = image_from(Store(), layer(real(name)), base=real(name).image, compress=bytes)
    assert errors(audit_image(broken, Store(), Host())) == {cause}


@pytest.mark.parametrize(
    ("name", "gpu", "driver", "expected"),
    [
        (TF, "RTX 2070", "410.48", set()),
        (TF, "RTX 2070", "396.26", {"driver-too-old"}),
        (TF, "RTX 3090", "535", {"gpu-arch-unsupported"}),
        (TORCH, "RTX 4090", "535", set()),
        (TORCH, "H100", "535", {"gpu-arch-unsupported"}),
        (JAX, "A100", "470", {"driver-too-old"}),
    ],
)
def test_hosts_are_judged_by_the_real_libraries(real, name, gpu, driver, expected):
    assert errors(audit_image(real(name).image, Store(), parse_host(gpu, driver))) == expected


def by_pip(prefix):
    run(sys.executable, "-m", "venv", prefix)
    run(
        prefix / "bin/pip",
        "install",
        "--no-cache-dir",
        "--no-compile",
        "torch==2.2.2" if sys.version_info >= (3, 12) else "torch==1.13.1",
        "numpy<2",
    )
    return "torch"


def by_conda(prefix):
    settings = os.environ | {"CONDA_OVERRIDE_CUDA": "11.2", "MAMBA_ROOT_PREFIX": str(prefix.parent / "root")}
    # Left alone, micromamba trusts only the certificates that were installed beside it.
    settings["MAMBA_SSL_VERIFY"] = os.environ.get("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt")
    packages = "python=3.9", "tensorflow=2.6.2=cuda112*", "protobuf<3.21"
    run(tool("micromamba"), "create", "-y", "-p", prefix, "-c", "conda-forge", *packages, env=settings)
    shutil.rmtree(prefix.parent / "root")
    return "tensorflow"


@pytest.mark.parametrize("install", [by_pip, by_conda])
def test_a_healthy_image_made_without_envbuild_gets_no_error(install, tmp_path):
    try:
        module = install(prefix := tmp_path / "env")
        script = f"import {module}; print(open('/proc/self/maps').read())"
        maps = run(prefix / "bin/python", "-c", script, env={})
        mapped = {word for word in maps.split() if word.startswith("/") and os.path.isfile(word)}

        # What the audit loads on paper is what the real loader loaded.
        system = System(HostTree(str(prefix)), {}, is_image=False, home="/nowhere")
        (found,) = python_frameworks(system, python_at(system, f"{prefix}/bin/python"))
        at_import = (one for one in found.process.libraries if one.name != "libtorch_cuda_linalg.so")
        assert {os.path.realpath(one.path) for one in at_import} <= mapped
        assert errors(on_host := audit_python(prefix, Host())) == set(), on_host

        store = Store(tmp_path / "store")
        findings = audit_image(packed(store, prefix, mapped), store, parse_host("V100", "535"))
        assert errors(findings) == set(), findings
    finally:
        shutil.rmtree(tmp_path)


def packed(store, prefix, mapped):
    """An image of the environment, and of the files of this system that importing it used."""
    outside = {path for path in mapped if not path.startswith(str(prefix))}
    folders = {Path(path).parent for path in outside if ".so" in path}
    aliases = {str(one) for folder in folders for one in folder.iterdir() if os.path.realpath(one) in outside}
    links = [one for one in (prefix / "bin").glob("python*") if one.is_symlink()]
    layer = prefix.parent / "layer.tar"
    with tarfile.open(layer, "w") as archive:
        archive.add(prefix)
        archive.dereference = True
        for path in sorted(
            {
                *outside,
                *aliases,
                *(os.path.join(one.parent, one.readlink()) for one in links),
                "/etc/ld.so.cache",
            }
        ):
            if not path.startswith(str(prefix)):
                archive.add(path)
    shutil.rmtree(prefix)
    descriptor = spec.Descriptor(spec.LAYER, digest_of_file(layer), layer.stat().st_size)
    empty = image_from(store, variables={"PATH": f"{prefix}/bin", "LD_LIBRARY_PATH": None})
    store.adopt(layer, descriptor.digest)
    empty.config["rootfs"]["diff_ids"].append(descriptor.digest)
    manifest = msgspec.structs.replace(empty.manifest, layers=(descriptor,))
    return image_from(store, base=spec.Image(b"", manifest, empty.config, store.path))

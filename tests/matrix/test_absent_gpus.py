"""Puts GPU code through the real compilers, for GPUs that are not there. No test here is a GPU pass."""

import os
import re
import shutil
import struct
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from envbuild.base.paths import IMAGES
from envbuild.fetch import mirrors
from envbuild.fetch.downloads import Downloads, Origins
from envbuild.image.own_files import GUEST
from envbuild.inspect.fatbin import FatbinReader, main_kernels, unpacked
from envbuild.matrix import catalogue, cuda
from envbuild.matrix.catalogue import applications, through_ptx
from envbuild.matrix.environments import triton_libraries
from envbuild.matrix.fit import lowest_driver, route
from envbuild.matrix.gpus import capabilities
from envbuild.matrix.releases import builds
from envbuild.model.environment import GpuLibrary
from envbuild.model.lock import read_lock
from envbuild.model.versions import numbers
from envbuild.packages.conda import conda_entries
from envbuild.packages.wheel import wheel_entries
from tests.probe.real_pythons import RealPython
from tests.support.servers import short_folder

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600)]

SCRIPTS = Path(__file__).with_name("without_gpu")
TRITONS = sorted({build.row.triton for build in builds("torch") if build.row.triton}, key=numbers)
FROM_VOLTA = [one for one in capabilities() if numbers(one) >= (7, 0)]
EMPTY_KERNEL = b".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry nothing() { ret; }\n"
MAX_PTX = 64 << 20  # Longer texts are left out. cuSPARSELt has one of millions of lines.
GPU_PACKAGES = re.compile(r"tensorflow(-gpu)?$|torch$|kaldi$|jax-cuda|nvidia-|cud|libcu")


@pytest.fixture
def scratch(monkeypatch):
    """Takes the downloads too, and is deleted at once. Kept, they would come to 30 GB."""
    with short_folder() as folder:
        monkeypatch.setenv("ENVBUILD_HOME", str(folder / "home"))
        yield folder


def install(requirement, folder):
    command = [find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "--no-cache", "--system-certs"]
    options = ["--python", sys.executable, "--default-index", mirrors.pypi(), "--target", folder]
    subprocess.run([*command, *options, requirement], check=True)


@pytest.fixture(scope="module")
def ptxas_of():
    """The ptxas of a toolkit, or of the oldest that the index has."""
    with short_folder() as root:

        def find(toolkit):
            toolkit = max(toolkit, "11.7", key=numbers)
            name = "nvidia-cuda-nvcc" + (f"-cu{numbers(toolkit)[0]}" if numbers(toolkit) < (13,) else "")
            if not (root / toolkit).exists():
                install(f"{name}=={toolkit}.*", root / toolkit)
            return next((root / toolkit).rglob("bin/ptxas"))

        yield find


def complaint(ptxas, text, target):
    """What ptxas has against this PTX, if anything."""
    with short_folder() as folder:
        (folder / "kernel.ptx").write_bytes(text)
        command = [ptxas, f"-arch=sm_{target.replace('.', '')}", "--compile-only", "kernel.ptx"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        return (done.stderr or "It failed.") if done.returncode else ""


def release_of(ptxas):
    return re.search(r"release (\d+\.\d+)", subprocess.check_output([ptxas, "--version"], text=True))[1]


def claimed(name):
    libraries = catalogue.environment(name).libraries
    return [one for one in capabilities() if lowest_driver(libraries, one)]


def stated_ptxas(triton, capability):
    return next((one.cuda for one in triton_libraries(triton) if route(one, capability) != "none"), None)


@pytest.mark.parametrize("triton", [one for one in TRITONS if numbers(one) >= (3,)])
def test_triton_compiles_for_just_the_gpus_in_the_table(triton, scratch):
    for requirement in (f"triton=={triton}.*", "setuptools", "filelock"):
        install(requirement, scratch)
    variables = os.environ | {"PYTHONPATH": str(scratch), "TRITON_CACHE_DIR": str(scratch / "cache")}

    def compile_for(*gpus):
        command = [sys.executable, SCRIPTS / "triton_kernel.py", *gpus]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    stated = {one: ptxas for one in FROM_VOLTA if (ptxas := stated_ptxas(triton, one))}
    done = compile_for(*stated)
    assert done.returncode == 0, done.stderr
    assert list(map(release_of, done.stdout.splitlines())) == list(stated.values())
    for capability in sorted(set(FROM_VOLTA) - set(stated)):
        done = compile_for(capability)
        assert done.returncode != 0
        assert f"sm_{capability.replace('.', '')}" in done.stderr


@pytest.mark.parametrize("triton", [one for one in TRITONS if numbers(one) < (3,)])
def test_the_ptxas_of_triton_2_is_the_one_in_the_table(triton, scratch):
    """Its compiler does not start without a driver."""
    install(f"triton=={triton}.*", scratch)
    (ptxas,) = scratch.rglob("bin/ptxas")
    found = {one: None if complaint(ptxas, EMPTY_KERNEL, one) else release_of(ptxas) for one in FROM_VOLTA}
    assert found == {capability: stated_ptxas(triton, capability) for capability in FROM_VOLTA}


@pytest.mark.parametrize("name", [one for one in catalogue.shipped() if one.startswith("jax")])
def test_xla_compiles_for_each_gpu_that_the_row_claims(name, scratch):
    python = RealPython(name, scratch, lambda wheel: not re.match("nvidia-(?!cuda-nvcc|nvvm)", wheel))
    assert python.run(SCRIPTS / "xla_kernel.py", *claimed(name)) == {
        one: {"targets": [one.replace(".", "")], "has_machine_code": True} for one in claimed(name)
    }


def files_of(name, wanted):
    """The path and entry of each file in those of an environment's packages whose names match."""
    wanted = catalogue.environment(name)
    lock, downloads = read_lock(IMAGES / name / "envbuild.lock"), Downloads(Origins.of(wanted))
    for kind, packages in (("pip", lock.pip), ("conda", lock.conda)):
        for package in (one for one in packages if wanted.match(one.name) and one.file):
            archive = downloads.fetch(kind, package)
            if kind == "pip":
                entries = wheel_entries(archive, package.name, "", wanted.python)
            else:
                entries = conda_entries(archive, package.filename, "", "")
            yield from ((package.name, one) for one in entries if one.kind == tarfile.REGTYPE)


@pytest.mark.parametrize("name", ["tf2.11-cu11.2", "tf2.15-cu12.2", "tf2.22-cu12.9"])
def test_the_ptxas_that_tensorflows_xla_gets_knows_each_gpu_that_the_row_claims(name, scratch):
    """TensorFlow's XLA itself compiles only for a device that is there."""
    for _, entry in files_of(name, re.compile("nvidia-cuda-nvcc")):
        if entry.path.endswith("bin/ptxas"):
            (scratch / "ptxas").write_bytes(entry.read())
    (scratch / "ptxas").chmod(0o755)
    assert not {
        one: said for one in claimed(name) if (said := complaint(scratch / "ptxas", EMPTY_KERNEL, one))
    }


def ptx_samples(binary):
    """The shortest PTX of each distinct target and version, with the machine code that lies beside it."""
    shortest = {}
    for found in re.finditer(b"\x50\xed\x55\xba\x01\x00\x10\x00", binary):
        at = found.start() + 16
        end, sass, ptx = at + struct.unpack_from("<Q", binary, at - 8)[0], set(), []
        while at < end:
            kind, header, size, packed, capability, flags = struct.unpack_from("<H2xIQI8xI8xQ", binary, at)
            if kind == 1:
                ptx.append((binary[at + header : at + header + (packed or size)], flags))
            else:
                sass.add(f"{capability / 10:.1f}")
            at += max(header, 48) + size
        for stored, flags in ptx:
            opening = re.search(
                rb"\.version (\S+)\s+\.target sm_(\d+)(\d[af]?)", unpacked(stored, flags, 1024)
            )
            key = tuple(sorted(sass)), opening[1].decode(), f"{opening[2].decode()}.{opening[3].decode()}"
            # The very shortest hold no kernel.
            if key not in shortest or abs(len(stored) - 4000) < abs(len(shortest[key][0]) - 4000):
                shortest[key] = stored, flags
    texts = {key: unpacked(*entry, MAX_PTX) for key, entry in shortest.items()}
    return {key: text.rstrip(b"\0") for key, text in texts.items() if len(text) < MAX_PTX}


def oldest_toolkit(driver, capability):
    """The one that has the oldest compiler that a driver for this GPU may hold."""
    branch = max(numbers(driver)[0], int(capabilities()[capability].first_driver or 0))
    return next(one for one, facts in cuda.toolkits().items() if numbers(facts.driver)[0] >= branch)


@pytest.mark.parametrize("name", [one for one in catalogue.shipped() if one not in applications()])
def test_ptx_compiles_for_the_gpus_that_rely_on_it(name, ptxas_of, scratch):
    environment = catalogue.environment(name)
    own, compiled = [], set()
    for package, entry in files_of(name, GPU_PACKAGES):
        if not re.search(r"\.so[.\d]*$", entry.path):
            continue
        (reader := FatbinReader()).feed(binary := b"".join(entry.chunks))
        is_own = not re.match("nvidia-|cud|libcu", package) and not re.search("/lib(cu|nv)", entry.path)
        own += [reader.kernels] * is_own
        # NVIDIA's libraries choose among their kernels, so any machine code for a GPU serves it.
        sass = tuple({target for one in reader.kernels for target in one.sass})
        sets = [one.sass for one in main_kernels(reader.kernels)] if is_own else [sass]
        lacking = [
            (capability, one)
            for capability in claimed(name)
            for one in sets
            if one and route(GpuLibrary("", "", one), capability) == "none"
        ]
        for (beside, version, target), text in ptx_samples(binary).items() if lacking else ():
            for capability, one in lacking:
                serves = route(GpuLibrary("", "", ptx=(target,)), capability) == "ptx"
                if is_own and set(beside) == set(one) and numbers(target) <= numbers(capability):
                    toolkit = oldest_toolkit(lowest_driver(environment.libraries, capability), capability)
                    compiled.add(capability)
                elif not is_own and serves:
                    toolkit = oldest_toolkit(cuda.toolkit(cuda.cuda_of_ptx(version)).driver, capability)
                else:
                    continue
                chip = target if numbers(target) == numbers(capability) else capability
                assert not complaint(ptxas_of(toolkit), text, chip), (entry.path, version, target, capability)
                print(f"{Path(entry.path).name}: PTX {version} for {target} on {capability}, CUDA {toolkit}")
    assert any(own)
    assert compiled == set(through_ptx(environment))


def test_pytorch_1_13_calls_the_cufft_that_replaces_its_own(scratch):
    python = RealPython("torch1.13-cu11.7", scratch, lambda wheel: True)
    shutil.copy(GUEST / "envbuild_preload.py", python.site)
    tracing = {
        "LD_BIND_NOW": "1",
        "LD_DEBUG": "bindings",
        "LD_LIBRARY_PATH": f"{python.site}/nvidia/cufft/lib",
    }

    def providers(variables):
        """The files in which the loader finds the cuFFT functions that PyTorch calls."""
        command = [python.program, "-c", "import envbuild_preload, torch; torch.fft.rfft(torch.ones(8))"]
        done = subprocess.run(
            command, env=python.variables | tracing | variables, capture_output=True, check=True
        )
        calls = "Create|Destroy|SetAutoAllocation|SetStream|SetWorkArea|XtExec|XtMakePlanMany"
        binding = rf"/libtorch\w*\.so \[0\] to \S+/(\S+) \[0\]: normal symbol `cufft(?:{calls})'"
        return re.findall(binding, done.stderr.decode())

    assert providers({}) == ["libtorch_cuda_cpp.so"] * 7
    assert providers(catalogue.environment("torch1.13-cu11.7").variables) == ["libcufft.so.10"] * 7

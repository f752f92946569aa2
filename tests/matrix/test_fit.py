import pytest

from envbuild.matrix import catalogue
from envbuild.matrix.fit import cudnn_library, driver_floor, fit, lowest_driver, required_cuda, route
from envbuild.matrix.hosts import Gpu, Host, parse_host
from envbuild.model.environment import GpuLibrary


def verdict(name, gpu, driver):
    result = fit(catalogue.environment(name).libraries, parse_host(gpu, driver))
    return result.fits, [finding.cause for finding in result.findings]


@pytest.mark.parametrize(
    "name, gpu, driver, expected",
    [
        ("tf1.15-cu10.0", None, None, (None, [])),
        ("tf1.15-cu10.0", "RTX 2070", "410.48", (True, [])),
        ("tf1.15-cu10.0", "RTX 2070", "410.47", (False, ["driver-too-old"])),
        ("tf1.15-cu10.0", None, "410.104", (True, [])),
        ("tf1.15-cu10.0", None, "410", (True, [])),
        ("tf1.15-cu10.0", "GRID K520", "470", (False, ["gpu-arch-unsupported"])),
        # It has PTX that would compile, but cuDNN 7 and CUDA 10 end at Turing.
        ("tf1.15-cu10.0", "RTX 3090", "535", (False, ["gpu-arch-unsupported"])),
        ("tf1.15-cu10.0", "T4, A100", "535", (False, ["gpu-arch-unsupported"])),
        ("tf1.15-cu10.0", "K80", "535", (False, ["driver-dropped-gpu"])),
        ("tf1.8-cu9.0", "RTX 2070", "440", (True, ["gpu-arch-unsupported"])),
        ("torch1.13-cu11.7", "RTX 4090", "535", (True, [])),
        ("torch1.13-cu11.7", "RTX 4090", "470", (True, ["driver-too-old"])),
        ("torch1.13-cu11.7", "H100", "535", (False, ["gpu-arch-unsupported"])),
        ("torch2.6-cu12.4", "A100", "525.60.13", (True, [])),
        ("torch2.11-cu13.0", "V100", "535", (False, ["gpu-arch-unsupported", "driver-too-old"])),
        # Minor-version compatibility runs machine code, but compiles no newer PTX.
        ("tf2.22-cu12.9", "A100", "535", (True, [])),
        ("tf2.22-cu12.9", "H100", "535", (False, ["driver-too-old"])),
        ("tf2.22-cu12.9", "H100", "560", (True, ["compiled-at-start"])),
        ("tf2.22-cu12.9", "RTX 5090", "580", (True, ["compiled-at-start"])),
        ("tf2.22-cu12.9", "GTX 1080", "580", (True, [])),
    ],
)
def test_fit(name, gpu, driver, expected):
    assert verdict(name, gpu, driver) == expected


def test_the_floor_is_the_highest_over_the_libraries():
    libraries = [GpuLibrary("TensorFlow 1.8", "9.0", ("6.1",)), cudnn_library("7.1.4", "9.2")]
    host = parse_host("Quadro P4000", "384.183")
    assert fit(libraries[:1], host).fits
    (finding,) = fit(libraries, host).findings
    assert driver_floor(libraries) == "396.26"
    assert finding.cause == "driver-too-old"
    assert "cuDNN 7.1.4" in finding.message


@pytest.mark.parametrize(
    "sass, ptx, capability, expected",
    [
        (["8.6"], [], "8.9", "machine code"),
        (["8.6"], [], "8.0", "none"),
        (["8.6"], [], "9.0", "none"),
        (["8.6"], ["8.6"], "12.0", "ptx"),
        (["9.0"], ["9.0"], "10.0", "ptx"),
        (["10.0a"], ["10.0a"], "10.3", "none"),
        (["10.0a"], [], "10.0", "machine code"),
    ],
)
def test_route(sass, ptx, capability, expected):
    assert route(GpuLibrary("lib", "12.8", tuple(sass), tuple(ptx)), capability) == expected


@pytest.mark.parametrize(
    "cudnn, cuda, capability, works",
    [
        ("9.10.2", "12.9", "7.0", True),
        ("9", "12.9", "7.0", True),
        ("9.11.0", "12.9", "7.0", False),
        ("9.3.0", "12.5", "12.0", False),
        ("8.1.0", "11.2", "8.9", True),
        ("8.1.0", "10.2", "8.0", False),
        ("7.6.5", "10.0", "8.0", False),
    ],
)
def test_cudnn_has_its_own_range(cudnn, cuda, capability, works):
    assert bool(lowest_driver([cudnn_library(cudnn, cuda)], capability)) == works


@pytest.mark.parametrize(
    "cuda, required", [("10.0.130", "10.0"), ("10.2", "10.2"), ("12.9", "12.0"), ("13.9", "13.0")]
)
def test_required_cuda_allows_minor_version_compatibility(cuda, required):
    assert required_cuda([GpuLibrary("lib", cuda)]) == required


def test_a_gpu_that_the_table_has_not_heard_of():
    libraries = catalogue.environment("torch2.16-cu13.2").libraries
    assert fit(libraries, Host((Gpu("New", "12.3"),), "700")).fits
    assert not fit(libraries, Host((Gpu("Newer", "14.0"),), "700")).fits

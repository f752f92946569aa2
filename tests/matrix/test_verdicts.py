"""Verdicts that were once wrong, through the command line."""

import pytest

from envbuild.matrix import catalogue
from envbuild.matrix.fit import fit
from envbuild.matrix.hosts import Gpu, Host, parse_gpu, parse_host
from envbuild.matrix.resolve import resolve
from envbuild.model.versions import numbers
from tests.support.cli import causes_in, envbuild_json


def verdict(name, gpu, driver):
    return fit(catalogue.environment(name).libraries, parse_host(gpu, driver))


def test_tensorflow_2_20_does_not_fit_blackwell():
    code, report = envbuild_json("resolve", "tensorflow==2.20.0", "--gpu", "RTX 5090", "--driver", "580")
    assert (code, causes_in(report)) == (1, ["gpu-arch-unsupported"])
    assert "tf2.21-cu12.9" in report["nearest"]
    assert verdict("tf2.20-cu12.9", "H100", "580").fits


@pytest.mark.parametrize(
    "name, gpu, too_old, enough",
    [
        ("tf2.13-cu11.8", "A100", "450.80.02", "470.57.02"),
        ("tf2.15-cu12.2", "A100", "520.61.05", "525.60.13"),
        # On Hopper its other kernels need their PTX too, which is newer.
        ("tf2.13-cu11.8", "H100", "515.65.01", "520.61.05"),
        ("tf2.15-cu12.2", "H100", "525.60.13", "530.30.02"),
        ("tf2.11-cu11.2", "A100", "450.51.06", "450.80.02"),
        ("tf2.16-cu12.3", "H100", "520.61.05", "525.60.13"),
        ("tf2.18-cu12.5", "H100", "535.183.01", "550.54.14"),
    ],
)
def test_the_driver_that_ptx_needs_follows_from_its_version(name, gpu, too_old, enough):
    assert verdict(name, gpu, enough).fits
    assert {one.cause for one in verdict(name, gpu, too_old).findings if one.severity == "error"} == {
        "driver-too-old"
    }


@pytest.mark.parametrize(
    "name, gpu, driver, working_gpu, working_driver",
    [
        ("torch2.0-cu11.7", "A100", "515.65.01", "A100", "525.60.13"),
        ("torch2.1-cu11.8", "T4", "470", "T4", "535"),
        ("torch2.2.0-cu11.8", "T4", "470", "T4", "535"),
        ("torch2.8-cu12.8", "B300", "580", "B200", "580"),
        ("torch2.9-cu12.8", "B300", "580", "RTX 5090", "570"),
        ("torch2.6-cu12.4", "P100", "550", "V100", "550"),
    ],
)
def test_torch_compile_is_held_to_tritons_ptxas(name, gpu, driver, working_gpu, working_driver):
    result = verdict(name, gpu, driver)
    assert (result.fits, [one.cause for one in result.findings]) == (True, ["feature-unavailable"])
    assert result.findings[0].message.startswith("torch.compile ")
    assert not verdict(name, working_gpu, working_driver).findings


def test_a_build_with_its_own_ptxas_compiles_on_a_cuda_11_driver():
    assert not verdict("torch2.2-cu11.8", "T4", "470").findings


@pytest.mark.parametrize("minor", range(5, 15))
def test_tensorflow_has_the_cudnn_that_corrupts_masked_lstms_only_on_kepler(minor):
    usual, kepler = (
        resolve([f"tensorflow==2.{minor}.*"], parse_host(gpu, "470")).environment for gpu in ("T4", "K80")
    )
    assert (8, 9, 2) <= numbers(usual.cudnn) < (9,)
    assert any(pin.endswith(f"={usual.cudnn}") for pin in usual.pip + usual.conda)
    assert "CUDA_LAUNCH_BLOCKING" not in usual.variables
    assert [pin.rpartition("=")[2] for pin in kepler.pip + kepler.conda if "cudnn" in pin] == [kepler.cudnn]
    assert kepler.variables["CUDA_LAUNCH_BLOCKING"] == "1"
    assert catalogue.environment(kepler.name) == kepler


def test_pytorch_1_13_gets_a_cufft_that_works_on_ada():
    code, report = envbuild_json("resolve", "torch==1.13.1", "--gpu", "RTX 4090", "--driver", "535")
    assert code == 0
    assert "nvidia-cufft-cu11==10.9.0.58" in report["environment"]["packages"]
    assert report["environment"]["variables"]["ENVBUILD_TORCH_PRELOAD"] == "libcufft.so.10"


@pytest.mark.parametrize("gpu", ["GH200", "NVIDIA GH200 480GB", "GB200", "GB300", "GB10"])
def test_arm_only_machines_are_refused(gpu):
    code, report = envbuild_json("resolve", "torch", "--gpu", gpu, "--driver", "580")
    assert (code, causes_in(report)) == (1, ["cpu-unsupported"])
    assert "Arm" in report["findings"][0]["message"]


def test_a_python_that_is_installed_on_an_arm_machine_is_not_refused():
    libraries = catalogue.environment("torch2.6-cu12.4").libraries
    assert fit(libraries, parse_host("GH200", "580"), is_native=True).fits


@pytest.mark.parametrize(
    "name, capability, gib",
    [
        ("GRID A100D-40C", "8.0", 40),
        ("GRID A100DX-80C", "8.0", 80),
        ("GRID A100X-20C", "8.0", 20),
        ("GRID A100-3-20C", "8.0", 20),
        ("GRID A100D-1-10CME", "8.0", 10),
        ("GRID V100DX-16Q", "7.0", 16),
        ("GRID V100S-32C", "7.0", 32),
        ("GRID P100C-12Q", "6.0", 12),
        ("GRID T4-2B", "7.5", 2),
        ("GRID RTX6000P-24Q", "7.5", 24),
        ("GRID RTX6000-8Q", "7.5", 8),
        ("NVIDIA RTX6000-Ada-48Q", "8.9", 48),
        ("NVIDIA RTXA6000-12Q", "8.6", 12),
        ("NVIDIA A10-24Q", "8.6", 24),
        ("NVIDIA L40S-48C", "8.9", 48),
        ("NVIDIA H100XM-80C", "9.0", 80),
        ("NVIDIA H100L-94C", "9.0", 94),
        ("NVIDIA H200X-141C", "9.0", 140),
        ("NVIDIA RTX Pro 6000 Blackwell DC-24Q", "12.0", 24),
    ],
)
def test_virtual_gpus(name, capability, gib):
    gpu = parse_gpu(name)
    assert (gpu.capability, gpu.memory_bytes >> 30) == (capability, gib)


def test_a_shipped_pytorch_fits_an_rtx_5090_on_its_first_driver():
    listed = envbuild_json("list", "--gpu", "RTX 5090", "--driver", "570")[1]["environments"]
    assert [one for one in listed if one["framework"] == "torch" and one["fits"] and not one["findings"]]


def test_a_finding_names_the_gpus_that_it_concerns():
    gpus = Gpu("T4", "7.5"), Gpu("A100", "8.0"), Gpu("A30", "8.0")
    host = Host(gpus, "535", ("GPU-a", "GPU-b", "GPU-c"), (0, 1, 2))
    (found,) = fit(catalogue.environment("tf1.15-cu10.0").libraries, host).findings
    assert found.gpus == ("GPU-b", "GPU-c")

"""What the audit reads of PTX, Triton, cuDNN and cuFFT, and what it concludes for a host."""

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from envbuild.audit import audit_image
from envbuild.inspect.fatbin import FatbinReader
from envbuild.matrix.hosts import parse_host
from tests.support.binaries import fatbin, library
from tests.support.made_up_images import SITE, cudnn9, image_from, installed, nvidia_wheels, python, torch

LZ4, ZSTD = 0x2011, 0x8011


def ptx(target, flags=LZ4):
    text = f"\n.version 8.5\n.target {target}\n.address_size 64\n".encode()
    if flags == LZ4:
        # One newline, repeated 20 times, and then the text as literals.
        return b"\x1f\n\x01\x00\x01" + bytes([0xF0, len(text) - 15]) + text
    return zstandard.compress(text + bytes(range(256)) * 900) if flags == ZSTD else text


def framework(kernels, cuda="12.4"):
    """The made-up PyTorch, with other kernels or of another CUDA."""
    binary = library(None, ["libcudnn.so.9", "libcublas.so.12"], data=kernels)
    files = {"torch/lib/libtorch_cuda.so": binary, "torch/version.py": f"cuda = {cuda!r}\n"}
    cudnn = cudnn9(f"{SITE}/nvidia/cudnn/lib", 91002)
    return python() | nvidia_wheels() | torch() | cudnn | {f"{SITE}/{path}": files[path] for path in files}


@pytest.fixture
def audit(store):
    def audit(files, gpu, driver, **options):
        findings = audit_image(image_from(store, files, **options), store, parse_host(gpu, driver))
        return [
            one.cause for one in findings if one.cause != "cudnn-version-mismatch"
        ]  # Its cuDNN is for CUDA 12.

    return audit


@pytest.mark.parametrize("flags", [0x11, LZ4, ZSTD])
@pytest.mark.parametrize(
    "target, cause", [("sm_90a", "gpu-arch-unsupported"), ("sm_90", "compiled-at-start")]
)
def test_ptx_for_one_chip_serves_no_other(audit, flags, target, cause):
    files = framework(fatbin([80], [90], (8, 5), ptx(target, flags), flags), "12.8")
    assert audit(files, "RTX 5090", "580") == [cause]
    assert audit(files, "H100", "580") == ["compiled-at-start"]


@given(st.sampled_from([0x11, LZ4, ZSTD]), st.sampled_from(["", "a", "f"]), st.integers(1, 300))
def test_the_target_is_read_across_chunks(flags, suffix, step):
    data = fatbin([80], [100], (8, 8), ptx(f"sm_100{suffix}", flags), flags) * 2
    reader = FatbinReader()
    for start in range(0, len(data), step):
        reader.feed(data[start : start + step])
    assert [(one.ptx, one.count) for one in reader.kernels] == [((f"10.0{suffix}",), 2)]


@given(st.sampled_from([LZ4, ZSTD]), st.binary(max_size=600))
def test_damaged_ptx_counts_as_its_header_says(flags, code):
    (reader := FatbinReader()).feed(fatbin([], [90], code=code, flags=flags))
    assert [one.ptx for one in reader.kernels] == [("9.0",)]


def test_each_set_of_kernels_needs_the_driver_of_its_own_ptx(audit):
    files = framework(fatbin([75], [80], (7, 1)) * 70 + fatbin([75, 80], [80], (8, 4)) * 20)
    assert audit(files, "A100", "525") == ["compiled-at-start"]
    assert audit(files, "H100", "535") == ["driver-too-old"]


def test_triton_is_held_to_its_own_ptxas(audit):
    files = framework(fatbin([100]), "12.8") | installed("triton", "3.4.0")
    assert audit(files, "B300", "580") == ["feature-unavailable"]
    assert audit(files, "B200", "580") == []
    assert audit(files, "B300", "580", variables={"TRITON_PTXAS_PATH": "/usr/bin/ptxas"}) == []


def test_the_cufft_of_cuda_11_7_fails_on_ada(audit):
    files = framework(fatbin([86]), "11.7")
    mended = files | installed("nvidia-cufft-cu11", "10.9.0.58")
    assert audit(files, "RTX 4090", "535") == audit(mended, "RTX 4090", "535") == ["feature-unavailable"]
    assert audit(files, "RTX 3090", "535") == []
    assert audit(mended, "RTX 4090", "535", variables={"ENVBUILD_TORCH_PRELOAD": "libcufft.so.10"}) == []


@pytest.mark.parametrize("version, is_faulty", [(8100, True), (8901, True), (8902, False), (8907, False)])
def test_a_cudnn_that_corrupts_masked_lstms_is_named(store, version, is_faulty):
    core = library(data=fatbin([70], [80], (7, 2)))
    files = {
        "tensorflow/__init__.py": "#",
        "tensorflow/python/_pywrap_tensorflow_internal.so": core,
        "tensorflow/python/platform/build_info.py": "('cuda_version', '11.2'), ('cudnn_version', '8')",
    }
    cudnn = {
        "/usr/local/cuda/lib64/libcudnn.so.8": library("libcudnn.so.8", returns={"cudnnGetVersion": version})
    }
    image = image_from(store, python() | installed("tensorflow", "2.10.1", files) | cudnn)
    causes = [one.cause for one in audit_image(image, store, parse_host(None, None))]
    assert ("cudnn-rnn-corruption" in causes) == is_faulty

"""Libraries that only one feature of PyTorch needs. Where they do not fit a host, the rest still works."""

from envbuild.matrix.cuda import toolkit, triton_assemblers
from envbuild.matrix.environment import GpuLibrary

PRELOAD = "ENVBUILD_TORCH_PRELOAD"  # Names a library that replaces its namesake inside PyTorch.

_COMPILE = "torch.compile"
_OLDEST_FOR_COMPILE = "7.0"


def triton_libraries(triton: str) -> list[GpuLibrary]:
    """Triton assembles kernels with its own copies of ptxas, whatever CUDA is installed."""
    return [
        GpuLibrary(f"the ptxas of Triton {triton}", one.cuda, one.sass, needed_for=_COMPILE)
        for one in triton_assemblers(triton)
    ]


def own_ptxas_library(cuda: str) -> GpuLibrary:
    """Some builds bring their toolkit's ptxas, and make Triton use it."""
    return GpuLibrary(
        f"the ptxas of CUDA {cuda}",
        cuda,
        lowest_gpu=_OLDEST_FOR_COMPILE,
        highest_gpu=toolkit(cuda).gpus[1],
        needed_for=_COMPILE,
    )


def cufft_library(cuda: str) -> GpuLibrary:
    """The cuFFT that came with this toolkit."""
    fails_on = toolkit(cuda).cufft_fails_on
    return GpuLibrary(f"the cuFFT of CUDA {cuda}", cuda, needed_for="torch.fft (and stft)", fails_on=fails_on)

"""What a back end does. It goes through the calls that users make, and compares nothing itself."""

import abc
from typing import List, NamedTuple, Optional

from ..config import numbers
from ..problems import Compiled, Conv, LstmBatch, LstmWeights, Tensors
from ..report import REQUIRED_CHECKS

_FIRST_GPU_WITH_HALF = (5, 3)


class Build(NamedTuple):
    version: str
    folder: str  # Of the package that holds the compiled code.
    with_cuda: bool
    cuda: Optional[str] = None  # What it was built for, as far as it says.
    cudnn: Optional[str] = None
    libraries_loaded: bool = False  # Those two are in the process by now, or linked in statically.


class Unavailable(Exception):
    """A check that applies cannot run here, through no fault of the environment."""


class Lstm(abc.ABC):
    """One layer object, kept from batch to batch."""

    @abc.abstractmethod
    def run(self, batch: LstmBatch, training: bool) -> Tensors: ...


class Backend(abc.ABC):
    uses_cudnn = True

    def __init__(self, capability: Optional[str]) -> None:
        self.on_gpu = capability is not None
        self.capability = numbers(capability or "")
        self.has_half = self.capability >= _FIRST_GPU_WITH_HALF

    def checks(self) -> List[str]:
        """Those that apply to this release on this device."""
        return list(REQUIRED_CHECKS)

    @abc.abstractmethod
    def build(self) -> Build: ...

    @abc.abstractmethod
    def start(self) -> None:
        """Takes the device, with TF32 and every fallback off, or raises."""

    @abc.abstractmethod
    def conv(self, problem: Conv) -> Tensors: ...

    @abc.abstractmethod
    def lstm(self, weights: LstmWeights) -> Lstm: ...

    def compiled(self, problem: Compiled) -> Tensors:
        """Needed by a back end that lists the check `compile`."""
        raise NotImplementedError

    def try_toolchain(self) -> None:
        """Needed by a back end that lists the check `toolchain`."""
        raise NotImplementedError

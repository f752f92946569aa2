"""cuDNN's own log of its API calls: the proof that it ran, and the record of a failure."""

import contextlib
import os
import re
from typing import Dict, Iterator, Optional

from .config import numbers

_KEPT_BYTES = 64 << 10
_DESTINATION = "CUDNN_LOGDEST_DBG"
_CALL = re.compile(rb"^I! .* function (cudnn\w+)\(\) called")
# For each kind of step: its passes, and the calls that make it in cuDNN 7 to 9.
_PROOF = {
    "conv": {
        "forward pass": "cudnnConvolution(BiasActivation)?Forward|cudnnBackendExecute",
        "input gradient": "cudnnConvolutionBackwardData|cudnnBackendExecute",
        "weight gradient": "cudnnConvolutionBackwardFilter|cudnnBackendExecute",
    },
    "lstm": {
        "forward pass": "cudnnRNNForward(Training(Ex)?)?",
        "input gradient": "cudnnRNNBackwardData(Ex|_v8)?",
        "weight gradient": "cudnnRNNBackwardWeights(Ex|_v8)?",
    },
    # Keras and JAX make the training call here too.
    "lstm-forward": {"forward-only pass": "cudnnRNNForward((Training|Inference)(Ex)?)?"},
}


class Proof:
    """Looks for cuDNN's calls after every step, since a framework may fall back on some batches only."""

    def __init__(self, wanted: bool) -> None:
        self.wanted = wanted
        self.missing: Optional[str] = None  # The first pass that cuDNN did not run.

    @contextlib.contextmanager
    def of(self, kind: str, which: str = "") -> Iterator[None]:
        since = size() if self.wanted else 0
        yield
        missing = self.wanted and missing_pass(kind, since)
        if missing and not self.missing:
            self.missing = missing + which


def variables(path: str) -> Dict[str, str]:
    """cuDNN 7 and 8 read the first, and cuDNN 9 the second."""
    return {"CUDNN_LOGINFO_DBG": "1", "CUDNN_LOGLEVEL_DBG": "3", _DESTINATION: path}


def is_supported_by(cudnn: Optional[str]) -> bool:
    """Older releases keep none. The frameworks of their day have no other GPU kernels to fall back on."""
    return cudnn is None or numbers(cudnn) >= (7, 1)


def size() -> int:
    path = os.environ[_DESTINATION]
    return os.path.getsize(path) if os.path.exists(path) else 0


def missing_pass(kind: str, since: int) -> Optional[str]:
    """A pass of this kind of step for which cuDNN has logged no call since this offset."""
    calls = []
    if size() > since:
        with open(os.environ[_DESTINATION], "rb") as log:
            log.seek(since)
            calls = [name.decode() for line in log for name in _CALL.findall(line)]
    for name, needed in _PROOF[kind].items():
        made = next(filter(re.compile(needed).fullmatch, calls), None)
        if made is None:
            return name
        calls.remove(made)
    return None


def excerpt(path: str, end: Optional[int]) -> str:
    """What was logged last before the offset, or else before the end."""
    if not os.path.exists(path):
        return ""
    end = os.path.getsize(path) if end is None else end
    with open(path, "rb") as log:
        start = log.seek(max(0, end - _KEPT_BYTES))
        return log.read(end - start).decode(errors="replace")

"""The calls that envbuild makes to NVML, straight to the driver's library."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_uint, c_ulonglong, c_void_p
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

NVML_ERROR_NO_PERMISSION = 4
NVML_ERROR_INSUFFICIENT_SIZE = 7
NVML_ERROR_LIBRARY_NOT_FOUND = 12
NVML_ERROR_FUNCTION_NOT_FOUND = 13
NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18
NVML_COMPUTEMODE_PROHIBITED = 2
NVML_COMPUTEMODE_EXCLUSIVE_PROCESS = 3
NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1
NVML_VOLATILE_ECC = 0
NVML_TEMPERATURE_GPU = 0

_TEXT_BYTES = 96


class NVMLError(Exception):
    def __init__(self, value: int, message: str) -> None:
        super().__init__(message)
        self.value = value


@cache
def _library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        raise NVMLError(NVML_ERROR_LIBRARY_NOT_FOUND, "NVML Shared Library Not Found") from None


def _call(name: str, *arguments: object) -> None:
    library = _library()
    if not hasattr(library, name):
        raise NVMLError(NVML_ERROR_FUNCTION_NOT_FOUND, "Function Not Found")
    if code := getattr(library, name)(*arguments):
        library.nvmlErrorString.restype = ctypes.c_char_p
        raise NVMLError(code, library.nvmlErrorString(code).decode())


def _numbers(name: str, *types: Any) -> Callable[..., Any]:
    """For a function that answers through pointers, after its arguments."""

    def ask(*arguments: object) -> Any:
        answers = [kind() for kind in types]
        _call(name, *arguments, *map(byref, answers))
        return tuple(one.value for one in answers) if answers[1:] else answers[0].value

    return ask


def _text(name: str, *arguments: object) -> str:
    _call(name, *arguments, answer := ctypes.create_string_buffer(_TEXT_BYTES), _TEXT_BYTES)
    return answer.value.decode()


def nvmlDeviceGetHandleByIndex(index: int) -> c_void_p:
    _call("nvmlDeviceGetHandleByIndex_v2", index, byref(device := c_void_p()))
    return device


def nvmlDeviceGetMemoryInfo(device: c_void_p) -> SimpleNamespace:
    _call("nvmlDeviceGetMemoryInfo", device, sizes := (c_ulonglong * 3)())
    return SimpleNamespace(total=sizes[0], free=sizes[1], used=sizes[2])


def nvmlDeviceGetComputeRunningProcesses(device: c_void_p) -> range:
    """They are only counted, which NVML does when it is given no room for them."""
    count = c_uint()
    try:
        _call("nvmlDeviceGetComputeRunningProcesses_v3", device, byref(count), None)
    except NVMLError as error:
        if error.value != NVML_ERROR_INSUFFICIENT_SIZE:
            raise
    return range(count.value)


nvmlInit = partial(_call, "nvmlInitWithFlags", 0)
nvmlShutdown = partial(_call, "nvmlShutdown")
nvmlSystemGetDriverVersion = partial(_text, "nvmlSystemGetDriverVersion")
nvmlDeviceGetName = partial(_text, "nvmlDeviceGetName")
nvmlDeviceGetUUID = partial(_text, "nvmlDeviceGetUUID")
nvmlDeviceGetCount = _numbers("nvmlDeviceGetCount_v2", c_uint)
nvmlDeviceGetCudaComputeCapability = _numbers("nvmlDeviceGetCudaComputeCapability", c_uint, c_uint)
nvmlDeviceGetRemappedRows = _numbers("nvmlDeviceGetRemappedRows", c_uint, c_uint, c_uint, c_uint)
nvmlDeviceGetRetiredPagesPendingStatus = _numbers("nvmlDeviceGetRetiredPagesPendingStatus", c_uint)
nvmlDeviceGetTemperature = _numbers("nvmlDeviceGetTemperature", c_uint)
nvmlDeviceGetPowerUsage = _numbers("nvmlDeviceGetPowerUsage", c_uint)
nvmlDeviceGetEnforcedPowerLimit = _numbers("nvmlDeviceGetEnforcedPowerLimit", c_uint)
nvmlDeviceGetComputeMode = _numbers("nvmlDeviceGetComputeMode", c_uint)
nvmlDeviceGetTotalEccErrors = _numbers("nvmlDeviceGetTotalEccErrors", c_ulonglong)
nvmlDeviceGetCurrentClocksThrottleReasons = _numbers("nvmlDeviceGetCurrentClocksThrottleReasons", c_ulonglong)

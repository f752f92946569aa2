"""The health of each GPU, as NVML reports it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pynvml as nvml

from envbuild.base.findings import Finding, finding
from envbuild.doctor.report import HostCheck
from envbuild.matrix.hosts import reported_name

_FULL = 0.9
# Of nvmlClocksEventReasons, those that a healthy card under load does not give.
_SLOWDOWNS = {
    0x20: "heat",
    0x40: "overheating",
    0x80: "the power supply's brake",
    0x08: "heat or a weak power supply",
}


@dataclass(frozen=True)
class Card:
    """None where the card or the driver does not tell."""

    index: int
    name: str | None = None
    trouble: str | None = None  # Why it does not answer.
    used_bytes: int | None = None
    total_bytes: int | None = None
    celsius: int | None = None
    milliwatts: int | None = None
    milliwatt_limit: int | None = None
    slowdowns: int | None = None
    ecc_errors: int | None = None  # Uncorrected, since the driver loaded.
    repair_pending: bool = False
    repair_failed: bool = False
    compute_mode: int | None = None
    processes: int = 0


def cards() -> list[HostCheck]:
    try:
        nvml.nvmlInit()
    except nvml.NVMLError as error:
        mismatch = error.value == nvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH
        message = "The driver's libraries and its kernel module have different versions."
        findings = (finding("driver-not-loaded", message, "Run `sudo reboot`."),) if mismatch else ()
        return [HostCheck("GPU health", f"NVML does not start: {error}", findings, checked=False)]
    try:
        return [card_check(_read(index)) for index in range(_ask(nvml.nvmlDeviceGetCount) or 0)]
    finally:
        nvml.nvmlShutdown()


def _ask(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except nvml.NVMLError:
        return None


def _read(index: int) -> Card:
    try:
        device = nvml.nvmlDeviceGetHandleByIndex(index)
        name = reported_name(nvml, device)
    except nvml.NVMLError as error:
        # A scheduler withholds the cards of other jobs, which is no fault.
        return Card(index, trouble=None if error.value == nvml.NVML_ERROR_NO_PERMISSION else str(error))
    memory = _ask(nvml.nvmlDeviceGetMemoryInfo, device)
    _, _, remap_pending, remap_failed = _ask(nvml.nvmlDeviceGetRemappedRows, device) or (0, 0, 0, 0)
    uncorrected = nvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, nvml.NVML_VOLATILE_ECC
    return Card(
        index,
        name,
        used_bytes=memory and memory.used,
        total_bytes=memory and memory.total,
        celsius=_ask(nvml.nvmlDeviceGetTemperature, device, nvml.NVML_TEMPERATURE_GPU),
        milliwatts=_ask(nvml.nvmlDeviceGetPowerUsage, device),
        milliwatt_limit=_ask(nvml.nvmlDeviceGetEnforcedPowerLimit, device),
        slowdowns=_ask(nvml.nvmlDeviceGetCurrentClocksThrottleReasons, device),
        ecc_errors=_ask(nvml.nvmlDeviceGetTotalEccErrors, device, *uncorrected),
        repair_pending=bool(remap_pending or _ask(nvml.nvmlDeviceGetRetiredPagesPendingStatus, device)),
        repair_failed=bool(remap_failed),
        compute_mode=_ask(nvml.nvmlDeviceGetComputeMode, device),
        processes=len(_ask(nvml.nvmlDeviceGetComputeRunningProcesses, device) or ()),
    )


def card_check(card: Card) -> HostCheck:
    details = (
        card.name or card.trouble or "withheld from this user",
        card.total_bytes and f"{(card.used_bytes or 0) >> 20} of {card.total_bytes >> 20} MiB used",
        card.celsius and f"{card.celsius} C",
        card.milliwatts
        and card.milliwatt_limit
        and f"{card.milliwatts // 1000} of {card.milliwatt_limit // 1000} W",
        card.ecc_errors is not None and f"{card.ecc_errors} ECC errors",
        card.compute_mode == nvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS and "exclusive mode",
    )
    detail = ", ".join(str(one) for one in details if one)
    return HostCheck(f"GPU {card.index}", detail, tuple(_faults(card)), checked=bool(card.name))


def _faults(card: Card) -> Iterator[Finding]:
    gpu, smi = f"GPU {card.index}", f"nvidia-smi -i {card.index}"
    if card.trouble:
        fix = "Run `sudo reboot`. If it happens again, check the card's power cables and seating."
        yield finding("gpu-unstable", f"{gpu} does not answer: {card.trouble}.", fix)
    if card.repair_failed:
        fix = f"Have the card replaced. `{smi} -q -d ROW_REMAPPER` is the proof."
        yield finding("gpu-unstable", f"{gpu} has bad memory that it could not map out.", fix)
    elif card.ecc_errors:
        fix = f"Run `sudo {smi} --gpu-reset`. Have the card replaced if they return."
        yield finding(
            "gpu-unstable", f"{gpu} has had {card.ecc_errors} memory errors that ECC could not correct.", fix
        )
    elif card.repair_pending:
        message = f"{gpu} waits for a reset to map out bad memory."
        yield finding("gpu-unstable", message, f"Run `sudo {smi} --gpu-reset`.", severity="warning")
    if reason := next((words for bit, words in _SLOWDOWNS.items() if (card.slowdowns or 0) & bit), None):
        fix = f"Check its fans and power cables. `{smi} -q -d PERFORMANCE,TEMPERATURE,POWER` tells more."
        yield finding("gpu-unstable", f"{gpu} is slowed down by {reason}.", fix, severity="warning")
    if card.compute_mode == nvml.NVML_COMPUTEMODE_PROHIBITED:
        yield finding(
            "gpu-not-exposed", f"The compute mode of {gpu} forbids all work.", f"Run `sudo {smi} -c DEFAULT`."
        )
    elif card.compute_mode == nvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS and card.processes:
        fix = f"Wait for the process that `{smi}` shows, or share the card with `sudo {smi} -c DEFAULT`."
        yield finding(
            "gpu-busy",
            f"{gpu} is in exclusive mode and taken. It is busy, not broken.",
            fix,
            severity="warning",
        )
    elif card.total_bytes and (card.used_bytes or 0) > _FULL * card.total_bytes:
        message = f"Other processes hold nearly all the memory of {gpu}."
        yield finding("out-of-memory", message, f"`{smi}` shows which.", severity="warning")

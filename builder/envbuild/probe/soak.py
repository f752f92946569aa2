"""Looks for a GPU that fails now and then: many short CUDA processes, then steps of changing shapes."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import List, Optional, Sequence

from .report import REQUIRED_CHECKS, Json, Report, concerning
from .runner import Runner, place

PROCESSES_PER_GPU = 4


class Tally:
    """Of one GPU, or of the CPU."""

    def __init__(self, gpu: Optional[Json]) -> None:
        self.gpu = gpu
        self.starts = self.busy = self.steps = self.failed_steps = 0
        self.errors: "Counter[str]" = Counter()
        self.causes: "Counter[str]" = Counter()
        self._lock = threading.Lock()

    @property
    def failed_starts(self) -> int:
        return sum(self.errors.values())

    def count_start(self, outcome: Json) -> None:
        with self._lock:
            self.starts += 1
            if outcome["busy"]:
                self.busy += 1
            elif outcome["error"]:
                self.errors[outcome["error"]] += 1
                self.causes[outcome["cause"]] += 1

    def as_json(self) -> Json:
        counts = ("starts", "busy", "failed_starts", "steps", "failed_steps")
        return {"gpu": self.gpu and self.gpu["index"], **{name: getattr(self, name) for name in counts}}


def soak(runner: Runner, report: Report, devices: Sequence[Optional[Json]], seconds: float) -> None:
    """Steps run only on a device that has passed its checks: elsewhere they would repeat a known failure."""
    tallies = [Tally(gpu) for gpu in devices]
    on_gpus = [tally for tally in tallies if tally.gpu]
    stepping = [tally for tally in tallies if _passed(report, tally)]
    share = seconds / 2 if on_gpus and stepping else seconds
    deadline = time.monotonic() + share
    with ThreadPoolExecutor(len(tallies) * PROCESSES_PER_GPU) as pool:
        list(pool.map(lambda tally: _start_until(runner, tally, deadline), on_gpus * PROCESSES_PER_GPU))
        of_steps = list(pool.map(lambda tally: _take_steps(runner, tally, share), stepping))
    report.soak = [tally.as_json() for tally in tallies]
    report.add(judge(runner, on_gpus))
    report.add(concerning(one, tally.gpu) for tally, found in zip(stepping, of_steps) for one in found)


def judge(runner: Runner, tallies: Sequence[Tally]) -> List[Json]:
    finding = runner.config.finding
    held = "was held by another process throughout, so it was not tried."
    findings = [
        concerning(finding("gpu-busy", f"{place(one.gpu)} {held}", severity="warning"), one.gpu)
        for one in tallies
        if one.busy == one.starts
    ]
    tried = [one for one in tallies if one.busy < one.starts]
    failing = [one for one in tried if one.failed_starts or one.failed_steps]
    if not failing:
        return findings
    evidence = [
        f"{place(one.gpu)}: {count} of {one.starts} starts: {error}"
        for one in failing
        for error, count in one.errors.most_common()
    ]
    evidence += [
        f"{place(one.gpu)}: {one.failed_steps} of {one.steps} steps" for one in failing if one.failed_steps
    ]
    names = ", ".join(place(one.gpu) for one in failing)
    if len(tried) == 1:
        message = f"{names} failed in the soak. With one GPU, that may be the card or the driver."
        fix = "Look for Xid events and ECC errors with `envbuild doctor`. With none, reinstall the driver."
    elif len(failing) < len(tried):
        message = (
            f"Only {names} of {len(tried)} GPUs failed in the soak: suspect the card, its slot or power."
        )
        fix = "Leave it out with CUDA_VISIBLE_DEVICES. Try it in another slot, on another power cable."
    else:
        message = f"All {len(tried)} GPUs failed in the soak: suspect the driver or the host, not one card."
        fix = "Run `sudo nvidia-smi -pm 1`, check the power supply, and then reinstall the driver."
    # Memory that other jobs have taken is no sign of a bad card.
    if all(set(one.causes) == {"out-of-memory"} and not one.failed_steps for one in failing):
        verdict = finding(
            "out-of-memory", f"{names} had no room for the soak's processes.", evidence=evidence
        )
    else:
        verdict = finding("gpu-unstable", message, fix, evidence=evidence)
    return [concerning(verdict, *(one.gpu for one in failing)), *findings]


def _passed(report: Report, tally: Tally) -> bool:
    index = tally.gpu and tally.gpu["index"]
    required = [one for one in report.checks if one["gpu"] == index and one["name"] in REQUIRED_CHECKS]
    return {one["status"] for one in required} == {"pass"}


def _start_until(runner: Runner, tally: Tally, deadline: float) -> None:
    assert tally.gpu
    while True:
        step = runner.ask_driver("touch", runner.variables(tally.gpu), tally.gpu["exclusive"])
        lost = {"error": f"the process {step.trouble}", "cause": "gpu-unstable", "busy": False}
        tally.count_start(lost if step.trouble else step.result)
        if time.monotonic() >= deadline:
            return


def _take_steps(runner: Runner, tally: Tally, seconds: float) -> List[Json]:
    *earlier, last = runner.ask_framework(["start", "soak"], tally.gpu, seconds=seconds)
    if last.trouble:
        finding = runner.explain(last, earlier, tally.gpu)
        # A cause that the log names is the software's; any other failure counts against the device.
        tally.steps, tally.failed_steps = 1, int(finding["cause"] in ("check-failed", "gpu-unstable"))
        return [finding]
    tally.steps, tally.failed_steps = last.result["steps"], last.result["failed_steps"]
    if not tally.failed_steps:
        return []
    steps = f"{tally.failed_steps} of {tally.steps} soak steps on {place(tally.gpu)}"
    return [
        runner.config.finding("wrong-numbers", f"{steps} were wrong. In the first, {last.result['wrong']}.")
    ]

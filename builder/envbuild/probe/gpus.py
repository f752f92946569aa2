"""Finds the GPUs that this process may use, or says why there are none."""

import os
import re
from typing import Dict, List

from .report import Json, Report
from .runner import VISIBLE, Runner

_TRIES = 5


def find_gpus(runner: Runner, report: Report) -> None:
    """A driver that fails is asked again: one that fails only now and then is another fault."""
    failures: List[Json] = []
    for _ in range(_TRIES):
        found = _list_gpus(runner, dict(os.environ))
        report.driver, report.gpus = found["driver"] or report.driver, found["gpus"]
        if found["gpus"]:
            break
        failures.append(found)
        if found.get("hung"):
            break
    if not failures:
        return
    finding = runner.config.finding
    errors = sorted({one["error"] for one in failures})
    if report.gpus or len(errors) > 1:
        starts = f"{len(failures)} of {len(failures) + bool(report.gpus)} starts"
        report.add(
            [finding("gpu-unstable", f"CUDA failed in {starts}, and not always alike.", evidence=errors)]
        )
    if not report.gpus:
        report.add(_no_gpu(runner, failures[-1]))


def _list_gpus(runner: Runner, variables: Dict[str, str]) -> Json:
    step = runner.ask_driver("list-gpus", variables)
    if step.trouble:
        error = f"the driver {step.trouble}"
        return {"driver": None, "gpus": [], "error": error, "cause": "driver-not-loaded", "hung": step.hung}
    return step.result


def _no_gpu(runner: Runner, failure: Json) -> List[Json]:
    finding = runner.config.finding
    general = finding(failure["cause"], f"No GPU can be used: {failure['error']}.")
    chosen = os.environ.get(VISIBLE)
    if chosen is None or failure.get("hung"):
        return [general]
    setting = f"{VISIBLE}={chosen!r}"
    fix = f"Unset {VISIBLE}, or set it to the index of a GPU. Indexes start at 0, also inside a container."
    all_gpus = _list_gpus(runner, {name: value for name, value in os.environ.items() if name != VISIBLE})[
        "gpus"
    ]
    if all_gpus:
        names = ", ".join(f"{gpu['index']} ({gpu['name']})" for gpu in all_gpus)
        return [finding("gpu-not-exposed", f"{setting} hides every GPU. Without it there is: {names}.", fix)]
    if not re.match(r"\s*(\d|GPU-|MIG-)", chosen):
        return [finding("gpu-not-exposed", f"{setting} hides every GPU.", fix), general]
    if re.match(r"\s*0\s*(,|$)", chosen):
        return [general]
    return [general, finding("gpu-not-exposed", f"{setting} is set, and may name no GPU.", fix, "warning")]

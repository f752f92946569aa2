"""Runs against a stand-in driver. It may list GPUs, but whatever is asked of them fails."""

import os
import subprocess

import pytest

from envbuild.matrix.catalogue import environment
from tests.support.made_up_framework import install

SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int visible(void) {
    char *chosen = getenv("CUDA_VISIBLE_DEVICES");
    return !chosen ? GPUS : *chosen >= '0' && atoi(chosen) < GPUS;
}
static long calls(void) {
    FILE *file = fopen(CALLS, "a");
    fputc('.', file);
    long count = ftell(file);
    fclose(file);
    return count;
}
int cuDriverGetVersion(int *version) { *version = CUDA; return 0; }
int cuInit(unsigned flags) { int error = INIT; return error ? error : visible() ? 0 : 100; }
int cuDeviceGetCount(int *count) { *count = visible(); return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Stand-in"); return 0; }
static int card(int device) {
    char *chosen = getenv("CUDA_VISIBLE_DEVICES");
    return chosen ? atoi(chosen) : device;
}
int cuDeviceGetUuid(char *uuid, int device) { memset(uuid, 0xa0 + card(device), 16); return UUID; }
int cuDeviceGetAttribute(int *value, int key, int device) {
    *value = key == 75 ? CAPABILITY / 10 : key == 76 ? CAPABILITY % 10 : MODE;
    return 0;
}
int cuCtxCreate_v2(void *context, unsigned flags, int device) {
    int gpu = atoi(getenv("CUDA_VISIBLE_DEVICES"));
    return CONTEXT;
}
"""
UUIDS = [f"GPU-{byte * 4}-{byte * 2}-{byte * 2}-{byte * 2}-{byte * 6}" for byte in ("a0", "a1", "a2")]


@pytest.fixture
def on_driver(probe):
    def run(*options, framework=None, variables=None, **behaviour):
        macros = {
            "GPUS": 1,
            "CUDA": 12040,
            "INIT": 0,
            "CAPABILITY": 75,
            "MODE": 0,
            "UUID": 0,
            "CONTEXT": 999,
        } | behaviour
        flags = [f"-D{name}=({value})" for name, value in macros.items()] + [
            f'-DCALLS="{probe.folder}/calls"'
        ]
        command = ["cc", "-shared", "-fPIC", "-xc", "-", *flags, "-o", probe.folder / "libcuda.so.1"]
        subprocess.run(command, input=SOURCE, text=True, check=True)
        site = install(probe.folder, **framework or {})
        report = probe(*options, LD_LIBRARY_PATH=str(probe.folder), PYTHONPATH=site, **variables or {})
        assert report["exit"] == 1 and "pass" not in report["statuses"].values()
        return report

    return run


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (100, "gpu-not-exposed"),
        (34, "gpu-not-exposed"),
        (35, "driver-too-old"),
        (803, "driver-not-loaded"),
        (7, "driver-not-loaded"),
    ],
)
def test_a_driver_that_does_not_start_is_named(on_driver, error, cause):
    report = on_driver(INIT=error)
    assert (report["causes"], report["device"]) == ([cause], None)
    assert report["statuses"] == {"conv": "not-run", "lstm": "not-run"}


def test_no_gpu_and_a_cpu_only_build_are_both_reported(on_driver):
    assert on_driver(INIT=100, framework={"cuda": None})["causes"] == ["gpu-not-exposed", "cpu-only-build"]


@pytest.mark.parametrize("chosen", ["", "-1", "1"])
def test_a_variable_that_hides_every_gpu_is_named(on_driver, chosen):
    (finding,) = on_driver(variables={"CUDA_VISIBLE_DEVICES": chosen})["findings"]
    assert finding["cause"] == "gpu-not-exposed"
    assert f"CUDA_VISIBLE_DEVICES='{chosen}' hides every GPU" in finding["message"]


def test_a_driver_that_fails_now_and_then_is_unstable(on_driver):
    assert on_driver(INIT="calls() == 1 ? 3 : 0")["causes"][0] == "gpu-unstable"


def test_a_driver_that_hangs_is_a_finding(on_driver):
    report = on_driver("--timeout", "5", INIT="pause()")
    assert report["causes"] == ["driver-not-loaded"] and "hung" in report["findings"][0]["message"]


def test_the_floor_comes_from_the_libraries_that_are_there(on_driver):
    report = on_driver(CUDA=9000, framework={"cuda": "9.2"})
    assert report["causes"][0] == "driver-too-old" and "396.26" in report["findings"][0]["message"]


def test_an_image_is_not_run_on_a_gpu_that_it_does_not_fit(probe, on_driver):
    probe.brief("torch1.12-cu10.2")
    report = on_driver(CAPABILITY=86, framework={"version": "1.12.1", "cuda": "10.2"})
    assert (report["causes"], report["device"]) == (["gpu-arch-unsupported"], None)
    assert "Stand-in (8.6)" in report["findings"][0]["message"]


def test_the_verdict_does_not_hold_for_a_release_installed_over_the_image(probe, on_driver):
    probe.brief("torch1.12-cu10.2")
    assert "gpu-arch-unsupported" not in on_driver(CAPABILITY=86)["causes"]


def test_a_failure_on_a_gpu_gets_its_cause_from_what_was_printed_before(on_driver):
    flaw = (
        "print('E cuda_dnn.cc:329] Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR'); os.abort()"
    )
    report = on_driver(GPUS=2, framework={"flaw": flaw})
    assert report["causes"] == ["cudnn-init-failed"] * 2
    assert [(one["gpu"], one["name"]) for one in report["checks"]] == [
        (0, "conv"),
        (0, "lstm"),
        (1, "conv"),
        (1, "lstm"),
    ]


def test_right_numbers_that_cudnn_did_not_compute_fail_and_its_log_is_kept(on_driver):
    line = "I! CuDNN (v8500) function cudnnCreate() called:"
    report = on_driver(
        framework={"flaw": f"print({line!r}, file=open(os.environ['CUDNN_LOGDEST_DBG'], 'a', 1))"}
    )
    assert (report["causes"], report["statuses"]) == (["cudnn-not-used"], {"conv": "fail", "lstm": "fail"})
    assert report["cudnn_log"].splitlines() == [line] * 2


@pytest.mark.parametrize(
    ("logged", "missing"),
    [
        ("problem.mask.all()", "forward pass for lengths [74, 75]"),
        ("step == 'lstm'", "forward-only pass for lengths [74, 74]"),
    ],
)
def test_cudnn_has_to_run_every_batch(on_driver, logged, missing):
    flaw = f"""
    from .. import trials
    trials.FIELD_UNITS = 16
    if step in ('lstm', 'forward') and len(problem.x) > 70 and {logged}:
        with open(os.environ['CUDNN_LOGDEST_DBG'], 'a') as log:
            for call in ('Forward', 'BackwardData_v8', 'BackwardWeights_v8'):
                print(f'I! CuDNN (v90100) function cudnnRNN{{call}}() called:', file=log)
    elif step in ('conv', 'lstm') and len(problem.x) < 70:
        raise RuntimeError('This leaves the other finding to the batches.')
    """
    report = on_driver(framework={"flaw": flaw, "checks": ["lstm-lengths"]})
    assert report["statuses"]["lstm-lengths"] == "fail"
    assert report["findings"][0]["message"].endswith(f"cuDNN did not run the {missing}.")


def test_a_finding_names_the_gpus_that_it_concerns(probe, on_driver):
    probe.brief("torch1.12-cu10.2")
    report = on_driver(GPUS=3, CAPABILITY="device ? 86 : 75", framework={"version": "1.12.1", "cuda": "10.2"})
    assert [(one["cause"], one.get("gpus")) for one in report["findings"]] == [
        ("cudnn-not-used", UUIDS[:1]),
        ("gpu-arch-unsupported", UUIDS[1:]),
    ]
    assert [gpu["uuid"] for gpu in report["gpus"]] == UUIDS


@pytest.mark.parametrize("fault", [{"INIT": 803}, {"UUID": 801}])
def test_a_finding_of_no_known_gpu_concerns_the_whole_host(on_driver, fault):
    assert [one["gpus"] for one in on_driver(**fault)["findings"]] == [[]]


@pytest.mark.parametrize(
    ("cuda", "flaw", "status", "cause"),
    [
        (11080, "raise RuntimeError('device kernel image is invalid')", "not-run", "feature-unavailable"),
        (11080, "answer['y'] *= 1.01", "fail", "wrong-numbers"),
        (12040, "raise RuntimeError('it broke')", "fail", "check-failed"),
    ],
)
def test_the_warning_that_triton_cannot_serve_a_driver_stands_for_its_failure(
    probe, on_driver, cuda, flaw, status, cause
):
    probe.brief("torch2.1-cu11.8")
    build = {"version": environment("torch2.1-cu11.8").version, "cuda": "11.8", "checks": ["compile"]}
    report = on_driver(CUDA=cuda, framework=build | {"flaw": f"if step == 'compile': {flaw}"})
    assert report["statuses"]["compile"] == status
    assert {one["cause"] for one in report["findings"]} == {"cudnn-not-used", cause}


def test_with_one_core_the_gpus_take_turns(probe, on_driver):
    flaw = f"if step in ('start', 'forward'): print(os.getpid(), file=open('{probe.folder}/turns', 'a', 1))"
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        on_driver(GPUS=2, framework={"flaw": flaw + "; time.sleep(0.5)"})
    finally:
        os.sched_setaffinity(0, cores)
    first, also_first, second, also_second = (probe.folder / "turns").read_text().split()
    assert first == also_first != second == also_second


def soak(on_driver, **behaviour):
    report = on_driver("--soak", "--soak-seconds", "1", **behaviour)
    return report["soak"], {one["cause"]: one for one in report["findings"]}


def test_the_soak_says_when_every_gpu_fails_and_leaves_no_process(probe, on_driver):
    tallies, findings = soak(on_driver, GPUS=2, CONTEXT=3)
    assert [one["gpu"] for one in tallies] == [0, 1]
    assert all(one["failed_starts"] == one["starts"] >= 4 for one in tallies)
    assert "All 2 GPUs" in findings["gpu-unstable"]["message"]
    assert probe.processes() == []


def test_in_exclusive_mode_busy_is_not_broken(on_driver):
    (tally,), findings = soak(on_driver, MODE=3, CONTEXT=46)
    assert (tally["busy"], tally["failed_starts"]) == (tally["starts"], 0)
    assert "gpu-unstable" not in findings and findings["gpu-busy"]["severity"] == "warning"


def test_in_shared_mode_the_same_refusal_is_a_failure(on_driver):
    assert "gpu-unstable" in soak(on_driver, CONTEXT=46)[1]


def test_the_soak_tallies_by_gpu(on_driver):
    (busy, broken), findings = soak(on_driver, GPUS=2, MODE=3, CONTEXT="gpu ? 3 : 46")
    assert (busy["failed_starts"], broken["failed_starts"]) == (0, broken["starts"])
    assert (findings["gpu-busy"]["gpus"], findings["gpu-unstable"]["gpus"]) == (UUIDS[:1], UUIDS[1:2])

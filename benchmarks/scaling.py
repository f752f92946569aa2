"""CPU time and peak memory at the usual size of each input and at ten times that. The inputs are made up."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from benchmarks.commands import training_log
from envbuild.model.image_paths import NAME_LABEL
from tests.support.cli import ENVBUILD
from tests.support.mirror import MANIFEST, running_mirror, signing_keys
from tests.support.rig import running_registry

# A child's peak starts at its parent's, so a small process stands between this one and the command.
_METER = """
import os, sys
_, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print("\\n", os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, used.ru_maxrss << 10)
"""


def cost_of(*arguments, code=0):
    """CPU seconds of the command and its children, and the peak bytes of the largest of them."""
    command = [sys.executable, "-S", "-c", _METER, *ENVBUILD, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    ended, cpu, peak = done.stdout.split()[-3:]
    assert int(ended) == code, f"{arguments} failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}"
    return float(cpu), int(peak)


def packages(folder, size, mirror):
    """Each needs three others, and has five modules."""
    names = [f"part{size}-{number}" for number in range(size)]
    for number, name in enumerate(names):
        files = {f"part{number}/module{one}.py": f"value = {one}\n" for one in range(5)}
        mirror.add_wheel(name, "1", files, requires=names[3 * number + 1 : 3 * number + 4])
    (folder / "envbuild.yaml").write_text(f"{MANIFEST}pip: [{names[0]}]\n")
    yield "lock", cost_of("lock", folder, "--upgrade")
    yield "build", cost_of("build", folder, "--no-load")
    with running_registry(folder) as registry:
        yield "push", cost_of("push", "made-up", "--to", f"{registry}/scaling")


def files(folder, size, mirror):
    """In one wheel. A tenth are modules."""
    paths = (f"big/folder{one // 50}/file{one}.{'txt' if one % 10 else 'py'}" for one in range(size))
    mirror.add_wheel(f"big{size}", "1", {path: f"name = {path!r}\n" * 20 for path in paths})
    (folder / "envbuild.yaml").write_text(f"{MANIFEST}pip: [big{size}]\n")
    cost_of("lock", folder, "--upgrade")
    yield "build", cost_of("build", folder, "--oci", folder / "layout")
    shutil.rmtree(os.environ["ENVBUILD_HOME"])
    yield "audit", cost_of("audit", folder / "layout")


def log(folder, megabytes, _):
    training_log(folder / "log", megabytes * 10**6)
    yield "diagnose", cost_of("diagnose", folder / "log", code=1)


def nodes(folder, size, _):
    """Scripts stand in for Slurm and Apptainer. Each node has eight GPUs, and fails in its own words."""
    report = {
        "ok": False,
        "findings": [{"cause": "gpu-unstable", "severity": "error", "message": "Process $$.", "fix": "-"}],
        "device": "gpu",
        "checks": [
            {"name": name, "status": "fail", "gpu": gpu} for gpu in range(8) for name in ("conv", "lstm")
        ],
        "gpus": [{"index": gpu, "name": "Made-up", "capability": "8.0"} for gpu in range(8)],
    }
    described = {"data": {"attributes": {"labels": {NAME_LABEL: "made-up"}}}}
    scripts = {
        "apptainer": f"echo '{json.dumps(described)}'",
        "sinfo": f"seq -f 'node%g|gpu*|up|idle|512000|64|gpu:8|none' {size}",
        "sbatch": f"cat >$$.out <<END\n{json.dumps(report)}\nEND\n: >$$.err; echo $$",
        "squeue": "",
        "scancel": "",
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    (folder / "image.sif").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        yield "validate --on slurm", cost_of("validate", folder / "image.sif", "--on", "slurm", code=1)


INPUTS = (
    ("packages in a lock", 100, packages),
    ("files in a layer", 10_000, files),
    ("MB of log", 100, log),
    ("nodes", 100, nodes),
)


def scale(home, scratch) -> str:
    lines = [
        "### At ten times the input\n",
        "| command | usual input | CPU, s | at ten times | ratio | peak MB | at ten times | ratio |",
        "|---" * 8 + "|",
    ]
    with (
        signing_keys() as keys,
        pytest.MonkeyPatch.context() as patch,
        running_mirror(keys, patch) as mirror,
    ):
        patch.setenv("ENVBUILD_HOME", str(home))

        def costs(work, size):
            shutil.rmtree(home, ignore_errors=True)
            (folder := scratch / "scaling").mkdir()
            measured = dict(work(folder, size, mirror))
            shutil.rmtree(folder)
            return measured

        for label, size, work in INPUTS:
            usual, tenfold = costs(work, size), costs(work, 10 * size)
            for command, (cpu, peak) in usual.items():
                more_cpu, more_peak = tenfold[command]
                lines.append(
                    f"| `{command}` | {size:,} {label} | {cpu:.2f} | {more_cpu:.2f} | {more_cpu / cpu:.1f} "
                    f"| {peak / 1e6:.0f} | {more_peak / 1e6:.0f} | {more_peak / peak:.1f} |"
                )
    return "\n".join(lines)

"""`validate --on slurm`, on a real Slurm with one working node."""

import os
import shlex
import subprocess

import pytest

from envbuild.check.report import GpuFound, ProbeReport
from envbuild.cluster import validation as workflow
from envbuild.cluster.scheduler import Node
from envbuild.cluster.slurm import gpu_count
from envbuild.model.image_paths import IN_IMAGE
from tests.runtime.images import CPU_PASS, check_that_prints, layout_of
from tests.support.cli import ENVBUILD, causes_in, envbuild, envbuild_json
from tests.support.clusters import output
from tests.support.servers import tool, wait_until

ON_SLURM = "--on", "slurm"


@pytest.fixture
def cluster(slurm, apptainer_engine):
    yield
    output("scancel", "--name=training")
    wait_until(lambda: not output("squeue", "--noheader"))


def train_on(gres):
    """Someone else's job."""
    output("sbatch", "-Jtraining", "-pgpu", f"--gres={gres}", "--mem=10M", "-o/dev/null", "--wrap=sleep 300")
    wait_until(lambda: output("squeue", "--noheader", "--states=running"))


def test_a_job_runs_and_a_drained_node_is_not_a_failed_one(cluster, tiny, envbuild_home):
    done = envbuild("validate", tiny, *ON_SLURM, "--cpu")
    assert done.returncode == 0, done.stderr
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert rows[1] == "gpu1 passed on the CPU - - -"
    assert rows[2].startswith("gpu2 unavailable - - drained")
    assert rows[2].endswith("bad fan")
    assert "1 passed, 0 failed, 1 not checked." in rows
    assert os.listdir(envbuild_home / "jobs") == []


def test_a_job_sees_only_its_own_gpu_and_a_failed_node_is_excluded(cluster, tmp_path):
    script = (
        '#!/bin/sh\necho "sees $CUDA_VISIBLE_DEVICES"\necho "cuInit: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" >&2'
    )
    image = layout_of(tmp_path, {IN_IMAGE.check: script.encode()})
    train_on("gpu:1")
    code, report = envbuild_json(
        "validate", image, *ON_SLURM, "--gres=gpu:1", "--nodes=gpu[1-1]", "--partition=gpu"
    )
    [node] = report["nodes"]
    assert (code, report["exclude"], node["status"], node["cause"]) == (
        1,
        "gpu1",
        "failed",
        "driver-not-loaded",
    )
    assert "sees 1" in report["findings"][-1]["evidence"]


def test_a_busy_node_is_given_up_and_nobody_elses_job_is_cancelled(cluster, tiny):
    train_on("gpu:1")
    code, report = envbuild_json("validate", tiny, *ON_SLURM, "--wait=1")
    assert [node["status"] for node in report["nodes"]] == ["queued", "unavailable"]
    assert (code, report["exclude"], set(causes_in(report))) == (3, "", {"node-not-checked"})
    assert output("squeue", "--noheader", "--format=%j").split() == ["training"]


def test_an_interrupt_cancels_what_was_submitted(cluster, tiny):
    train_on("gpu:2")
    with subprocess.Popen([*ENVBUILD, "validate", tiny, *ON_SLURM]) as running:
        wait_until(lambda: output("squeue", "--noheader", "--states=pending"))
        running.terminate()
    assert output("squeue", "--noheader", "--format=%j").split() == ["training"]


def test_a_job_that_an_administrator_cancels_does_not_fail_its_node(cluster, tiny):
    train_on("gpu:2")
    with subprocess.Popen(
        [*ENVBUILD, "validate", tiny, *ON_SLURM], stdout=subprocess.PIPE, text=True
    ) as running:
        wait_until(lambda: output("squeue", "--noheader", "--states=pending"))
        output("scancel", "--state=pending")
        assert "0 passed, 0 failed, 2 not checked." in running.stdout.read()


def test_a_job_that_slurm_refuses_and_a_node_that_it_lacks(cluster, tiny):
    code, report = envbuild_json("validate", tiny, *ON_SLURM, "--gres=gpu:9")
    assert (code, report["nodes"][0]["status"]) == (3, "refused")
    assert "node configuration is not available" in report["nodes"][0]["detail"]
    assert envbuild("validate", tiny, *ON_SLURM, "--nodes=gpu1,gpu7").returncode == 2


def test_the_users_defaults_beat_no_option_and_hide_no_job(cluster, tiny):
    train_on("gpu:2")
    defaults = {
        **dict.fromkeys(("SBATCH_ACCOUNT", "SBATCH_JOB_NAME", "SCANCEL_ACCOUNT"), "other"),
        **dict.fromkeys(("SQUEUE_PARTITION", "SCANCEL_PARTITION"), "cpu"),
        "SBATCH_MEM_PER_NODE": "123",
    }
    command = [*ENVBUILD, "validate", tiny, *ON_SLURM, "--account=speech", "--wait=2"]
    with subprocess.Popen(command, env=os.environ | defaults, stdout=subprocess.PIPE, text=True) as running:
        queued = wait_until(lambda: output("squeue", "--noheader", "--states=pending", "--format=%a %m"))
        printed = running.stdout.read()
    left = output("squeue", "--noheader", "--format=%j").split()
    output("scancel", "--state=pending")
    assert (queued.split(), left) == (["speech", "123M"], ["training"])
    assert "0 passed, 0 failed, 2 not checked." in printed


def test_a_running_job_outlives_a_failed_squeue(cluster, tmp_path):
    failed = tmp_path / "failed"
    (squeue := tmp_path / "squeue").write_text(
        f'#!/bin/sh\n[ -e {failed} ] || {{ touch {failed}; echo "Socket timed out" >&2; exit 1; }}\n'
        f'exec {tool("squeue")} "$@"\n'
    )
    squeue.chmod(0o755)
    (sbatch := tmp_path / "sbatch").write_text(
        f'#!/bin/sh\n{tool("sbatch")} "$@"\n'
        f"until {tool('squeue')} -h --states=running | grep -q .; do sleep 0.1; done\n"
    )
    sbatch.chmod(0o755)
    script = check_that_prints(CPU_PASS)[IN_IMAGE.check].replace(b"echo starting", b"sleep 1")
    image = layout_of(tmp_path / "image", {IN_IMAGE.check: script})
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    _, report = envbuild_json("validate", image, *ON_SLURM, "--cpu", "--wait=0", env=env)
    assert (failed.exists(), report["nodes"][0]["status"]) == (True, "passed")


def test_a_job_that_sees_fewer_gpus_than_it_was_given_fails_its_node(cluster, tmp_path):
    one_gpu = {"gpus": [{"index": 0, "name": "Tesla T4", "capability": "7.5"}]}
    code, report = envbuild_json(
        "validate", layout_of(tmp_path, check_that_prints(CPU_PASS | one_gpu)), *ON_SLURM
    )
    assert (code, report["exclude"], causes_in(report)) == (1, "gpu1", ["gpu-lost"])


@pytest.mark.parametrize(
    ("given", "shares", "seen", "name", "severity"),
    [
        (8, 1, 8, "A100", None),
        (8, 1, 4, "A100", "error"),
        (32, 4, 8, "A100", None),
        (32, 4, 7, "A100", "error"),
        (32, None, 8, "A100", "warning"),
        (8, None, 7, "A100", "error"),
        (7, 1, 1, "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "warning"),
    ],
)
def test_mig_and_time_slicing_are_no_loss(given, shares, seen, name, severity):
    report = ProbeReport(False, (), None, (), gpus=tuple(GpuFound(at, name, "8.0") for at in range(seen)))
    found = workflow.missing_gpus(Node("a", given, shares=shares), report)
    assert (found and found.severity) == severity


def test_a_dry_run_prints_a_file_that_sbatch_takes(cluster):
    done = envbuild("validate", "tf1.15-cu10.0", *ON_SLURM, "--account=speech", "--dry-run")
    for line in ("--nodelist=gpu1", "--partition=gpu", "--account=speech", "--gres=gpu:2", "--mem=2000M"):
        assert f"#SBATCH {line}\n" in done.stdout
    output("sbatch", "--test-only", input=done.stdout)
    assert not output("squeue", "--noheader")


@pytest.mark.parametrize(("gres", "cores", "memory"), [("gpu:1", 1, "8192M"), ("gpu:a100:8", 8, "65536M")])
def test_each_gpu_has_a_core_and_memory_of_its_own(tmp_path, gres, cores, memory):
    done = envbuild(
        "validate", "tf1.15-cu10.0", *ON_SLURM, "--dry-run", f"--gres={gres}", env={"PATH": str(tmp_path)}
    )
    assert f"#SBATCH --cpus-per-task={cores}\n#SBATCH --mem={memory}\n" in done.stdout


def test_with_no_slurm_a_dry_run_still_prints_and_text_stays_text(tmp_path):
    bare = {"PATH": str(tmp_path)}
    done = envbuild("validate", "tf1.15-cu10.0", *ON_SLURM, "--dry-run", "--nodes=a,b", env=bare)
    assert done.stdout.count("#!/bin/sh") == 2
    assert shlex.split(done.stdout.splitlines()[-1])[-3:] == ["tf1.15-cu10.0.sif", IN_IMAGE.check, "--json"]
    assert envbuild("validate", "tf1.15-cu10.0", *ON_SLURM, env=bare).returncode == 3
    assert (
        envbuild("validate", "tf1.15-cu10.0", *ON_SLURM, "--dry-run", "--account=a\nreboot").returncode == 2
    )


@pytest.mark.parametrize(
    ("gres", "count"),
    [
        ("(null)", 0),
        ("gpu", 1),
        ("gpu:4", 4),
        ("gpu:a100:4(S:0-1),gpu:t4:2(S:0,2),mps:400", 6),
        ("gpu:1g.5gb:7(S:0),shard:gpu:8,gpumem:no_consume:80G", 7),
    ],
)
def test_gpus_are_counted(gres, count):
    assert gpu_count(gres) == count

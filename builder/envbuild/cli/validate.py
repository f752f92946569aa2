"""validate."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Option

from envbuild.base.errors import BadInput, CannotDo
from envbuild.cli.options import Cpu, Gpus, Json, Locked, RuntimeChoice, Target
from envbuild.cli.output import finish
from envbuild.probe.text import table

if TYPE_CHECKING:
    from envbuild.check.on_host import ProbeOptions
    from envbuild.cluster.validation import Outcome
    from envbuild.runtime.choose import RuntimeName


class Cluster(StrEnum):
    slurm = "slurm"
    kubernetes = "kubernetes"


def validate(
    target: Target,
    cpu: Cpu = False,
    runtime: RuntimeChoice = None,
    gpus: Gpus = None,
    soak: Annotated[
        bool, Option("--soak", help="Go on to many short CUDA processes and changing shapes.")
    ] = False,
    soak_seconds: Annotated[int, Option(min=1, metavar="S", help="How long the soak takes.")] = 60,
    timeout: Annotated[int | None, Option(min=1, metavar="S", help="When one step counts as hung.")] = None,
    on: Annotated[Cluster | None, Option(help="Check a cluster's GPU nodes, in place of this host.")] = None,
    nodes: Annotated[
        str | None, Option("--nodes", "--nodelist", metavar="LIST", help="Only these nodes.")
    ] = None,
    wait: Annotated[int, Option(min=0, metavar="S", help="How long a node's job may stay queued.")] = 600,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the job files, and submit nothing.")] = False,
    partition: Annotated[str | None, Option(metavar="NAME", help="Slurm: only this partition.")] = None,
    account: Annotated[str | None, Option(metavar="NAME", help="Slurm: the account to charge.")] = None,
    gres: Annotated[
        str | None, Option("--gres", metavar="GRES", help="Slurm: by default, all a node's GPUs.")
    ] = None,
    namespace: Annotated[str | None, Option(metavar="NAME", help="Kubernetes: where the jobs go.")] = None,
    selector: Annotated[
        str | None, Option(metavar="KEY=VALUE", help="Kubernetes: only nodes so labelled.")
    ] = None,
    runtime_class: Annotated[
        str | None, Option(metavar="NAME", help="Kubernetes: the pods' RuntimeClass.")
    ] = None,
    tolerate: Annotated[
        list[str] | None,
        Option(metavar="KEY[=VALUE][:EFFECT]", help="Kubernetes: a taint to tolerate, or 'all'. Repeatable."),
    ] = None,
    locked: Locked = False,
    as_json: Json = False,
) -> None:
    """Prove an image with a convolution and an LSTM on every GPU.

    They run in a container, and their outputs and gradients are compared with a reference.

    Example: envbuild validate tf1.15-cu10.0

    Example: envbuild validate tf1.15-cu10.0 --on slurm --partition gpu
    """
    from envbuild.check.on_host import ProbeOptions

    _only(not cpu, "without --cpu", gpus=gpus)
    _only(not on, "on this host", gpus=gpus)
    _only(not on or (on, runtime) == (Cluster.slurm, "apptainer"), "on this host", runtime=runtime)
    _only(bool(on), "with --on", nodes=nodes, dry_run=dry_run)
    _only(on == Cluster.slurm, "with --on slurm", partition=partition, account=account, gres=gres)
    _only(
        on == Cluster.kubernetes,
        "with --on kubernetes",
        namespace=namespace,
        selector=selector,
        runtime_class=runtime_class,
        tolerate=tolerate or None,
    )
    trial = ProbeOptions(cpu, soak_seconds if soak else 0, timeout)
    if not on:
        _on_this_host(target, trial, runtime, gpus, as_json)

    from envbuild.cluster import validation
    from envbuild.cluster.scheduler import Scheduler

    scheduler: Scheduler
    if on == Cluster.slurm:
        from envbuild.cluster.slurm import Slurm

        scheduler, find_image = Slurm(nodes, partition, account, gres), validation.on_shared_storage
    else:
        from envbuild.cluster.kubernetes import Kubernetes

        scheduler = Kubernetes(nodes, selector, namespace, runtime_class, tolerate or ())
        find_image = validation.in_registry
    if dry_run:
        files = validation.job_files(scheduler, find_image(target, dry_run=True), trial, nodes)
        finish(as_json, text="\n".join(files.values()).rstrip(), jobs=files)
    chosen = validation.chosen_nodes(scheduler, trial)  # Before minutes go into the image.
    outcomes = validation.validate_nodes(scheduler, chosen, find_image(target, dry_run=False), trial, wait)
    finish_nodes(as_json, outcomes)


def _only(holds: bool, when: str, **options: object) -> None:
    for name, value in options.items():
        if value not in (None, False) and not holds:
            raise BadInput(f"--{name.replace('_', '-')} applies only {when}.", "See --help.")


def _on_this_host(
    target: str, trial: "ProbeOptions", runtime: "RuntimeName | None", gpus: str | None, as_json: bool
) -> NoReturn:
    from envbuild.cli.evidence import evidence_text
    from envbuild.cli.output import probe_table
    from envbuild.matrix import hosts
    from envbuild.workflows import validate as workflow

    done = workflow.validate(target, trial, runtime, gpus)
    text = probe_table(done.report)
    # An SBOM means that the image was published, so others' results may be among these.
    if done.evidence.sbom and done.evidence.results:
        text = f"Before this run:\n{evidence_text(done.evidence.results, hosts.detect_host())}\n\n{text}"
    finish(
        as_json,
        done.report.findings,
        text,
        **done.report.fields(),
        digest=done.digest,
        evidence=done.evidence,
    )


def finish_nodes(as_json: bool, outcomes: list["Outcome"]) -> NoReturn:
    nodes = list(map(_node, outcomes))
    failed = [outcome.node for outcome in outcomes if outcome.status == "failed"]
    passed = [outcome for outcome in outcomes if outcome.status == "passed"]
    unchecked = len(outcomes) - len(passed) - len(failed)
    device = next((outcome.report.device for outcome in outcomes if outcome.report.device), None)
    lines = [
        table([("node", "status", "GPU", "driver", "cause"), *map(_row, outcomes)]),
        "",
        f"{len(passed)} passed, {len(failed)} failed, {unchecked} not checked.",
        *(["This was a CPU run: it proves nothing about a GPU."] if device == "cpu" else []),
        *([f"--exclude={','.join(failed)}"] if failed else []),
    ]
    checks = [check for outcome in outcomes for check in outcome.report.checks]
    fields = {"device": device, "checks": checks, "nodes": nodes, "exclude": ",".join(failed)}
    try:
        from envbuild.cluster.validation import findings_of

        finish(as_json, findings_of(outcomes), "\n".join(lines), **fields)
    except SystemExit:
        if passed or failed:
            raise
        sys.exit(CannotDo.exit_code)  # Nothing was learned about any node.


def _node(outcome: "Outcome") -> dict[str, object]:
    return {
        "node": outcome.node,
        "status": outcome.status,
        "gpu": _gpus(outcome) or None,
        "driver": _driver(outcome),
        "cause": next(iter(outcome.causes), None),
        "detail": outcome.detail,
        "report": outcome.report,
    }


def _row(outcome: "Outcome") -> tuple[str, ...]:
    status = f"{outcome.status} on the CPU" if outcome.report.device == "cpu" else outcome.status
    cause = ", ".join(outcome.causes) or outcome.detail
    return outcome.node, status, _gpus(outcome) or "-", _driver(outcome) or "-", cause or "-"


def _gpus(outcome: "Outcome") -> str:
    names = [gpu.name for gpu in outcome.report.gpus]
    return ", ".join(f"{names.count(name)} x {name}" for name in dict.fromkeys(names))


def _driver(outcome: "Outcome") -> str | None:
    return outcome.report.driver.version if outcome.report.driver else None

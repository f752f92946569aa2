"""validate."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Option

from envbuild.cli.options import Cpu, Gpus, Json, Locked, RuntimeChoice, Target
from envbuild.cli.output import finish
from envbuild.errors import BadInput

if TYPE_CHECKING:
    from envbuild.runtime.choose import RuntimeName
    from envbuild.workflows.validate import Trial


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
    from envbuild.workflows.validate import Trial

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
    trial = Trial(cpu, soak_seconds if soak else 0, timeout)
    if not on:
        _on_this_host(target, trial, runtime, gpus, as_json)

    from envbuild.cli.nodes import finish_nodes
    from envbuild.runtime.schedulers.base import Scheduler
    from envbuild.workflows import cluster

    scheduler: Scheduler
    if on == Cluster.slurm:
        from envbuild.runtime.schedulers.slurm import Slurm

        scheduler, find_image = Slurm(nodes, partition, account, gres), cluster.on_shared_storage
    else:
        from envbuild.runtime.schedulers.kubernetes import Kubernetes

        scheduler = Kubernetes(nodes, selector, namespace, runtime_class, tolerate or ())
        find_image = cluster.in_registry
    if dry_run:
        files = cluster.job_files(scheduler, find_image(target, dry_run=True), trial, nodes)
        finish(as_json, text="\n".join(files.values()).rstrip(), jobs=files)
    chosen = cluster.chosen_nodes(scheduler, trial)  # Before minutes go into the image.
    outcomes = cluster.validate_nodes(scheduler, chosen, find_image(target, dry_run=False), trial, wait)
    finish_nodes(as_json, outcomes)


def _only(holds: bool, when: str, **options: object) -> None:
    for name, value in options.items():
        if value not in (None, False) and not holds:
            raise BadInput(f"--{name.replace('_', '-')} applies only {when}.", "See --help.")


def _on_this_host(
    target: str, trial: "Trial", runtime: "RuntimeName | None", gpus: str | None, as_json: bool
) -> NoReturn:
    from envbuild.cli.evidence import evidence_text
    from envbuild.cli.probe_table import probe_table
    from envbuild.matrix import hosts
    from envbuild.workflows import validate as workflow

    done = workflow.validate(target, trial, runtime, gpus)
    text = probe_table(done.report)
    # An SBOM means that the image was published, so others' results may be among these.
    if done.evidence.sbom and done.evidence.results:
        text = f"Before this run:\n{evidence_text(done.evidence.results, hosts.detected())}\n\n{text}"
    finish(
        as_json,
        done.report.findings,
        text,
        **done.report.fields(),
        digest=done.digest,
        evidence=done.evidence,
    )

"""lock, render, build and prune."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from envbuild.base.errors import BadInput
from envbuild.base.findings import Finding, by_severity, is_ok
from envbuild.base.permissions import permissions
from envbuild.base.terminal import size_text
from envbuild.cli.options import Env, Json, Locked
from envbuild.cli.output import Force, achieved, finish, show

Base = Annotated[
    str | None, Option(metavar="IMAGE", help="Build on this image, in place of Debian from its packages.")
]


class Engine(StrEnum):
    embedded = "embedded"
    docker = "docker"


def lock(
    env: Env,
    upgrade: Annotated[bool, Option("--upgrade", help="Solve afresh, and show what moved.")] = False,
    check: Annotated[
        bool,
        Option("--check", help="Write nothing. Exit 1 if the lock is stale, or a file is no longer served."),
    ] = False,
    locked: Locked = False,
    as_json: Json = False,
) -> None:
    """Pin every package by hash. A lock that still matches is left as it is.

    Example: envbuild lock . --upgrade
    """
    from envbuild.manifest.project import load_project
    from envbuild.workflows.lock import ensure_lock

    if upgrade and (check or locked):
        raise BadInput("--upgrade writes the lock, which --check and --locked forbid.", "Give one of them.")
    if check:
        permissions.change_locks = False
    project = load_project(env)
    result = ensure_lock(project, upgrade=upgrade)
    findings = list(result.findings)
    if check:
        from envbuild.workflows.lock import vanished_files

        findings += vanished_files(project, result.lock)
    sizes = [package.size for _, package in result.lock.installed()]
    text = "\n".join([*result.changes, f"{result.path}: {len(sizes)} packages, {size_text(sum(sizes))}"])
    finish(as_json, findings, text, path=str(result.path), changes=result.changes)


def render(
    env: Env,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    base: Base = None,
    force: Force = False,
    locked: Locked = False,
    as_json: Json = False,
) -> None:
    """Write a self-contained context for plain `docker build`.

    Example: envbuild render tf1.15-cu10.0 -o context && docker build context
    """
    from envbuild.manifest.project import load_project
    from envbuild.workflows.render import render_context

    render_context(load_project(env), output, base, force=force)
    finish(as_json, text=f"Wrote {output}. Build it with: docker build {output}", path=str(output))


def build(
    envs: Annotated[
        list[str] | None, Argument(metavar="ENV...", help="Names, or folders with an envbuild.yaml.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Every shipped environment.")] = False,
    engine: Annotated[
        Engine, Option(help="embedded needs no Docker; docker builds the Dockerfile.")
    ] = Engine.embedded,
    base: Base = None,
    oci: Annotated[Path | None, Option(metavar="DIR", help="Write an OCI layout.")] = None,
    push: Annotated[str | None, Option(metavar="REPO", help="Publish as REPO:NAME.")] = None,
    load: Annotated[
        bool | None,
        Option(help="Load into Docker as envbuild:NAME. On if an engine answers and nothing else is asked."),
    ] = None,
    no_cache: Annotated[
        bool, Option("--no-cache", help="Keep downloads; redo layers, bytecode and audit.")
    ] = False,
    force: Force = False,
    locked: Locked = False,
    as_json: Json = False,
) -> None:
    """Build images and audit them.

    Example: envbuild build tf1.15-cu10.0
    """
    from envbuild.manifest.project import load_project
    from envbuild.matrix.catalogue import shipped
    from envbuild.model.image_paths import local_tag
    from envbuild.workflows.build import Delivery, build_and_deliver

    if not (names := list(dict.fromkeys([*(envs or ()), *(shipped() if everything else ())]))):
        raise BadInput("Name an environment to build, or give --all.", "See `envbuild list`.")
    projects = [load_project(name) for name in names]
    if load is None and not oci and not push:
        from envbuild.runtime.docker import answers

        load = answers()
    delivery = Delivery(bool(load), oci, push, force)
    findings: list[Finding] = []
    images: list[dict[str, object]] = []
    achieved["images"] = images
    for project in projects:
        built = build_and_deliver(project, delivery, engine=engine, base=base, fresh=no_cache)
        findings += built.findings
        images.append({"name": built.name, "digest": built.image.digest, "size": built.image.size})
        went = [f"in Docker as {local_tag(built.name)}"] if load else []
        went += [f"in {oci}"] if oci else []
        went += [f"pushed as {push}:{built.name}"] if push else []
        outcome = (
            f"audited, {', '.join(went) or 'kept in the store'}"
            if is_ok(built.findings)
            else "failed its audit"
        )
        if not as_json:
            show(f"{built.name}: {size_text(built.image.size)}, {outcome}\n  {built.image.digest}")
    finish(as_json, by_severity(findings), images=images)


def prune(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Images to drop from the store.")
    ] = None,
    days: Annotated[int, Option(min=0, help="Drop images that were last built or pulled longer ago.")] = 30,
    downloads: Annotated[bool, Option("--downloads", help="Empty the download cache too.")] = False,
    everything: Annotated[bool, Option("--all", help="Drop every image and download.")] = False,
    as_json: Json = False,
) -> None:
    """Free the store of layers that no image uses. Home folders, locks and validation results stay.

    Example: envbuild prune --all
    """
    from envbuild.workflows.prune import prune_home

    freed = prune_home(names or (), 0 if everything else days, downloads=downloads or everything)
    finish(as_json, text=f"Freed {size_text(freed)}.", freed=freed)

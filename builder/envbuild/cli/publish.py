"""push and pull."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from envbuild.base.terminal import size_text
from envbuild.cli.options import Driver, Gpu, Json, Locked
from envbuild.cli.output import Force, achieved, finish

Env = Annotated[str, Argument(metavar="ENV", help="A name, a folder with an envbuild.yaml, or REPO:NAME.")]
Tag = Annotated[
    str | None, Option("--tag", metavar="TAG", help="A tag other than the name, such as a staging tag.")
]
From = Annotated[
    str | None,
    Option("--from", metavar="REPO", help="The repository. Default: the setting ENVBUILD_REGISTRY."),
]


def push(
    env: Env,
    to: Annotated[
        str | None,
        Option("--to", metavar="REPO", help="The repository. Default: the setting ENVBUILD_REGISTRY."),
    ] = None,
    tag: Tag = None,
    require_gpu_pass: Annotated[
        bool, Option("--require-gpu-pass", help="Refuse unless this very image has passed on a GPU.")
    ] = False,
    redistributable_only: Annotated[
        bool, Option("--redistributable-only", help="Leave out an image that holds tools such as ptxas.")
    ] = False,
    allow_credentials: Annotated[
        bool, Option("--allow-credentials", help="Publish an image that records a password or token.")
    ] = False,
    locked: Locked = False,
    as_json: Json = False,
) -> None:
    """Publish an image as REPO:NAME, with its lock, SBOM and results.

    A name means the image last built or pulled under it, and is built if there is none. An image that fails
    its audit is not published. Credentials are those of `docker login`.

    Example: envbuild push tf1.15-cu10.0 --to registry.example.org/team/envs
    """
    from envbuild.cli.evidence import attached_text
    from envbuild.matrix.hosts import Host
    from envbuild.workflows.publish import Terms
    from envbuild.workflows.push import push_image

    published = push_image(env, to, tag, Terms(require_gpu_pass, redistributable_only, allow_credentials))
    if not published.reference or not (evidence := published.evidence):
        finish(as_json, published.findings, images=[])
    image = published.image
    pushed = f"Pushed {published.reference}, {size_text(image.size)}"
    finish(
        as_json,
        published.findings,
        f"{pushed}\n  {image.digest}\n\n{attached_text(evidence, Host())}",
        images=[
            {
                "name": published.name,
                "digest": image.digest,
                "size": image.size,
                "reference": str(published.reference),
            }
        ],
        evidence=evidence,
    )


def pull(
    env: Env,
    source: From = None,
    tag: Tag = None,
    digest: Annotated[
        str | None, Option(metavar="sha256:HEX", help="Take this very image, whatever the tag.")
    ] = None,
    sif: Annotated[Path | None, Option(metavar="FILE", help="Write one file for Apptainer.")] = None,
    load: Annotated[
        bool | None, Option(help="Load into Docker as envbuild:NAME. On if an engine answers, unless --sif.")
    ] = None,
    evidence_folder: Annotated[
        Path | None, Option("--evidence", metavar="DIR", help="Save the lock, SBOM and results as files.")
    ] = None,
    force: Force = False,
    gpu: Gpu = None,
    driver: Driver = None,
    as_json: Json = False,
) -> None:
    """Fetch and verify REPO:NAME, and show where it has passed.

    Example: envbuild pull tf1.15-cu10.0 --from registry.example.org/team/envs
    """
    from envbuild.cli.evidence import attached_text, evidence_findings, passed_like
    from envbuild.matrix.hosts import choose_host
    from envbuild.workflows.pull import pull_image

    host = choose_host(gpu, driver)
    pulled = pull_image(
        env,
        source,
        host,
        tag=tag,
        digest=digest,
        sif=sif,
        load=load,
        evidence_folder=evidence_folder,
        force=force,
    )
    name, image, went, evidence = pulled.name, pulled.image, pulled.places, pulled.evidence
    achieved["images"] = images = [{"name": name, "digest": image.digest, "size": image.size}]
    pulled.save_evidence()
    finish(
        as_json,
        pulled.misfits() + evidence_findings(evidence, host),
        f"{name}: {size_text(image.size)}, {went}\n  {image.digest}\n\n{attached_text(evidence, host)}",
        images=images,
        evidence=evidence,
        passed_on_like_host=passed_like(evidence.results, host),
    )

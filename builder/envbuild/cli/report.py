"""report."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from envbuild.cli.options import Json
from envbuild.cli.output import Force, finish
from envbuild.cli.publish import From


def report(
    envs: Annotated[
        list[str] | None, Argument(metavar="[ENV]...", help="Default: every shipped environment.")
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="PATH", help="An .html file, or a folder for index.html.")
    ] = Path("report.html"),
    source: From = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a page of where each environment fits and has passed.

    With a repository, the page is about the images published there; otherwise, about those in the store.

    Example: envbuild report --from registry.example.org/team/envs -o site/index.html
    """
    from envbuild.base.outputs import one_file
    from envbuild.evidence.attachments import read_evidence
    from envbuild.evidence.status_page import listings, status_page
    from envbuild.oci.store import Store
    from envbuild.workflows.publish import chosen_repository, default_repository

    repository = chosen_repository(source, "--from") if source is not None or default_repository() else None
    path = output / "index.html" if output.is_dir() or not output.suffix else output
    (page := one_file(path, force=force)).check()
    listed = listings(envs or (), repository, store := Store())
    with page.writing() as draft:
        (draft / page.files[0]).write_bytes(status_page(listed, repository, date.today()).encode())
    environments = [
        {
            "name": one.environment.name,
            "digest": one.digest,
            "reference": one.reference,
            "results": one.results,
        }
        for one in listed
    ]
    published = (one.digest for one in listed if one.reference and one.digest)
    warnings = [found for digest in published for found in read_evidence(store, digest).warnings()]
    finish(as_json, warnings, f"Wrote {path}.", path=str(path), environments=environments)

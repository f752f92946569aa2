"""`render`: writes a context for plain `docker build`."""

from pathlib import Path

from envbuild.image.context import check_context_folder
from envbuild.image.dockerfile import write_context
from envbuild.manifest.project import Project
from envbuild.model.lock import Lock
from envbuild.oci.store import Store
from envbuild.workflows.inputs import using_lock


def render_context(project: Project, folder: Path, base: str | None, *, force: bool = False) -> None:
    output = check_context_folder(folder, force=force)

    def write(based: Project, lock: Lock) -> None:
        with output.writing() as draft:
            write_context(Store(), based, lock, draft)

    using_lock(project, base, write)

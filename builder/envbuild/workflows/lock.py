"""Checks a lock against its sources, and writes a build context."""

from pathlib import Path

from envbuild.findings import Finding, finding
from envbuild.image.context import checked_context
from envbuild.image.dockerfile import write_context
from envbuild.image.store import Store
from envbuild.lock.downloads import CONNECTIONS, Downloads, Vanished
from envbuild.lock.model import Kind, Lock, Package
from envbuild.parallel import workers
from envbuild.project.load import Project
from envbuild.workflows.build import using_lock


def vanished_files(project: Project, lock: Lock) -> list[Finding]:
    downloads = Downloads(project.environment)

    def check(item: tuple[Kind, Package]) -> Finding | None:
        try:
            downloads.confirm_served(*item)
        except Vanished as error:
            # A build replaces a Debian file by itself.
            return finding(
                error.cause,
                error.message,
                error.fix,
                severity="warning" if error.kind == "debian" else "error",
            )
        return None

    files: list[tuple[Kind, Package]] = [*lock.installed(), *(("conda", tool) for tool in lock.tools)]
    with workers(CONNECTIONS) as pool:
        served = (item for item in files if item[1].is_download)
        return list(filter(None, pool.map(check, served)))


def render_context(project: Project, folder: Path, base: str | None, *, force: bool = False) -> None:
    output = checked_context(folder, force=force)

    def write(based: Project, lock: Lock) -> None:
        with output.writing() as draft:
            write_context(Store(), based, lock, draft)

    using_lock(project, base, write)

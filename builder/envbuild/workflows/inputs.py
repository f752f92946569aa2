"""What decides how an environment is made: its lock, the options of its last build, the default registry."""

import os
from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from envbuild.base.blobs import key_of
from envbuild.base.documents import Record
from envbuild.base.errors import Fault, FileGone
from envbuild.base.permissions import permissions
from envbuild.base.terminal import say
from envbuild.manifest.project import Project
from envbuild.model.lock import Lock
from envbuild.oci.store import Store, StoreRecord
from envbuild.workflows.lock import ensure_lock, repin_debian

T = TypeVar("T")


class LastBuild(Record, frozen=True):
    """How a project was last built, and the image that came of it."""

    engine: str
    base: str | None
    inputs: str
    digest: str

    @property
    def is_plain(self) -> bool:
        return self.engine == "embedded" and not self.base


def read_last_build(project: Project, store: Store) -> LastBuild | None:
    return store.read_record(StoreRecord.BUILD_OPTIONS, _identity(project), LastBuild)


def record_build(project: Project, store: Store, build: LastBuild) -> None:
    store.write_record(StoreRecord.BUILD_OPTIONS, _identity(project), build)


def _identity(project: Project) -> str:
    return key_of(project.environment.name, os.fsencode(project.folder or ""))


def default_repository() -> str | None:
    return os.environ.get("ENVBUILD_REGISTRY", "").strip() or None


def using_lock(project: Project, base: str | None, work: Callable[[Project, Lock], T]) -> T:
    """Calls `work` with a current lock. A `base` replaces the lock's Debian, but not in the lock's file."""
    locked = ensure_lock(project)
    for change in locked.changes:
        say(change)
    for warning in locked.findings:
        say(f"warning: {warning.message}\n  fix: {warning.fix}")
    if base:
        on_base = Project(replace(project.environment, base=base), project.folder)
        return work(on_base, replace(locked.lock, base=(), debian=()))
    try:
        return work(project, locked.lock)
    except FileGone as error:
        if error.kind != "debian":
            raise
        if not permissions.change_locks:
            fix = "Build once without --locked, which pins the Debian packages again, and commit the lock."
            raise Fault(error.message, fix, cause="lock-stale") from None
    return work(project, repin_debian(project, locked.lock))

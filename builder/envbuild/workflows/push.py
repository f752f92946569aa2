"""`push`: finds or builds the image that is meant, and publishes it."""

from envbuild.audit import audit_image
from envbuild.manifest.project import load_project
from envbuild.manifest.target import Name, ProjectFolder
from envbuild.matrix.hosts import Host
from envbuild.oci.store import Store
from envbuild.registry.reference import checked_tag
from envbuild.workflows.build import ensure_current_image
from envbuild.workflows.publish import AuditedImage, Published, Terms, locate, publish


def push_image(env: str, to: str | None, tag: str | None, terms: Terms) -> Published:
    repository, target = locate(env, to, "--to")
    tag = tag if tag is None else checked_tag(tag)
    return publish(image_to_push(target, Store()), repository, tag=tag, terms=terms)


def image_to_push(target: ProjectFolder | Name, store: Store) -> AuditedImage:
    """The image last built or pulled under a name, as that is what was validated. A folder is built anew."""
    if isinstance(target, Name) and (image := store.named(target.text)):
        return AuditedImage(target.text, image, audit_image(image, store, Host()))
    built = ensure_current_image(load_project(target), store)
    return AuditedImage(built.name, built.image, built.findings)

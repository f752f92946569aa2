"""Gathers what the status page shows, from a registry or from this machine's store."""

from collections.abc import Sequence
from dataclasses import replace

from envbuild.blobs import digest_of
from envbuild.checks.results import results_for
from envbuild.checks.status_page import Listing
from envbuild.image.oci import Manifest, decode
from envbuild.image.store import Store
from envbuild.lock.lockfile import read_lock
from envbuild.lock.model import LOCK_FILE
from envbuild.matrix.catalogue import shipped
from envbuild.parallel import workers
from envbuild.places import IMAGES
from envbuild.project.load import Project, load_project
from envbuild.registry.client import Client, NotFound
from envbuild.registry.reference import parse_repository
from envbuild.registry.transfer import PARALLEL_TRANSFERS, find_manifest
from envbuild.workflows.evidence import evidence_for, fetch_evidence


def listings(envs: Sequence[str], repository: str | None, store: Store) -> list[Listing]:
    """Only manifests and evidence are fetched, never layers."""
    projects = {project.environment.name: project for project in map(load_project, envs or shipped())}
    with workers(PARALLEL_TRANSFERS) as pool:
        return list(pool.map(lambda project: _listing(project, repository, store), projects.values()))


def _listing(project: Project, repository: str | None, store: Store) -> Listing:
    name = project.environment.name
    lock = read_lock((project.folder or IMAGES / name) / LOCK_FILE)
    listing = Listing(
        project.environment, package_bytes=sum(one.size for _, one in lock.installed()) if lock else None
    )
    if repository:
        listing = _as_published(listing, Client(parse_repository(repository).tagged(name)), store)
    elif image := store.named(name):
        listing = replace(listing, digest=image.digest, size=image.size)
    return replace(listing, results=results_for(store, listing.digest)) if listing.digest else listing


def _as_published(listing: Listing, client: Client, store: Store) -> Listing:
    try:
        with client.explaining("pull"):
            manifest = find_manifest(client)
    except NotFound:
        return listing
    fetch_evidence(client, store, digest := digest_of(manifest))
    evidence_for(store, digest).require_whole("No page was written, as it would show runs as missing.")
    layers = decode(manifest, Manifest, f"The manifest of {client.reference}").layers
    return replace(
        listing, digest=digest, size=sum(layer.size for layer in layers), reference=str(client.reference)
    )

"""The evidence that travels with an image: its lock, its SBOM and its validation results."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import msgspec

from envbuild.blobs import digest_of, hex_of
from envbuild.checks.results import Result, documents_for, keep, results_for
from envbuild.errors import BadInput, CannotDo
from envbuild.image import places
from envbuild.image.contents import read_files
from envbuild.image.contents.tree import Tree
from envbuild.image.oci import Descriptor, Image
from envbuild.image.store import Store
from envbuild.lock.lockfile import parse_lock
from envbuild.lock.model import LOCK_FILE
from envbuild.parallel import workers
from envbuild.registry.client import Client
from envbuild.registry.referrers import Attachment, fetch, referrers
from envbuild.registry.sbom import sbom
from envbuild.registry.transfer import PARALLEL_TRANSFERS

LOCK_TYPE = "application/vnd.envbuild.lock.v1+json"
SBOM_TYPE = "application/vnd.cyclonedx+json"
RESULT_TYPE = "application/vnd.envbuild.result.v1+json"
SBOM_FILE = "sbom.cdx.json"
MAX_RESULTS = 1000

_CREATED = "org.opencontainers.image.created"


@dataclass(frozen=True)
class Evidence:
    lock: str | None = None  # The digests of the attached files, once the image has been pushed or pulled.
    sbom: str | None = None
    results: tuple[Result, ...] = ()
    problems: tuple[str, ...] = ()  # Why some attachments could not be used.


def evidence_for(store: Store, image_digest: str) -> Evidence:
    """What this machine knows, with no network."""
    attached = store.recall("evidence", hex_of(image_digest), Evidence) or Evidence()
    return replace(attached, results=tuple(results_for(store, image_digest)))


def attachments(name: str, image: Image, tree: Tree, store: Store) -> list[Attachment]:
    lock = read_files(image, [places.LOCK]).get(places.LOCK) if tree.is_file(places.LOCK) else None
    bill = sbom(name, image.digest, tree, parse_lock(lock, "The image's lock") if lock else None)
    files = [Attachment(LOCK_TYPE, LOCK_FILE, lock)] if lock else []
    files.append(Attachment(SBOM_TYPE, SBOM_FILE, bill))
    for result, document in documents_for(store, image.digest):
        created = msgspec.to_builtins(result.date)
        files.append(Attachment(RESULT_TYPE, "result.json", document, {_CREATED: created}))
    return files


def note_attached(
    store: Store, image_digest: str, files: list[Attachment], problems: Iterable[str] = ()
) -> None:
    digests = {file.media_type: digest_of(file.content) for file in files}
    attached = Evidence(digests.get(LOCK_TYPE), digests.get(SBOM_TYPE), problems=tuple(sorted(problems)))
    store.remember("evidence", hex_of(image_digest), attached)


def fetch_evidence(client: Client, store: Store, image_digest: str) -> None:
    """Keeps what is attached to the image. An unusable attachment is only noted, as the image is sound."""
    try:
        with client.explaining("pull"):
            entries = referrers(client, image_digest)
    except BadInput as error:
        note_attached(store, image_digest, [], [error.message])
        return
    results = [entry for entry in entries if entry.artifact_type == RESULT_TYPE]
    results.sort(key=lambda entry: entry.annotations.get(_CREATED, ""))
    documents = {one.artifact_type: one for one in entries if one.artifact_type in (LOCK_TYPE, SBOM_TYPE)}
    problems = [f"All but the newest {MAX_RESULTS:,} results were left out."] if results[MAX_RESULTS:] else []

    def fetched(entry: Descriptor) -> Attachment | None:
        try:
            with client.explaining("pull"):
                content = fetch(client, store, image_digest, entry)
        except (BadInput, CannotDo) as error:
            problems.append(error.message)
            return None
        if entry.artifact_type == RESULT_TYPE and not keep(store, image_digest, content):
            problems.append(f"Attachment {entry.digest} is not a result that this envbuild can read.")
        return Attachment(entry.artifact_type or "", "", content)

    with workers(PARALLEL_TRANSFERS) as pool:
        files = list(filter(None, pool.map(fetched, [*documents.values(), *results[-MAX_RESULTS:]])))
    note_attached(store, image_digest, files, problems)

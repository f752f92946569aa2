"""The evidence about an image as plain files, for `pull --evidence`."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from envbuild.base.blobs import digest_of_file
from envbuild.base.errors import BadInput
from envbuild.base.outputs import Output, Receipt
from envbuild.evidence.attachments import SBOM_FILE, read_evidence
from envbuild.evidence.results import Result, read_result_documents
from envbuild.model.lock import LOCK_FILE
from envbuild.oci.store import Store

RESULTS_FILE = "results.json"


def evidence_output(store: Store, folder: Path, *, force: bool) -> Output:
    files = LOCK_FILE, SBOM_FILE, RESULTS_FILE
    return Output(Receipt(folder, "evidence"), files, force=force, recognise=partial(_is_as_saved, store))


def save_evidence(store: Store, image_digest: str, output: Output) -> None:
    """Files from an earlier image go, so the folder is about one image."""
    evidence = read_evidence(store, image_digest)
    # With the fields that a newer envbuild added.
    results = [
        msgspec.to_builtins(result) | msgspec.json.decode(document)
        for result, document in read_result_documents(store, image_digest)
    ]
    with output.writing() as draft:
        for filename, digest in (LOCK_FILE, evidence.lock), (SBOM_FILE, evidence.sbom):
            if digest:
                (draft / filename).write_bytes(store.path(digest).read_bytes())
        (draft / RESULTS_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(results)) + b"\n")


def _is_as_saved(store: Store, path: Path) -> bool:
    """For a folder with no receipt. Its SBOM names the image, whose evidence the store still knows."""
    with suppress(OSError, LookupError, TypeError, msgspec.DecodeError, BadInput):
        sbom = path.with_name(SBOM_FILE)
        known = read_evidence(
            store, msgspec.json.decode(sbom.read_bytes())["metadata"]["component"]["version"]
        )
        if known.sbom != digest_of_file(sbom):
            return False
        if path.name != RESULTS_FILE:
            return digest_of_file(path) == (known.lock if path.name == LOCK_FILE else known.sbom)
        text = path.read_bytes()
        saved, plain = msgspec.json.decode(text, type=list[Result]), msgspec.json.decode(text)
        return (
            text == msgspec.json.format(text.strip()) + b"\n"
            and all(entry.keys() <= set(Result.__struct_fields__) for entry in plain)
            and set(map(_gist, saved)) <= set(map(_gist, known.results))
        )
    return False


def _gist(result: Result) -> Result:
    """The store rewrites the names of a project's own checks, so they are not compared."""
    return msgspec.structs.replace(result, checks=())

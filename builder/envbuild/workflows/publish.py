"""Publishes an image with its evidence, and fetches one."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import msgspec

from envbuild.base.blobs import hex_of, key_of
from envbuild.base.documents import load_yaml
from envbuild.base.errors import BadInput, Fault
from envbuild.base.findings import Finding, finding
from envbuild.base.paths import MATRICES
from envbuild.evidence.attachments import Evidence, attachments, fetch_evidence, send_evidence
from envbuild.evidence.results import passed_on_a_gpu, read_results
from envbuild.inspect.layers import read_files, read_indexes
from envbuild.inspect.tree import ImageTree, Tree
from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci.spec import Image
from envbuild.oci.store import Store, StoreRecord
from envbuild.registry.client import Client
from envbuild.registry.reference import Reference, parse_repository
from envbuild.registry.transfer import pull, send_blobs, write_manifest
from envbuild.registry.upload import Uploader


class Audited(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def image(self) -> Image: ...

    @property
    def findings(self) -> list[Finding]: ...


@dataclass(frozen=True)
class Terms:
    """What a release asks of an image, beyond a clean audit."""

    gpu_pass: bool = False
    redistributable: bool = False
    allows_credentials: bool = False


_ANY = Terms()


@dataclass(frozen=True)
class Published:
    reference: Reference | None  # None if the terms left the image out.
    findings: tuple[Finding, ...]
    evidence: Evidence | None = None


def default_repository() -> str | None:
    return os.environ.get("ENVBUILD_REGISTRY", "").strip() or None


def chosen_repository(given: str | None, option: str) -> str:
    if (text := default_repository() if given is None else given) is None:
        raise BadInput("No repository was named.", f"Give {option} HOST/PATH, or set ENVBUILD_REGISTRY.")
    return parse_repository(text).repository


def publish(
    built: Audited,
    repository: str,
    uploader: Uploader | None = None,
    *,
    tag: str | None = None,
    terms: Terms = _ANY,
) -> Published:
    """The tag is written last, so it names a whole image, with all the evidence that the registry takes."""
    name, image = built.name, built.image
    reference = parse_repository(repository).tagged(name if tag is None else tag)
    uploader = uploader or Uploader(reference)
    store, client = uploader.store, uploader.client
    if errors := [one for one in built.findings if one.severity == "error"]:
        raise Fault(
            f"{name} failed its audit, and was not published. {errors[0].message}",
            f"{errors[0].fix} `envbuild audit` shows every finding.",
            cause=errors[0].cause,
        )
    if terms.gpu_pass and not passed_on_a_gpu(read_results(store, image.digest)):
        raise Fault(f"{name} has not passed on a GPU, so {reference} was not moved.", cause="not-validated")
    tree = ImageTree(read_indexes(image, store))
    if not terms.allows_credentials and (leaks := places_with_credentials(image, tree)):
        raise BadInput(
            f"{name} was not published: an address with a password or token is in {', '.join(leaks[:5])}.",
            "Move it to ~/.netrc and build again. If it is no secret, use `push --allow-credentials`.",
        )
    if (tools := _restricted_tools(tree)) and terms.redistributable:
        return Published(None, (_about_tools(name, tools, "It was left out."),))
    files = attachments(name, image, tree, store)
    send_blobs(image, uploader)
    write_manifest(image, client, image.digest)
    evidence = send_evidence(uploader, image, files)
    write_manifest(image, client, reference.target)
    about_tools = [_about_tools(name, tools, "Mind who can pull it.")] if tools else []
    return Published(reference, (*evidence.warnings(), *about_tools), evidence)


def pull_environment(
    name: str, repository: str, store: Store, tag: str | None = None, digest: str | None = None
) -> Image:
    """Fetches the image and its evidence. Until the next build or pull, `name` stands for this image."""
    if digest is not None:
        hex_of(digest)
    reference = replace(parse_repository(repository).tagged(name if tag is None else tag), digest=digest)
    image = pull(reference, store, name)
    store.write_record(StoreRecord.PULL, key_of(name), hex_of(image.digest))
    fetch_evidence(Client(reference), store, image.digest)
    return image


def pulled_image(name: str, store: Store) -> Image | None:
    """The image of this name, if a pull brought it and no build has replaced it."""
    digest = store.read_record(StoreRecord.PULL, key_of(name), str)
    image = store.named(name) if digest else None
    return image if image and hex_of(image.digest) == digest else None


def _restricted_tools(tree: Tree) -> list[str]:
    restricted = load_yaml(MATRICES / "redistribution.yaml", frozenset[str])
    named = (path for path in tree.paths() if path.rpartition("/")[2] in restricted)
    return sorted({posixpath.basename(path) for path in named if tree.elf(path)})


def _about_tools(name: str, tools: list[str], outcome: str) -> Finding:
    message = f"{name} holds {', '.join(tools)}, which NVIDIA does not list as redistributable. {outcome}"
    return finding("not-redistributable", message, severity="warning")


# A value that begins with $ is the name of a variable, and no secret.
_SECRET_IN_ADDRESS = re.compile(
    r"""://[^/\s:@"]*:[^/\s@"${][^/\s@"]*@"""
    r"|https?://[\w-]{20,}@"
    r"""|://[^\s"]{1,2000}?[?&][\w-]*(?:token|key|secret|password|sig|signature)=[^\s"&${][^\s"&]{7}""",
    re.IGNORECASE,
)


def places_with_credentials(image: Image, tree: Tree) -> list[str]:
    """Names the places, and never what is in them."""
    return [place for place, text in _records(image, tree) if _SECRET_IN_ADDRESS.search(text)]


def _records(image: Image, tree: Tree) -> Iterator[tuple[str, str]]:
    yield from ((f"the variable {name}", value) for name, value in image.variables.items())
    yield from ((f"the label {name}", value) for name, value in image.labels.items())
    yield "its command", msgspec.json.encode(image.settings.get("Cmd")).decode()
    yield "its history", msgspec.json.encode(image.config.get("history")).decode()
    # pip notes where it took a package from, with the address's query.
    notes = (path for path in tree.paths() if path.endswith(".dist-info/direct_url.json"))
    by_pip = [path for path in notes if tree.text(f"{posixpath.dirname(path)}/INSTALLER").strip() == "pip"]
    own = filter(tree.is_file, (IN_IMAGE.environment, IN_IMAGE.constraints))
    for path, data in sorted(read_files(image, [*by_pip, *own]).items()):
        yield path, data.decode(errors="replace")

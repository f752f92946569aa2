"""This machine's side of `push` and `pull`: which image is meant, and where a pulled one goes."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from envbuild.base.errors import BadInput, CannotDo
from envbuild.base.findings import Finding, finding
from envbuild.base.outputs import Output, one_file
from envbuild.inspect.layers import read_files
from envbuild.manifest.project import load_project
from envbuild.matrix.catalogue import described
from envbuild.matrix.fit import fit
from envbuild.matrix.hosts import Host
from envbuild.model import image_paths
from envbuild.model.environment import parse_environment
from envbuild.model.image_paths import IN_IMAGE
from envbuild.oci.spec import Image
from envbuild.oci.store import Store
from envbuild.registry.reference import parse_reference
from envbuild.runtime.apptainer import is_own_sif
from envbuild.workflows.publish import Audited, chosen_repository
from envbuild.workflows.targets import is_project_path


@dataclass(frozen=True)
class _Stored:
    name: str
    image: Image
    findings: list[Finding]


def repository_and_env(env: str, given: str | None, option: str) -> tuple[str, str]:
    """Without the option, ENV may be REPO:NAME, as people write it for Docker."""
    if given is not None or "/" not in env or is_project_path(env):
        return chosen_repository(given, option), env
    reference = parse_reference(env)
    if not reference.tag or reference.digest:
        fix = f"Write {reference.repository}:NAME. To pull by digest, add --digest."
        raise BadInput(f"{reference} is neither a folder nor REPO:NAME.", fix)
    return reference.repository, reference.tag


def name_of(env: str) -> str:
    """A name need not be in this envbuild's catalogue: the image may be another team's.

    Tags are case-sensitive, so only the catalogue's own names may be typed in any case.
    """
    if is_project_path(env):
        return load_project(env).environment.name
    with suppress(BadInput):
        return described(env).name
    return env.strip()


def image_to_push(env: str, store: Store) -> Audited:
    """The image last built or pulled under a name, as that is what was validated. A folder is built anew."""
    if not is_project_path(env) and (image := store.named(name := name_of(env))):
        from envbuild.audit import audit_image

        return _Stored(name, image, audit_image(image, store, Host()))
    from envbuild.workflows.build import current_image

    return current_image(load_project(env), store)


def misfits(image: Image, host: Host) -> list[Finding]:
    """Warnings only, since an image may be pulled for another machine."""
    if (
        not host.is_known
        or (text := read_files(image, [IN_IMAGE.environment]).get(IN_IMAGE.environment)) is None
    ):
        return []
    try:
        found = fit(parse_environment(text).libraries, host).findings
    except CannotDo as error:
        message = f"Whether the image fits this host was not checked. {error.message}"
        return [finding("evidence-unreadable", message, error.fix, severity="warning")]
    return [replace(one, severity="warning") for one in found if one.severity == "error"]


def sif_output(path: Path, *, force: bool) -> Output:
    return one_file(path, force=force, recognise=is_own_sif)


def deliver(name: str, image: Image, load: bool | None, sif: Output | None) -> list[str]:
    """Hands a pulled image to Docker or Apptainer, and says where it went."""
    went = []
    if sif:
        from envbuild.runtime.apptainer import write_sif

        with sif.writing() as draft:
            write_sif(image, draft / sif.files[0])
        went.append(f"in {sif.folder / sif.files[0]}")
    if load or (load is None and not sif):
        from envbuild.runtime import docker

        if load or docker.answers():
            docker.load(image, tag := image_paths.local_tag(name))
            went.append(f"in Docker as {tag}")
    return went

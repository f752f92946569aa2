"""envbuild.yaml as a record. The editors' JSON schema is generated from it."""

from datetime import date
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, field

from envbuild.documents import Record

MANIFEST_FILE = "envbuild.yaml"
BACKUP_FILE = f"{MANIFEST_FILE}.bak"
CONTEXT_MARK = "envbuild.tar.gz"  # A folder with this file is one that `render` wrote.
WORKDIR = "/workspace"  # Where the project is inside a container.

Texts = tuple[str, ...]
# Every scalar is read as text, so 3.10 needs no quotes. Editors must not ask for them either.
Scalar = Annotated[str, Meta(extra_json_schema={"type": ["string", "number", "boolean"]})]


class ExtraIndex(Record, frozen=True):
    """A package index besides the default one."""

    name: Annotated[str, Meta(description="The lock's name for it: lower-case letters, digits and dashes.")]
    url: Annotated[
        str,
        Meta(
            description="Its address, without credentials. Those come from ~/.netrc, "
            "or ENVBUILD_INDEX_<NAME>_USERNAME and _PASSWORD."
        ),
    ]
    packages: Annotated[Texts, Meta(description="Taken from this index alone. Empty: whatever it has.")] = ()


class Manifest(Record, frozen=True, kw_only=True):
    """A project's training environment."""

    verbatim: ClassVar[Texts] = ("command", "variables")

    format: Annotated[Literal[1], Meta(description="The version of this file's format.")] = 1
    name: Annotated[str | None, Meta(description="The image's tag.")] = None
    framework: Annotated[
        str, Meta(description="A pip requirement (torch==2.4.1), or an environment to extend (coqui-stt1.4).")
    ]
    python: Annotated[Scalar | None, Meta(description='The Python version, such as "3.10".')] = None
    as_of: Annotated[
        date | None, Meta(description="PyPI is resolved as it stood on this day. A pin with == beats it.")
    ] = None
    tf1_api: Annotated[
        bool, Meta(description="In TensorFlow 2, `import tensorflow` gives version 1's API and behaviour.")
    ] = False
    base: Annotated[str | None, Meta(description="An image to build on, in place of Debian 12.")] = None
    framework_in_base: Annotated[bool, Meta(description="The base brings Python and the framework.")] = False

    pip: Annotated[Texts, Meta(description="Requirements (PEP 508), `name @ git+https://...` too.")] = ()
    constraints: Annotated[Texts, Meta(description="Limits on packages, should anything need them.")] = ()
    indexes: Annotated[tuple[ExtraIndex, ...], Meta(description="More package indexes.")] = ()
    conda: Annotated[Texts, Meta(description="conda-forge packages, such as openmpi=4.1.")] = ()
    debian: Annotated[Texts, Meta(description="Debian 12 packages, by name.")] = ()
    variables: Annotated[
        dict[str, Scalar],
        Meta(description="Environment variables. $PATH and the like mean the image's own values."),
    ] = field(default_factory=dict)

    extensions: Annotated[
        Texts, Meta(description="Requirements or folders to compile against the framework, in a container.")
    ] = ()
    nvcc: Annotated[bool, Meta(description="Add the CUDA compiler and headers, for extensions.")] = False
    setup: Annotated[Texts, Meta(description="Shell commands, run in a container during the build.")] = ()
    copy: Annotated[
        Texts, Meta(description="Paths to copy into the image, less ignored files and credentials.")
    ] = ()
    command: Annotated[
        Texts | str, Meta(description="The default command: a list, or words quoted as in a shell.")
    ] = ()
    checks: Annotated[Texts, Meta(description="Shell commands that `validate` runs after its own.")] = ()

    init_read: Annotated[
        dict[str, Scalar],
        Meta(description="Checksums of the files that init read, so that `run` notices edits."),
    ] = field(default_factory=dict)

"""What envbuild writes into an image of its own accord."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuild.fetch.downloads import Downloads
from envbuild.image.own_files import own_entries
from envbuild.matrix.catalogue import environment
from envbuild.model.image_paths import IN_IMAGE
from envbuild.model.lock import read_lock

NAME = "torch2.6-cu12.4"
LOCK = read_lock(Path(__file__).parents[2] / "images" / NAME / "envbuild.lock")


def own_files(lock=LOCK, **changes):
    entries = own_entries(Downloads(), replace(environment(NAME), **changes), lock, IN_IMAGE)
    return {"/" + entry.path.lstrip("/"): entry.read() for entry in entries}


def test_addresses_and_setup_commands_stay_out():
    files = own_files(
        constraints=("numpy<3", "tool @ https://me:hunter2@example.org/tool.whl"),
        setup=("login --token hunter2",),
        copy=("hunter2/notes",),
    )
    assert [path for path, data in files.items() if b"hunter2" in data] == []
    assert b"numpy<3\n" in files[IN_IMAGE.constraints]


@pytest.mark.parametrize(("triton", "wrapped"), [("2.1.0", True), ("2.2.0", False)])
def test_only_triton_2_1_gets_an_ldconfig_of_its_own(triton, wrapped):
    pip = tuple(replace(one, version=triton) if one.name == "triton" else one for one in LOCK.pip)
    assert (f"{IN_IMAGE.own}/bin/ldconfig" in own_files(replace(LOCK, pip=pip))) == wrapped

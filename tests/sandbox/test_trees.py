"""Unpacking layers, merging them, and what keeps the trees whole."""

import os
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild.base.errors import BadInput
from envbuild.image.unpacked import unpack_layers
from envbuild.inspect.layers import read_indexes
from envbuild.inspect.tree import ImageTree
from envbuild.oci.store import Store
from envbuild.runtime.base import Mount
from envbuild.sandbox.mounts import MountTable
from envbuild.sandbox.trees import Trees, prune_trees
from tests.support.archives import Link
from tests.support.made_up_images import FOLDER, GONE, image_from
from tests.support.published import stored_image


def root_of(*layers, name="image"):
    image, trees = stored_image(Store(), *layers), Trees()
    return trees.ensure_root(name, image.digest[7:], lambda: (unpack_layers(trees, image), {}))


def files_in(folder):
    return {
        f"/{path.relative_to(folder)}": os.readlink(path) if path.is_symlink() else path.read_text()
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def test_higher_layers_replace_and_delete():
    low = {"/a/kept": "low", "/a/gone": "", "/a/changed": "low", "/b/old": "", "/c/old": "", "/d": "file"}
    high = {"/a/gone": GONE, "/a/changed": "high", "/b/.wh..opq": GONE, "/b/new": "", "/c": "", "/d/in": ""}
    expected = {"/a/kept": "low", "/a/changed": "high", "/b/new": "", "/c": "", "/d/in": ""}
    assert files_in(root_of(low, high).path) == expected


# Files end in .f and folders do not, so that no path is both within a layer.
FILES = st.builds(
    "".join, st.tuples(st.sampled_from(["", "/a", "/a/b", "/c"]), st.sampled_from(["/x.f", "/y.f"]))
)
DELETIONS = st.sampled_from(["/a", "/a/b", "/a/x.f", "/x.f", "/c/.wh..opq", "/a/.wh..opq"])
LAYER = st.builds(
    dict.__or__,
    st.dictionaries(DELETIONS, st.just(GONE), max_size=2),
    st.dictionaries(FILES, st.text("ab", max_size=4), max_size=5),
)


@given(st.lists(LAYER, min_size=1, max_size=4))
def test_the_root_holds_what_the_audit_reads_from_the_same_layers(layers):
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENVBUILD_HOME", home)
        tree = ImageTree(read_indexes(image_from(Store(), *layers), Store()))
        found = {path: len(text) for path, text in files_in(root_of(*layers).path).items()}
        assert found == {path: tree.size(path) for path in tree.paths()}


def test_two_images_hold_one_copy_of_a_shared_layer():
    first, second = root_of({"/big": "x"}, {"/one": ""}), root_of({"/big": "x"}, {"/two": ""})
    assert first.path != second.path
    assert (first.path / "big").samefile(second.path / "big")


@pytest.mark.parametrize("target", ["{outside}", "../../../../../../../..{outside}"])
@pytest.mark.parametrize("same_layer", [True, False])
def test_a_hostile_layer_writes_nothing_outside_its_tree(tmp_path, target, same_layer):
    (outside := tmp_path / "outside").mkdir()
    (outside / "precious").write_text("mine")
    link = {"/way": Link(target.format(outside=outside)), "/file": Link(f"{outside}/precious")}
    writes = {
        "/way/precious": "theirs",
        "/way/new/file": "theirs",
        "/way/.wh.precious": "",
        "/./file": "theirs",
    }
    root_of(*([link | writes] if same_layer else [link, writes]))
    assert files_in(outside) == {"/precious": "mine"}
    assert os.listdir(outside) == ["precious"]


def test_a_hard_link_to_a_file_of_the_host_is_refused(tmp_path):
    (tmp_path / "precious").write_text("mine")
    layer = {"/way": Link(str(tmp_path)), "/stolen": Link("way/precious", tarfile.LNKTYPE)}
    with pytest.raises(BadInput, match="hard link"):
        root_of(layer)
    assert (tmp_path / "precious").stat().st_nlink == 1


def test_a_mount_point_behind_an_images_link_stays_in_the_sandbox(tmp_path):
    root = root_of({"/data": Link("/../oldroot/home"), "/etc": FOLDER})
    table = MountTable(root.path, [Mount(tmp_path, "/data/set")])
    assert table.options[-3:] == ["--bind", str(tmp_path), "/oldroot/home/set"]  # Under the new root.
    with pytest.raises(BadInput, match="/run"):
        MountTable(root_of({"/run": Link("/oldroot/home")}).path, [])


@pytest.mark.parametrize("damage", ["write", "cut", "delete", "add", "chmod", "remove all"])
def test_damage_is_repaired(damage, capsys):
    layers = {"/lib/one": "1111", "/lib/two": "2222"}, {"/top": ""}
    file = (first := root_of(*layers)).path / "lib/one"
    status = file.stat()
    match damage:
        case "write":
            file.write_text("9999")
        case "cut":  # As a power cut leaves it.
            os.truncate(file, 0)
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        case "delete":
            file.unlink()
        case "add":
            file.with_name("more").write_text("")
        case "chmod":
            file.chmod(0o400)
        case "remove all":
            first.path.rename(first.path.with_name("elsewhere"))
    again = root_of(*layers).path
    assert files_in(again) == {"/lib/one": "1111", "/lib/two": "2222", "/top": ""}
    assert (again / "lib/one").stat().st_mode == status.st_mode
    assert "unpacked again" in capsys.readouterr().err


def test_a_failed_unpack_leaves_no_tree():
    def fill(folder):
        (folder / "half").write_text("")
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        (trees := Trees()).ensure_layer("0" * 64, fill)
    assert not trees.find_layer("0" * 64)
    assert not list(trees.root.rglob("half"))


def test_several_at_once_share_one_root():
    with ThreadPoolExecutor(4) as pool:
        roots = list(pool.map(lambda _: root_of({f"/{n}": "x" for n in range(200)}), range(4)))
    assert len({root.path for root in roots}) == 1


def test_prune_keeps_the_latest_of_each_name_and_those_in_use(envbuild_home):
    shared = {"/shared": "x"}
    old, latest, busy = (root_of(shared, {f"/{n}": ""}, name=name) for n, name in enumerate("aab"))
    Path(envbuild_home, "trees/roots/notes.txt").write_text("mine")
    old.lock.close()
    latest.lock.close()
    prune_trees((), 30)
    assert [root.path.exists() for root in (old, latest, busy)] == [False, True, True]
    assert prune_trees((), 0) > 0
    assert [root.path.exists() for root in (latest, busy)] == [False, True]
    assert files_in(busy.path) == {"/shared": "x", "/2": ""}
    busy.lock.close()
    prune_trees((), 0)
    assert list(files_in(envbuild_home / "trees")) == ["/roots/notes.txt"]

"""Reading layers, which are untrusted, and merging them."""

import gzip
import os
import subprocess
import tarfile
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from envbuild.audit import audit_image
from envbuild.base.errors import BadInput
from envbuild.inspect import layers, scan
from envbuild.inspect.layers import read_files, read_indexes
from envbuild.inspect.tree import ImageTree
from envbuild.matrix.hosts import Host, parse_host
from envbuild.oci.store import Store
from tests.support.binaries import fatbin, library
from tests.support.made_up_images import (
    FOLDER,
    GONE,
    SITE,
    Link,
    cuda10,
    image_from,
    installed,
    python,
    tar_of,
    tensorflow,
)

TF = python() | cuda10() | tensorflow()


def merged(store, *parts, **options):
    return ImageTree(read_indexes(image_from(store, *parts, **options), store))


@pytest.mark.parametrize(
    "compress",
    [
        bytes,
        gzip.compress,
        lambda data: gzip.compress(data[:700]) + gzip.compress(data[700:]),
        lambda data: zstandard.compress(data[:700]) + zstandard.compress(data[700:]),
    ],
    ids=["tar", "gzip", "gzip members", "zstd frames"],
)
def test_each_compression_is_read(store, compress):
    assert sorted(merged(store, TF, b"", compress=compress).paths()) == sorted(TF)


def test_whiteouts_hide_lower_layers_only(store):
    lower = {"/a/x": "1", "/b/x": "1", "/c": "1", "/d/x": "1", "/e/x": "1"}
    upper = {
        "/a/y": "2",
        "/a/.wh..wh..opq": "",
        "/b": GONE,
        "/c": "22",
        "/.wh.c": "",
        "/d": "file",
        "/e": FOLDER,
    }
    tree = merged(store, lower, upper)
    assert sorted(tree.paths()) == ["/a/y", "/c", "/d", "/e/x"]
    assert tree.size("/c") == 2


def test_links_stay_inside_the_image(store):
    tree = merged(store, {"/up": Link("../../../etc"), "/root": Link("/"), "/etc/only-here": "1"})
    assert tree.real("/up/only-here") == tree.real("/root/../etc/only-here") == "/etc/only-here"
    assert tree.real("/up/passwd") is tree.real("/root/proc") is None


def test_a_hard_link_outlives_its_first_name(store):
    assert merged(store, {"/a": "123", "/b": Link("a", tarfile.LNKTYPE)}, {"/a": GONE}).size("/b") == 3


def test_names_that_are_not_utf8_are_kept(store):
    image = image_from(store, {"/caf\udce9": "1"})
    assert read_indexes(image, store) == read_indexes(image, store)


def header(name, size=0, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


REFUSED = {
    "path out of the root": (tar_of({"a/../../b": "1"}), "leaves the image's root"),
    "hard link out of the root": (tar_of({"a": Link("../b", tarfile.LNKTYPE)}), "leaves the image's root"),
    "whiteout of the parent": (tar_of({"a/.wh...": ""}), "names no file"),
    "deep path": (tar_of({"a/" * 200 + "b": "1"}), "128 levels"),
    "cut short": (tar_of({"a.so": bytes(5000)})[:2000], "cut short"),
    "bad second header": (header("a") + b"x" * 1024, "header is damaged"),
    "not a tar": (b"x" * 2000, "cannot be read"),
    "huge extended header": (header("a", 1 << 32, tarfile.XHDTYPE), "64 KiB"),
    "slow extended header": (header("a", 60_000, tarfile.XHDTYPE) + b"1" * 61_000, "malformed"),
    "endless extended headers": (header("a", 0, tarfile.XHDTYPE) * 5000, "cannot be read"),
    "negative size": (header("a", -512) * 3, "cannot be read"),
}


@pytest.mark.parametrize(("tar", "words"), REFUSED.values(), ids=REFUSED)
def test_a_malformed_layer_is_refused(store, tar, words):
    with pytest.raises(BadInput, match=words):
        merged(store, tar)


def test_a_layer_reads_as_entries_with_their_times_and_sparse_files_whole(store, tmp_path):
    with (tmp_path / "holes").open("wb") as holes:
        holes.seek(3 << 20)
        holes.write(b"middle")
        holes.truncate(5 << 20)
    os.mkfifo(tmp_path / "pipe")
    tar = subprocess.check_output(["tar", "-cS", "--mtime=@77", "-C", tmp_path, "holes", "pipe"])
    image = image_from(store, tar)
    ((diff_id, layer),) = layers.list_layers(image)
    found = [(one.path, one.mtime, one.read()) for one in layers.read_layer_entries(image, layer, diff_id)]
    assert found == [("/holes", 77, (tmp_path / "holes").read_bytes())]


def test_a_bomb_is_refused(store):
    zeros = zstandard.compress(bytes(16 << 20))
    with pytest.raises(BadInput, match="unpacks to more than"):
        merged(store, header("a", 1 << 40), compress=lambda tar: zstandard.compress(tar) + zeros * 1000)


def test_too_many_files_are_refused(store, monkeypatch):
    monkeypatch.setattr(scan, "MAX_ENTRIES", 5)
    monkeypatch.setattr(layers, "MAX_ENTRIES", 5)
    with pytest.raises(BadInput, match="layer is past the limit"):
        merged(store, dict.fromkeys("abcdef", ""))
    with pytest.raises(BadInput, match="image is past the limit"):
        merged(store, dict.fromkeys("abc", ""), dict.fromkeys("def", ""))


def test_endless_headers_in_binaries_are_refused(store, monkeypatch):
    monkeypatch.setattr(scan, "MAX_INDEX_BYTES", 1 << 20)
    with pytest.raises(BadInput, match="layer is past the limit"):
        merged(store, dict.fromkeys("abc", library(data=fatbin() * 6000)))


def test_a_maze_of_links_is_refused(store):
    maze = {f"/maze/{step}": Link("./" * 2000 + str((step + 1) % 50)) for step in range(50)}
    path = ":".join(f"/maze/0/{number}" for number in range(5000))
    with pytest.raises(BadInput, match="links and search paths"):
        audit_image(image_from(store, TF, maze, variables={"LD_LIBRARY_PATH": path}), store, Host())


def test_libraries_that_need_each_other_end(store):
    loop = {f"/usr/lib/lib{one}.so": library(needed=[f"lib{other}.so"]) for one, other in ("ab", "ba")}
    assert audit_image(image_from(store, TF, loop, variables={"LD_PRELOAD": "liba.so"}), store, Host()) == []


def test_a_layer_that_is_not_what_the_configuration_says_is_refused(store):
    with pytest.raises(BadInput, match="does not match its digest"):
        merged(store, {"/a": "1"}, compress=lambda _: gzip.compress(tar_of({"/a": "2"})))


def test_a_layer_is_read_once_and_a_damaged_record_is_made_again(store, monkeypatch):
    base = image_from(store, TF)
    assert audit_image(base, store, Host()) == []
    opened, original = [], layers.read_layer_entries
    monkeypatch.setattr(
        layers,
        "read_layer_entries",
        lambda image, layer, *rest: opened.append(layer) or original(image, layer, *rest),
    )
    derived = image_from(store, {"/usr/local/cuda": GONE}, base=base)
    assert audit_image(derived, store, Host())
    assert opened == [derived.manifest.layers[-1]]
    for record in [*store.root.glob("layer-indexes/*"), *store.root.glob("audits/*")]:
        record.write_bytes(record.read_bytes()[:-5])
    assert audit_image(base, store, Host()) == []
    assert opened[1:] == [base.manifest.layers[0]]


def test_read_files_takes_the_topmost_and_honours_whiteouts(store):
    lower = {"/a": "old", "/b/c": "hidden", "/d/e": "hidden", "/f": "low"}
    image = image_from(store, lower, {"/a": "new", "/b": GONE, "/d/.wh..wh..opq": ""})
    assert read_files(image, ["/a", "/b/c", "/d/e", "/f", "/g"]) == {"/a": b"new", "/f": b"low"}
    assert read_files(image_from(store, b"not a tar" * 99, {"/a": "top"}), ["/a"]) == {"/a": b"top"}


TAR = tar_of({"/a/" + "b" * 120: "1", "/lib.so": library("lib.so"), "/link": Link("a")})


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.integers(0, 5000), st.binary(min_size=1, max_size=12)), max_size=4), st.booleans()
)
def test_a_damaged_tar_is_read_or_refused(edits, inside):
    def damaged(data):
        data = bytearray(data)
        for at, replacement in edits:
            data[at % len(data) : at % len(data) + len(replacement)] = replacement
        return bytes(data)

    with suppress(BadInput):
        tree = (
            merged(Store(), damaged(TAR))
            if inside
            else merged(Store(), TAR, compress=lambda tar: damaged(gzip.compress(tar, mtime=0)))
        )
        assert all(path.startswith("/") and "/../" not in path for path in tree.paths())


WORDS = [
    "Name: torch\n",
    "Version: 1.15.5\n",
    "Version: 9!9\n",
    "Requires-Dist: ",
    "a",
    ";",
    "[",
    "]",
    "(",
    '"3"',
    "\n",
]
WORDS += [
    "python_version",
    " ~= ",
    "==",
    "include ",
    "/etc/*",
    "home = ",
    'TF_CUDA_VERSION "99.1',
    "glibc-ld.so.cache1.1",
    "\0",
]
RECORDS = [path for path in TF if not path.endswith((".so", ".0", ".1", ".6", ".7"))]
RECORDS += ["/etc/ld.so.conf", "/etc/ld.so.cache", "/etc/passwd", "/opt/env/pyvenv.cfg", f"{SITE}/a.pth"]
RECORDS += [f"{SITE}/a.egg-info/requires.txt"]


@settings(max_examples=150)
@given(
    st.dictionaries(
        st.sampled_from(RECORDS),
        st.lists(st.sampled_from(WORDS) | st.text(max_size=5)).map("".join),
        max_size=4,
    )
)
def test_odd_records_give_findings_and_never_an_exception(files):
    egg = {f"{SITE}/a.egg-info/PKG-INFO": "Name: a\nVersion: 1"} | installed("protobuf", "3.14")
    found = audit_image(image_from(Store(), TF | egg, files), Store(), parse_host("7.5", "440"))
    assert all(one.message and one.fix for one in found)

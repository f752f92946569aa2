import csv
import json
import random
import struct
import tarfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envbuild.base.errors import BadInput
from envbuild.packages.conda import conda_entries
from envbuild.packages.deb import deb_entries
from envbuild.packages.entries import MTIME, extract
from envbuild.packages.wheel import wheel_entries
from tests.support.archives import Link, conda_of, deb_of, wheel_of

SITE = "/p/lib/python3.7/site-packages"
INDEX = {"name": "x", "version": "1", "build": "0"}
CONTROL = "Package: x\nVersion: 1\nArchitecture: amd64\n"
PLACEHOLDER = "/build/placehold_placehold"


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")

    def installed(filename, data):
        (archive := folder / filename).write_bytes(data)
        if filename.endswith(".deb"):
            entries = deb_entries(archive, filename)
        else:
            entries = (wheel_entries if filename.endswith(".whl") else conda_entries)(
                archive, filename, "/p", "3.7"
            )
        return {
            one.path: b"".join(plain for _, plain in one.deflated) if one.deflated else one.link or one.read()
            for one in entries
        }

    return installed


def test_a_wheel_gets_its_scripts_data_and_record(install):
    files = {"x/a.py": "a", "x-1.data/scripts/tool": "#!python -u\nrun()", "x-1.data/data/share/x": "d"}
    got = install("x.whl", wheel_of("x", "1", files, entry_points="go = x.a:main"))
    assert got["/p/bin/tool"] == b"#!/p/bin/python\nrun()"
    assert b"from x.a import main" in got["/p/bin/go"]
    rows = {row[0]: row for row in csv.reader(got[f"{SITE}/x-1.dist-info/RECORD"].decode().splitlines())}
    assert len(rows) == len(got)
    assert rows["../../../share/x"][2] == "1"


@pytest.mark.parametrize(
    ("files", "largest"),
    [
        ({"x/a.py": "a", "x/big.so": bytes(50_000), "x-1.data/scripts/tool": bytes(60_000)}, ["x/big.so"]),
        ({}, []),
    ],
)
def test_the_two_parts_of_a_wheel_are_all_of_it(tmp_path, files, largest):
    (wheel := tmp_path / "x.whl").write_bytes(wheel_of("x", "1", files, entry_points="go = x.a:main"))
    whole, big, others = (
        [(one.path, one.mode, one.read()) for one in wheel_entries(wheel, "x", "/p", "3.7", part)]
        for part in ("all", "largest file", "other files")
    )
    assert [path for path, _, _ in big] == [f"{SITE}/{name}" for name in largest]
    assert sorted(big + others) == sorted(whole)


@pytest.mark.parametrize("filename", ["x.conda", "x.tar.bz2"])
def test_a_conda_package_moves_to_its_prefix(install, filename):
    stale = b"BB\r\n" + struct.pack("<III", 0, 123, 5) + b"code"
    files = {
        "bin/t": f"#!{PLACEHOLDER}/bin/sh",
        "lib/b": f"\0{PLACEHOLDER}/a:{PLACEHOLDER}/b\0end",
        "m.pyc": stale,
    }
    modes = {"bin/t": "text", "lib/b": "binary"}
    placeholders = {
        path: {"prefix_placeholder": PLACEHOLDER, "file_mode": mode} for path, mode in modes.items()
    }
    got = install(filename, conda_of(filename, INDEX, files, placeholders))
    assert got["/p/bin/t"] == b"#!/p/bin/sh"
    assert got["/p/lib/b"] == b"\0/p/a:/p/b".ljust(len(files["lib/b"]) - 3, b"\0") + b"end"
    assert struct.unpack("<III", got["/p/m.pyc"][4:16]) == (0, MTIME, 5)
    assert json.loads(got["/p/conda-meta/x-1-0.json"])["files"] == ["bin/t", "lib/b", "m.pyc"]


@given(st.integers(-40, 5))
def test_a_placeholder_is_found_across_chunks(install, shift):
    before = b"\0" * ((1 << 20) + shift)
    placeholders = {"b": {"prefix_placeholder": PLACEHOLDER, "file_mode": "binary"}}
    got = install(
        "x.conda", conda_of("x.conda", INDEX, {"b": before + f"{PLACEHOLDER}/lib\0".encode()}, placeholders)
    )
    assert got["/p/b"] == before + b"/p/lib".ljust(len(PLACEHOLDER) + 5, b"\0")


def test_a_noarch_package_lands_in_site_packages(install):
    link = {"noarch": {"type": "python", "entry_points": ["go = m:main"]}}
    got = install(
        "x.conda", conda_of("x.conda", INDEX | {"noarch": "python"}, {"site-packages/m.py": "m"}, link=link)
    )
    assert got[f"{SITE}/m.py"] == b"m"
    assert got["/p/bin/go"].startswith(b"#!/p/bin/python\n")


@pytest.mark.parametrize("compressed", [True, False])
def test_a_deb_lands_in_merged_usr_and_is_listed_as_it_was_packed(install, compressed):
    files = {"./bin/x": "x", "./bin/y": Link("./bin/x", tarfile.LNKTYPE)}
    got = install("x.deb", deb_of(CONTROL, files, compressed=compressed))
    assert (got["/usr/bin/x"], got["/usr/bin/y"]) == (b"x", "/usr/bin/x")
    assert got["/var/lib/dpkg/info/x.list"] == b"/.\n/bin/x\n/bin/y\n"


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"../../etc/passwd": "x"}, "leaves its folder"),
        ({"/etc/passwd": "x"}, "leaves its folder"),
        ({"a": Link("../../../..")}, "leaves the root"),
        ({"a": Link("/etc"), "a/b/passwd": "x"}, "written through"),
        ({"a/passwd": "x", "a": Link("/etc")}, "both a folder and a file"),
        ({"a": Link("b", tarfile.LNKTYPE)}, "not to one of its own files"),
        ({"a": Link("", tarfile.CHRTYPE)}, "device"),
        ({"etc/.wh.passwd": ""}, "would delete"),
    ],
)
def test_what_leaves_its_place_is_refused(install, files, reason):
    for filename, data in (("x.conda", conda_of("x.conda", INDEX, files)), ("x.deb", deb_of(CONTROL, files))):
        with pytest.raises(BadInput, match=f"{filename} is refused.*{reason}"):
            install(filename, data)


def test_one_package_cannot_write_through_the_link_of_another(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (root := tmp_path / "root").mkdir()

    def unpack(files):
        (tmp_path / "x.conda").write_bytes(conda_of("x.conda", INDEX, files))
        extract(conda_entries(tmp_path / "x.conda", "x.conda", str(root), "3.7"), root)

    unpack({"lib": Link(str(outside))})
    with pytest.raises(BadInput, match="outside its folder"):
        unpack({"lib/planted": "x"})
    assert not list(outside.iterdir())


def test_a_bomb_is_refused(install):
    with pytest.raises(BadInput, match="times its size"):
        install("x.conda", conda_of("x.conda", INDEX, {"zeros": bytes(300 << 20)}))


def test_a_wheel_that_understates_a_size_is_refused(install):
    wheel = wheel_of("x", "1", {"big": bytes(1 << 20)}).replace(
        struct.pack("<I", 1 << 20), struct.pack("<I", 1 << 16)
    )
    with pytest.raises(BadInput, match="larger than it says"):
        install("x.whl", wheel)


FILES = {"a/b.py": "print(1)\n" * 20, "a/big": b"spliced " * 6000}
SAMPLES = {
    "x.whl": wheel_of("x", "1", FILES, entry_points="go = a.b:main"),
    "x.conda": conda_of("x.conda", INDEX, FILES),
    "x.tar.bz2": conda_of("x.tar.bz2", INDEX, FILES),
    "x.deb": deb_of(CONTROL, FILES),
}


@pytest.mark.parametrize("filename", SAMPLES)
@settings(max_examples=400)
@given(seed=st.integers(0, 1 << 30))
def test_a_damaged_package_is_refused_or_read_never_a_crash(install, filename, seed):
    chance, data = random.Random(seed), bytearray(SAMPLES[filename])
    for _ in range(chance.randint(1, 3)):
        data[chance.randrange(len(data))] = chance.randrange(256)
    if chance.random() < 0.2:
        del data[chance.randrange(len(data)) :]
    with suppress(BadInput):
        assert all(path.startswith("/") and "/../" not in path for path in install(filename, bytes(data)))


def test_a_debs_files_become_roots_without_gaining_its_rights(tmp_path):
    header = tarfile.TarInfo("./usr/bin/chage")
    header.gid, header.mode = 42, 0o2755
    (tmp_path / "x.deb").write_bytes(deb_of(CONTROL, header.tobuf() + bytes(1024)))
    entry = next(iter(deb_entries(tmp_path / "x.deb", "x")))
    assert (entry.path, entry.owner, entry.mode) == ("/usr/bin/chage", (0, 0), 0o755)

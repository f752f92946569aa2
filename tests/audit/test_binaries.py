"""The ELF and fat binary readers: against other readers, in any chunks, and on damaged input."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given, settings
from hypothesis import strategies as st

from envbuild.audit.loader import Process
from envbuild.audit.system import System
from envbuild.inspect.elf import read_elf
from envbuild.inspect.fatbin import FatbinReader
from envbuild.inspect.scan import LayerScanner
from envbuild.inspect.tree import HostTree
from envbuild.oci.store import store_folder
from envbuild.packages.entries import Entry
from tests.support.binaries import fatbin, library

REAL = [
    Path(sys.executable).resolve(),
    Path("/bin/ls"),
    *sorted(
        Path(sysconfig.get_path("platlib"), "numpy").glob("*/_multiarray_umath*.so")
    ),  # Edited by patchelf.
]
SAMPLE = library(
    "libcudnn.so.7",
    ["liba.so", "libb.so"],
    runpath="$ORIGIN",
    data=fatbin([35, 70], [70]) * 2,
    returns={"cudnnGetVersion": 7605},
    defines=["V1", "V2"],
    requires={"liba.so": "A1", "libb.so": "B1"},
)
TARGETS = st.lists(st.integers(30, 130), max_size=4, unique=True).map(sorted).map(tuple)


def scanned(data, step):
    (scratch := store_folder() / "tmp").mkdir(parents=True, exist_ok=True)
    scanner = LayerScanner(scratch)
    feed = scanner.add(Entry("/lib.so", size=len(data)))
    for start in range(0, len(data), step):
        feed(data[start : start + step])
    return scanner.entries[0].elf


@pytest.mark.parametrize("path", REAL, ids=lambda path: path.name)
def test_real_binaries_read_as_pyelftools_reads_them(path):
    with path.open("rb") as file:
        other = ELFFile(file)
        needed = [tag.needed for tag in other.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")]
        versions = other.get_section_by_name(".gnu.version_r").iter_versions()
        requires = {file.name: tuple(one.name for one in names) for file, names in versions}
    found = scanned(path.read_bytes(), 1 << 18)
    assert (list(found.needed), found.requires) == (needed, requires)


@pytest.mark.parametrize("path", REAL, ids=lambda path: path.name)
def test_libraries_resolve_as_this_machines_loader_resolves_them(path):
    listing = subprocess.run(
        ["/usr/bin/ldd", path], capture_output=True, text=True, check=True, env={}
    ).stdout
    expected = {Path(word).resolve() for word in listing.split() if word.startswith("/")}
    process = Process(System(HostTree("/"), {}, is_image=False, home="/"), [])
    process.start(str(path))
    assert not process.failures
    assert {Path(one.path).resolve() for one in process.libraries[1:]} == expected


@pytest.mark.parametrize("step", [1, 3, 47, 48, 1000])
def test_the_size_of_the_chunks_does_not_matter(step):
    found = scanned(SAMPLE, step)
    assert found == scanned(SAMPLE, len(SAMPLE))
    assert (found.constants, set(found.defines), found.ptx_isa) == (
        {"cudnnGetVersion": 7605},
        {"V1", "V2"},
        "6.3",
    )
    assert [(one.sass, one.ptx, one.count) for one in found.kernels] == [(("3.5", "7.0"), ("7.0",), 2)]


@pytest.mark.parametrize("step", [65_537, 1 << 20])
def test_a_big_library_is_read_without_being_kept(step, envbuild_home):
    kernels = fatbin([70], code=bytes(3 << 20)) * 3
    found = scanned(library("libbig.so", ["a" * (1 << 16)], data=bytes(5 << 20) + kernels), step)
    assert (found.soname, found.kernels[0].count) == ("libbig.so", 3)
    assert not list((envbuild_home / "store/tmp").iterdir())


@given(st.lists(st.tuples(st.binary(max_size=70), TARGETS, TARGETS), max_size=6), st.integers(1, 300))
def test_every_fat_binary_is_found(parts, step):
    data = b"".join(gap + fatbin(sass, ptx) for gap, sass, ptx in parts)
    reader = FatbinReader()
    for start in range(0, len(data), step):
        reader.feed(data[start : start + step])
    found = sorted(
        tuple(tuple(int(target.replace(".", "")) for target in targets) for targets in (one.sass, one.ptx))
        for one in reader.kernels
        for _ in range(one.count)
    )
    assert found == sorted((sass, ptx) for _, sass, ptx in parts if sass or ptx)


@settings(max_examples=500)
@given(
    st.lists(
        st.tuples(st.integers(4, len(SAMPLE) - 1), st.binary(min_size=1, max_size=8) | st.just(b"\xff" * 8)),
        max_size=8,
    ),
    st.integers(0, 3 * len(SAMPLE)),
)
def test_a_damaged_library_never_raises(edits, length):
    data = bytearray(SAMPLE)
    for at, replacement in edits:
        data[at : at + len(replacement)] = replacement
    data = bytes(data[: max(length, 4)])
    (reader := FatbinReader()).feed(data)
    assert scanned(data, 50) == read_elf(data, reader)


def test_names_past_the_limit_are_damage():
    assert "too long" in scanned(library(needed=["a" * 60_000] * 20), 1 << 20).damage

"""Made-up Debian packages, with this host's glibc in the place of the locked one."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from envbuild.install import folder, host
from envbuild.install.debian import LIBRARY_FOLDER, LOADER
from envbuild.manifest.project import load_project
from envbuild.workflows.install import install_project
from tests.support.mirror import MANIFEST
from tests.support.servers import tool

pytestmark = pytest.mark.skipif(
    host.read_glibc() < (2, 34) or not Path(LIBRARY_FOLDER, LOADER).exists(),
    reason="needs Debian's glibc 2.34",
)

# dlopen has the version GLIBC_2.34.
NEEDS_NEW_GLIBC = '#include <dlfcn.h>\nvoid *plug_in(void) { return dlopen("%s/tone/ogg.so", RTLD_NOW); }'
PROGRAM = "void *plug_in(void); int main(void) { return plug_in() ? 42 : 1; }"


def add_package(mirror, name, files, fields=""):
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w", dereference=True) as archive:
        for path, source in files.items():
            archive.add(source, f".{path}")
    mirror.add_deb(name, "1", fields, tar.getvalue())


@pytest.fixture
def install(made_up_project, mirror, tmp_path, monkeypatch):
    def compiled(name, source, *options):
        options = options or ("-shared", "-fPIC", f"-Wl,-soname,{name}")
        subprocess.run(
            [tool("gcc"), "-o", tmp_path / name, "-xc", "-", "-xnone", *options],
            input=source.encode(),
            check=True,
        )
        return tmp_path / name

    def add_library(package, name, source):
        add_package(mirror, package, {f"{LIBRARY_FOLDER}/{name}": compiled(name, source)}, "Depends: libc6\n")

    add_package(
        mirror, "libc6", {path: path for path in (f"{LIBRARY_FOLDER}/{one}" for one in (LOADER, "libc.so.6"))}
    )
    add_library("libplain1", "libplain.so.1", "int plain;")
    add_library("libtone1", "libtone.so.1", NEEDS_NEW_GLIBC % LIBRARY_FOLDER)
    add_library("zlib1g", "libz.so.1", NEEDS_NEW_GLIBC % "")
    files = {"/usr/bin/tone": compiled("tone", PROGRAM, tmp_path / "libtone.so.1")}
    add_package(
        mirror,
        "tone",
        files | {f"{LIBRARY_FOLDER}/tone/ogg.so": tmp_path / "libplain.so.1"},
        "Depends: libtone1\n",
    )
    mirror.sign()

    def install(packages, glibc):
        monkeypatch.setattr(folder, "read_glibc", lambda: glibc)
        (made_up_project / "envbuild.yaml").write_text(f"{MANIFEST}debian: [{packages}]\n")
        layout, findings = install_project(load_project(str(made_up_project)), tmp_path / "env")
        assert not findings
        return layout

    return install


def test_a_library_is_the_locked_one_then_the_hosts_then_on_the_locked_glibc(install):
    def libraries(packages, glibc):
        layout = install(packages, glibc)
        assert (LOADER in Path(layout.python).read_text()) == os.path.exists(f"{layout.libraries}/{LOADER}")
        return set(os.listdir(layout.libraries))

    made_up = {"libplain.so.1", "libtone.so.1", "libz.so.1"}
    assert libraries("libplain1, libtone1, zlib1g", (2, 35)) == made_up
    assert libraries("libplain1, zlib1g", (2, 31)) == {"libplain.so.1"}  # Every host has a libz.
    assert libraries("libplain1, libtone1, zlib1g", (2, 31)) == made_up | {LOADER, "libc.so.6"}


def test_a_program_finds_its_libraries_and_plug_ins(install):
    layout = install("tone", (2, 31))
    assert subprocess.run([layout.paths.entry_point, "tone"], check=False).returncode == 42

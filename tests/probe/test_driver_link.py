"""The entry point and the check supply libcuda.so. The driver is a stand-in whose one function fails."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from envbuild.base.templates import render
from envbuild.model.image_paths import IN_IMAGE

pytestmark = pytest.mark.usefixtures("other_users")

NO_DEVICE = "100"
# What cuDNN 8.5 does, and then what Triton does.
LOAD_AND_LINK = r"""
printf '#include <dlfcn.h>\n#include <stdio.h>\nint cuInit(int);
int main(void) { printf("%%d", dlopen("libcuda.so", RTLD_NOW) ? cuInit(0) : -1); }' |
    cc -xc - -lcuda -ldl -o "$TMPDIR/program" && "$TMPDIR/program"
"""
TRITON_2_1 = 'test -e "$(ldconfig -p | sed -n "s/^.libcuda.so .* => //p")" && printf found'


class Container:
    """A mount namespace with its own /dev/shm and loader cache, in which scripts run as any user."""

    def __init__(self, folder):
        self.folder = folder
        self.driver = folder / "the driver"
        for name in ("the driver", "bin", "tmp"):
            (folder / name).mkdir()
        folder.chmod(0o755)
        (folder / "tmp").chmod(0o1777)
        compiler = ["cc", "-shared", "-xc", "-", "-Wl,-soname,libcuda.so.1", "-o"]
        source = f"int cuInit(int flags) {{ return {NO_DEVICE}; }}"
        subprocess.run([*compiler, self.driver / "libcuda.so.1"], input=source, text=True, check=True)
        self.variables = {"PATH": f"{folder}/bin:/usr/sbin:/usr/bin:/sbin:/bin", "TMPDIR": f"{folder}/tmp"}
        self.setup = ["mount -t tmpfs -o noexec shm /dev/shm"]

    def install(self, name, **values):
        path = self.folder / "bin" / name
        path.write_text(render(f"{name}.sh.j2", paths=IN_IMAGE, **values))
        path.chmod(0o755)
        return path

    def list_driver(self, where):
        if where == "LD_LIBRARY_PATH":
            self.variables[where] = str(self.driver)
        else:
            cache = self.folder / "cache"
            subprocess.run(["/sbin/ldconfig", "-X", "-i", "-C", cache, self.driver], check=True)
            self.setup.append(f"mount --bind {cache} /etc/ld.so.cache")

    def run(self, *command, user=0):
        script = " && ".join([*self.setup, 'exec "$@"'])
        as_user = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        inside = ["unshare", "--mount", "sh", "-c", script, "sh", *as_user, *command]
        return subprocess.run(
            inside, env=self.variables | {"HOME": "/nowhere"}, capture_output=True, text=True
        )

    def enter(self, script, user=0):
        return self.run(self.install("entrypoint"), "sh", "-c", script, user=user)

    def exported(self):
        show = "import json, os; print(json.dumps(dict(os.environ)))"
        return json.loads(self.run(self.install("entrypoint"), sys.executable, "-c", show).stdout)


@pytest.fixture
def container():
    folder = Path(tempfile.mkdtemp())  # Other users cannot enter pytest's own.
    yield Container(folder)
    shutil.rmtree(folder)


@pytest.mark.parametrize("user", [0, 4321])
@pytest.mark.parametrize(
    "where",
    [pytest.param("ld.so.cache", id="CDI and WSL2"), pytest.param("LD_LIBRARY_PATH", id="Apptainer and GKE")],
)
def test_libcuda_loads_and_links(container, where, user):
    container.list_driver(where)
    done = container.enter(LOAD_AND_LINK, user)
    assert done.stdout == NO_DEVICE, done.stderr
    assert os.listdir(container.driver) == ["libcuda.so.1"]


def test_the_check_needs_no_entry_point(container):
    container.list_driver("ld.so.cache")
    (container.folder / "probe").write_text(LOAD_AND_LINK)
    check = container.install("envbuild-check", python=f"sh {container.folder}/probe")
    assert container.run(check, user=4321).stdout == NO_DEVICE


def test_a_link_that_is_there_is_used_and_the_linker_learns_of_it(container):
    (container.driver / "libcuda.so").symlink_to("libcuda.so.1")
    container.list_driver("LD_LIBRARY_PATH")
    assert container.enter(f"{LOAD_AND_LINK} ls /dev/shm").stdout == NO_DEVICE
    found = container.exported()
    assert found["LD_LIBRARY_PATH"] == found["TRITON_LIBCUDA_PATH"] == str(container.driver)


def test_another_library_of_that_name_does_not_stand_for_the_driver(container):
    (stubs := container.folder / "stubs").mkdir()
    shutil.copy(container.driver / "libcuda.so.1", stubs / "libcuda.so")
    container.variables["LD_LIBRARY_PATH"] = f"{stubs}:{container.driver}"
    first = Path(container.enter('readlink "${LD_LIBRARY_PATH%%:*}/libcuda.so"').stdout.strip())
    assert first == container.driver / "libcuda.so.1"


def test_with_no_driver_nothing_is_set(container):
    assert not {"LD_LIBRARY_PATH", "LIBRARY_PATH", "TRITON_LIBCUDA_PATH"} & container.exported().keys()


def test_the_users_own_variables_stay(container):
    container.list_driver("ld.so.cache")
    own = {"TRITON_LIBCUDA_PATH": "/mine", "driver": "mine", "link": "mine"}
    container.variables |= own | {"LIBRARY_PATH": "/first"}
    found = container.exported()
    assert own.items() <= found.items() and found["LIBRARY_PATH"].startswith("/first:/dev/shm/")


@pytest.mark.parametrize(
    "obstacle", ["mount -o remount,ro /dev/shm", "mkdir -m 777 /dev/shm/envbuild-driver-4321"]
)
def test_a_place_that_is_read_only_or_another_users_is_passed_over(container, obstacle):
    container.list_driver("ld.so.cache")
    container.setup.append(obstacle)
    done = container.enter(f'{LOAD_AND_LINK} echo " $TRITON_LIBCUDA_PATH"', user=4321)
    assert done.stdout.startswith(f"{NO_DEVICE} {container.folder}/tmp/")


@pytest.mark.parametrize("where", ["ld.so.cache", "LD_LIBRARY_PATH"])
def test_ldconfig_lists_the_link_for_triton_2_1(container, where):
    container.list_driver(where)
    container.install("ldconfig")
    assert container.enter(TRITON_2_1, user=4321).stdout == "found"
    assert container.run("sh", "-c", TRITON_2_1).stdout == "found"

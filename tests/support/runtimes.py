"""The sandbox, Podman and Apptainer, set up to work inside a container or a small virtual machine too."""

import os

import pytest

from envbuild.base.errors import CannotDo
from envbuild.sandbox.bubblewrap import find_bubblewrap
from tests.support.privileges import needs_root
from tests.support.servers import short_folder, succeeds, tool


@pytest.fixture(scope="session")
def podman_engine():
    """With storage of its own and no network but the host's."""
    needs_root("start Podman")
    tool("podman")
    with short_folder() as folder, pytest.MonkeyPatch.context() as patch:
        (folder / "storage.conf").write_text(
            f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/root"\nrunroot = "{folder}/run"\n'
        )
        (folder / "containers.conf").write_text(
            '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\nnetns = "host"\n'
            '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\nruntime = "runc"\n'
            f'tmp_dir = "{folder}/tmp"\n'
        )
        patch.setenv("CONTAINERS_STORAGE_CONF", str(folder / "storage.conf"))
        patch.setenv("CONTAINERS_CONF", str(folder / "containers.conf"))
        yield
        succeeds("umount", folder / "root/overlay")


@pytest.fixture(scope="session")
def apptainer_engine():
    """On PATH, and in a user namespace, as an unprivileged installation runs."""
    needs_root("give Apptainer FUSE and user namespaces on any machine")
    with short_folder() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.environ["PATH"] + os.pathsep + os.path.dirname(tool("apptainer")))
        patch.setenv("APPTAINER_USERNS", "1")
        patch.setenv("APPTAINER_CONFIGDIR", str(folder))
        yield


@pytest.fixture(scope="session")
def bubblewrap(tmp_path_factory):
    """Downloaded once, since each test has a home of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENVBUILD_HOME", str(tmp_path_factory.mktemp("bubblewrap")))
        try:
            return find_bubblewrap(overlay=True).command[0]
        except CannotDo:
            needs_root("make a sandbox on this machine")
            raise


@pytest.fixture
def sandbox_engine(bubblewrap, monkeypatch):
    monkeypatch.setenv("ENVBUILD_BUBBLEWRAP", bubblewrap)


@pytest.fixture(params=["sandbox", "docker", "podman", "apptainer"])
def runtime(request):
    """The name of each runtime in turn, ready for use."""
    request.getfixturevalue(f"{request.param}_engine")
    return request.param

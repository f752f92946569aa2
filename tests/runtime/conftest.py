import pytest

from envbuild.base.errors import CannotDo
from envbuild.sandbox.bubblewrap import find_bubblewrap
from tests.runtime.images import CPU_PASS, check_that_prints, layout_of


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """An image with a shell, whose check reports a pass on the CPU."""
    return layout_of(tmp_path_factory.mktemp("tiny"), check_that_prints(CPU_PASS))


@pytest.fixture(autouse=True)
def no_choice_of_gpus(monkeypatch):
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def bubblewrap(tmp_path_factory):
    """Downloaded once, since each test has a home of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENVBUILD_HOME", str(tmp_path_factory.mktemp("bubblewrap")))
        try:
            return find_bubblewrap(overlay=True).command[0]
        except CannotDo as error:
            pytest.skip(error.message)


@pytest.fixture
def sandbox_engine(bubblewrap, monkeypatch):
    monkeypatch.setenv("ENVBUILD_BUBBLEWRAP", bubblewrap)


@pytest.fixture(params=["sandbox", "docker", "podman", "apptainer"])
def runtime(request):
    """The name of each runtime in turn, ready for use."""
    request.getfixturevalue(f"{request.param}_engine")
    return request.param

import pytest

from tests.runtime.images import CPU_PASS, check_that_prints, layout_of


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """An image with a shell, whose check reports a pass on the CPU."""
    return layout_of(tmp_path_factory.mktemp("tiny"), check_that_prints(CPU_PASS))


@pytest.fixture(autouse=True)
def no_choice_of_gpus(monkeypatch):
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)

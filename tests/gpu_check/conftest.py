import sysconfig
import venv
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """With none of envbuild's dependencies, not even pip, and a PyTorch that does not import."""
    venv.create(folder := tmp_path_factory.mktemp("bare"), symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (packages / "torch").mkdir()
    (packages / "torch/__init__.py").write_text("raise ImportError('broken in /home/ada/secret-plan/x.py')")
    return folder / "bin/python"

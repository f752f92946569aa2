"""images/ is generated. When one of these fails, run scripts/update_images.py."""

import pytest

from envbuild.base.paths import IMAGES
from envbuild.image.dockerfile import dockerfile
from envbuild.manifest.project import Project
from envbuild.matrix import catalogue
from envbuild.model.lock import LOCK_FILE, lock_text, read_lock
from envbuild.workflows.lock import Inputs


def test_each_shipped_environment_has_a_folder():
    assert sorted(folder.name for folder in IMAGES.iterdir()) == sorted(catalogue.shipped())


@pytest.mark.parametrize("name", catalogue.shipped())
def test_the_lock_and_dockerfile_are_current(name):
    environment, lock = catalogue.environment(name), read_lock(IMAGES / name / LOCK_FILE)
    assert Inputs.recorded(lock) == Inputs.of(environment)
    assert (IMAGES / name / LOCK_FILE).read_bytes() == lock_text(lock)
    assert b"://" not in lock_text(lock)
    assert (IMAGES / name / "Dockerfile").read_text() == dockerfile(Project(environment), lock)

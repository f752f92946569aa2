import pytest

from envbuild.oci.store import Store


@pytest.fixture
def store():
    return Store()

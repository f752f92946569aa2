"""Several users with one ENVBUILD_HOME."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from envbuild.base.blobs import hex_of

pytestmark = pytest.mark.usefixtures("other_users")

ADA, BEN = 41001, 41002
IMAGE = f"sha256:{1:064}"
# The checkout may be closed to that user, so all is imported first.
AS_USER = f"""
import os, sys, platformdirs
from envbuild.evidence.results import read_results, record_results
from envbuild.oci.store import Store
from tests.support.published import probe_report
os.umask(0o022)
os.setgroups([]); os.setgid(int(sys.argv[1])); os.setuid(int(sys.argv[1]))
IMAGE = {IMAGE!r}
"""
WORK = """
store = Store()
with store.lock("a layer"):
    blob = store.path(store.add(b"my code"))
record_results(store, IMAGE, "speech", probe_report())
print(len(read_results(store, IMAGE)), blob)
"""


@pytest.fixture
def shared(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o1777)
        os.chown(folder, ADA, ADA)
        monkeypatch.setenv("ENVBUILD_HOME", folder)
        yield Path(folder)


def as_user(uid, code):
    command = [sys.executable, "-c", AS_USER + code, str(uid)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_each_can_work_and_cannot_read_the_others_layers(shared):
    (_, of_ada), (_, of_ben) = as_user(ADA, WORK), as_user(BEN, WORK)
    for uid, path in (ADA, of_ben), (BEN, of_ada):
        assert as_user(uid, f"print(os.access({path!r}, os.R_OK))") == ["False"]


def test_each_keeps_the_results_that_they_had_in_the_one_store(shared):
    for uid in ADA, BEN:
        as_user(uid, WORK)
    (old := shared / "store/results" / hex_of(IMAGE)).mkdir(parents=True)
    for path in list(shared.glob(f"**/results/{hex_of(IMAGE)}/*.json")):
        path.rename(old / path.name)
    for folder in shared / "store", old.parent, old:
        folder.chmod(0o777)
    for uid in ADA, BEN:
        as_user(uid, "Store()")
    assert [as_user(uid, "print(len(read_results(Store(), IMAGE)))") for uid in (ADA, BEN)] == [["1"], ["1"]]

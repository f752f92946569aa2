"""What `run` keeps, on current engines and for a user who is not root."""

import io
import subprocess
import tarfile

import pytest

from tests.runtime.images import layout_of
from tests.runtime.test_lost_work import arguments, rescued
from tests.support.current import UID, let_in

pytestmark = pytest.mark.heavy


def shared_folder(name):
    """A layer with a folder that any user may write to, as /workspace is in real images."""
    with tarfile.open(fileobj=(layer := io.BytesIO()), mode="w") as tar:
        folder = tarfile.TarInfo(name)
        folder.type, folder.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(folder)
    return layer.getvalue()


@pytest.mark.parametrize("runtime_name", ["docker", "podman"])
def test_nothing_is_lost_and_all_of_it_is_the_users(request, user, runtime_name):
    if runtime_name == "docker":
        let_in(user, request.getfixturevalue("current_docker"))
    else:
        request.getfixturevalue("podman_user")
    image = layout_of(user.home / "image", more_layers=[shared_folder("scratch")])
    subprocess.run(["chown", "-R", str(UID), image], check=True)
    script = "set -e; echo a > /tmp/model; mkdir ../runs; echo b > ../runs/model; echo c > /scratch/model"
    first = user.envbuild(*arguments(image, runtime_name, script), umask=0o027)
    assert first.returncode == 0, first.stderr
    assert rescued(first.stderr) == {"/scratch/model": "c\n"}
    second = user.envbuild(*arguments(image, runtime_name, "cat /tmp/model ../runs/model"))
    assert second.stdout == "a\nb\n"
    assert "envbuild:" not in second.stderr
    kept = user.home / ".local/share/envbuild/homes/tiny"
    assert {path.lstat().st_uid for path in kept.rglob("*")} == {UID}
    assert (kept / "outside/tmp/model").stat().st_mode & 0o777 == 0o640

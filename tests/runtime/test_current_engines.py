"""Small images on what users have today: containerd's store, no root, remapped users and a current Slurm."""

import gzip
import json
import os
import subprocess
import tarfile
from functools import partial

import pytest

from envbuild.oci.store import Store
from envbuild.runtime import docker as engine
from envbuild.runtime.base import StepContainer
from envbuild.runtime.docker import archive, container_files
from envbuild.runtime.docker.engine import send_archive
from tests.runtime.images import (
    CPU_PASS,
    check_that_prints,
    image_from,
    layout_of,
    shell_layer,
    tar_of,
    with_libraries,
)
from tests.support import made_up_images
from tests.support.cli import ENVBUILD
from tests.support.current import SECOND_GID, UID, let_in
from tests.support.rig import docker, running_engine
from tests.support.servers import succeeds, tool, wait_until

pytestmark = pytest.mark.heavy


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))


WRITE = "--cpu", "--", "sh", "-c", "id -u; echo weights > saved"


def twins():
    """Two images whose first layers have one diff ID, and are compressed differently."""
    first = image_from(Store(), [shell_layer(), tar_of({"/which": b"one"})])
    tighter = partial(gzip.compress, compresslevel=2, mtime=0)
    return first, made_up_images.image_from(
        Store(), shell_layer(), tar_of({"/which": b"two"}), compress=tighter
    )


def saves_whole(image, tag, folder):
    docker("save", "--output", folder / "saved.tar", tag)
    with tarfile.open(folder / "saved.tar") as saved:
        return {layer.digest.replace("sha256:", "blobs/sha256/") for layer in image.manifest.layers} <= {
            *saved.getnames()
        }


def test_an_image_that_shares_a_diff_id_can_be_saved_and_pushed(current_docker, registry, tmp_path):
    first, second = twins()
    engine.load(first, "envbuild:first")
    engine.load(second, f"{registry}/twin:second")
    assert saves_whole(second, f"{registry}/twin:second", tmp_path)
    docker("push", f"{registry}/twin:second")
    assert succeeds(tool("crane"), "validate", "--remote", f"{registry}/twin@{second.digest}")


def test_an_image_that_lacks_a_blob_is_mended(current_docker, tmp_path):
    first, second = twins()
    engine.load(first, "envbuild:first")
    top, config = second.manifest.layers[-1], second.blob(second.manifest.config.digest).read_bytes()
    members = [
        *archive.layer_member(top, second.blob(top.digest)),
        *archive.driver_members(config, second.manifest.layers),
        *archive.layout_members(second),
    ]
    send_archive(iter([*members, archive.END]))
    assert engine.find(second.digest)
    engine.load(second, "envbuild:second")
    assert saves_whole(second, "envbuild:second", tmp_path)


def test_blobs_that_containerd_has_are_not_read_and_unpacking_is_announced(current_docker, tmp_path, capsys):
    store = Store()
    first, second = (image_from(store, [shell_layer(), tar_of({"/which": one})]) for one in (b"1", b"2"))
    engine.load(first, "envbuild:first")
    assert "Docker is unpacking" in capsys.readouterr().err
    store.path(second.manifest.layers[0].digest).unlink()
    engine.load(second, "envbuild:second")
    assert saves_whole(second, "envbuild:second", tmp_path)


def image_for(user, **options):
    """With util-linux's `unshare`, as envbuild's images have."""
    files = check_that_prints(CPU_PASS) | with_libraries("/usr/bin/unshare")
    folder = layout_of(user.home / "image", files, Env=["PATH=/opt/envbuild/bin:/usr/bin:/bin"], **options)
    subprocess.run(["chown", "-R", str(UID), folder], check=True)
    return folder


def works_as_the_user(user, runtime, **options):
    image = image_for(user, **options)
    done = user.envbuild("run", image, f"--runtime={runtime}", *WRITE)
    assert (done.returncode, done.stdout) == (0, f"{UID}\n"), done.stderr
    saved = (user.home / "work/saved").stat()
    assert (saved.st_uid, saved.st_gid) == (UID, UID)
    done = user.envbuild("validate", image, f"--runtime={runtime}", "--cpu", "--json")
    assert json.loads(done.stdout)["ok"], done.stdout


def teams_folder(user):
    """Someone else's, and open to the user's second group alone."""
    (folder := user.files.parent / "team").mkdir()
    os.chown(folder, 0, SECOND_GID)
    folder.chmod(0o770)
    return folder


def test_a_user_on_each_docker(each_docker, user):
    let_in(user, each_docker)
    works_as_the_user(user, "docker")
    done = user.envbuild("run", user.home / "image", *WRITE, cwd=teams_folder(user))
    assert done.returncode == 0, done.stderr


def test_a_user_on_apptainer(user):
    works_as_the_user(user, "apptainer")


def test_a_user_on_a_docker_that_remaps_users(user):
    within = user.with_accounts("exec " + tool("dockerd"))
    with running_engine(within, {"userns-remap": "ada"}) as address:
        let_in(user, address)
        works_as_the_user(user, "docker")


def test_a_build_step_on_a_docker_that_remaps_users(user, tmp_path, monkeypatch):
    monkeypatch.setattr(
        container_files, "outside_network", lambda: "none"
    )  # The tests' engine has no bridge.
    programs = with_libraries("/usr/bin/tar", "/usr/bin/xargs")
    image = image_from(Store(), [shell_layer(), tar_of(programs)], Env=["PATH=/usr/bin:/bin"])
    (scratch := tmp_path / "scratch").mkdir(0o700)
    (settings := tmp_path / "settings").mkdir(0o700)
    with running_engine(user.with_accounts("exec " + tool("dockerd")), {"userns-remap": "ada"}):
        held = engine.load(image, "envbuild:step")
        step = StepContainer(held, ("sh", "-c", "echo made > /made"), settings, None, scratch)
        changes = engine.run_step(step, print)
        assert [(one.path, one.owner, one.read()) for one in changes] == [("/made", (0, 0), b"made\n")]


def test_a_folder_that_dockers_root_cannot_reach_is_named(user):
    """Without these capabilities, root is as much a stranger to a folder as on NFS with root_squash."""
    squashed = user.with_accounts(
        'mkdir -p "$(dirname "$2")/exec/libnetwork"',  # It would make this one unsearchable.
        f"exec setpriv --bounding-set=-dac_override,-dac_read_search {tool('dockerd')}",
    )
    with running_engine(squashed) as address:
        let_in(user, address)
        # This engine can start nothing, and an image of envbuild's would first be started to be read.
        done = user.envbuild("run", image_for(user, name=None), *WRITE)
    assert (done.returncode, f"chmod o+x {user.home}" in done.stderr) == (3, True), done.stderr


def test_rootless_podman_keeps_one_copy_of_an_image(podman_user):
    works_as_the_user(podman_user, "podman")
    storage = podman_user.home / ".local/share/containers"
    assert len([path for path in storage.rglob("busybox") if not path.is_symlink()]) == 1


def test_rootless_podman_with_no_subordinate_ids(podman_user):
    podman_user.give_no_subordinate_ids()
    header = tarfile.TarInfo("shadow")
    header.gid = 42
    works_as_the_user(podman_user, "podman", more_layers=[header.tobuf() + bytes(1024)])
    arguments = "run", podman_user.home / "image", "--runtime=podman", *WRITE
    done = podman_user.envbuild(*arguments, cwd=teams_folder(podman_user))
    assert done.returncode == 0, done.stderr


def test_rootless_podman_keeps_second_groups_with_crun_and_asks_for_it(podman_user):
    arguments, folder = ("run", image_for(podman_user), "--runtime=podman", *WRITE), teams_folder(podman_user)
    assert "Install a current crun" in podman_user.envbuild(*arguments, cwd=folder).stderr
    podman_user.give_crun()
    done = podman_user.envbuild(*arguments, cwd=folder)
    assert (done.returncode, (folder / "saved").exists()) == (0, True), done.stderr


def test_a_current_slurm_takes_the_jobs_and_gives_them_back(current_slurm, apptainer_engine, tiny):
    def squeue(*arguments):
        return subprocess.check_output(["squeue", "--noheader", *arguments], text=True)

    defaults = {"SBATCH_ACCOUNT": "other", "SBATCH_JOB_NAME": "other", "SQUEUE_PARTITION": "cpu"}
    command = [*ENVBUILD, "validate", tiny, "--on=slurm", "--account=speech", "--wait=3", "--json"]
    env = os.environ | defaults
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as running:
        wait_until(lambda: running.poll() is not None or len(squeue().splitlines()) == 2)
        jobs = sorted(squeue("--format=%n %a %b").splitlines())
        report = json.load(running.stdout)
    assert jobs == ["gpu1 speech gres/gpu:8", "gpu2 speech gres/gpu:8"], report
    assert [node["status"] for node in report["nodes"]] == ["queued", "queued"]
    assert not squeue("--states=pending,configuring,running")

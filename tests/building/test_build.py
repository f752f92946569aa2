"""`build` from end to end, on the made-up mirror."""

import json
import os
import subprocess

import pytest

from envbuild.oci.layout import read_layout
from envbuild.oci.store import Store
from tests.support.cli import ENVBUILD, causes_in, envbuild, envbuild_json
from tests.support.layers import locked_versions, stored_files
from tests.support.mirror import MANIFEST
from tests.support.published import crane
from tests.support.rig import docker


def digest(project, *flags, **options):
    code, report = envbuild_json("build", project, *(flags or ["--no-load"]), **options)
    assert code == 0, report
    return report["images"][0]["digest"]


def test_one_lock_gives_one_digest_whatever_the_home_cores_and_umask(made_up_project, tmp_path):
    one_core = {min(os.sched_getaffinity(0))}
    elsewhere = {"ENVBUILD_HOME": str(tmp_path / "a much longer home"), "TZ": "Asia/Tokyo"}
    other = digest(
        made_up_project, env=elsewhere, umask=0o077, preexec_fn=lambda: os.sched_setaffinity(0, one_core)
    )
    assert digest(made_up_project) == other == digest(made_up_project, "--no-load", "--no-cache")


def test_a_warm_cache_builds_offline(mirror, made_up_project):
    first = digest(made_up_project)
    mirror.requests.clear()
    assert digest(made_up_project, "--no-load", "--no-cache") == first
    assert not mirror.requests


def test_it_is_delivered_to_a_folder_a_registry_and_docker(
    made_up_project, tmp_path, registry, docker_engine
):
    built = digest(made_up_project, "--oci", tmp_path / "oci", "--push", f"{registry}/built", "--load")
    assert read_layout(tmp_path / "oci").digest == crane("digest", f"{registry}/built:made-up") == built
    assert "PASS" in crane("validate", "--remote", f"{registry}/built:made-up")
    variables = json.loads(docker("inspect", "envbuild:made-up").stdout)[0]["Config"]["Env"]
    assert {"TF_CUDNN_RESET_RND_GEN_STATE=1", "NVIDIA_REQUIRE_DRIVER=driver>=410.48"} <= set(variables)


def test_an_image_that_fails_its_audit_is_not_delivered(mirror, made_up_project, registry):
    mirror.add_conda("cudnn", "7.6.5.33")
    envbuild("lock", made_up_project, "--upgrade")
    code, report = envbuild_json("build", made_up_project, "--push", f"{registry}/failed")
    assert (code, causes_in(report)) == (1, ["cudnn-missing"])
    assert not crane("digest", f"{registry}/failed:made-up", check=False)
    assert Store().names() == []


def test_an_error_in_one_environment_still_reports_those_before_it(made_up_project, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/envbuild.yaml").write_text(MANIFEST)
    (tmp_path / "other/envbuild.lock").write_text("{")
    code, report = envbuild_json("build", made_up_project, tmp_path / "other", "--no-load")
    assert (code, causes_in(report)) == (2, ["bad-input"])
    assert [image["digest"] for image in report["images"]] == [digest(made_up_project)]


def test_nothing_of_the_builder_reaches_the_image(mirror, made_up_project, envbuild_home, monkeypatch):
    monkeypatch.setenv("ENVBUILD_CONDA_MIRROR", mirror.url.replace("//", "//me:hunter2@") + "/conda-forge")
    digest(made_up_project)
    files = stored_files("made-up")
    everything = b"".join(filter(None, files.values())) + json.dumps(Store().named("made-up").config).encode()
    for private in ("hunter2", mirror.url, envbuild_home, made_up_project):
        assert str(private).encode() not in everything


def test_code_is_copied_less_what_is_ignored_or_private(made_up_project):
    for name in ("train.py", "data/big.bin", "data/keep.txt", ".git/config", ".env"):
        (made_up_project / name).parent.mkdir(exist_ok=True)
        (made_up_project / name).write_text(name)
    (made_up_project / ".dockerignore").write_bytes(
        b"\xef\xbb\xbfdata\r\n\r\n# kept\r\n!data/keep.txt\r\nenvbuild.*\r\n"
    )
    (made_up_project / "envbuild.yaml").write_text(MANIFEST + "copy: [.]\n")
    first = digest(made_up_project)
    copied = {
        path for path, content in stored_files("made-up").items() if path.startswith("workspace/") and content
    }
    assert copied == {"workspace/train.py", "workspace/data/keep.txt", "workspace/.dockerignore"}
    (made_up_project / "train.py").write_text("changed")
    assert digest(made_up_project) != first


def test_a_vanished_debian_file_is_replaced_and_said(mirror, made_up_project):
    mirror.add_deb("apt", "2")
    mirror.sign()
    built = envbuild("build", made_up_project, "--no-load")
    assert built.returncode == 0, built.stderr
    assert "debian apt: 1 -> 2" in built.stderr
    assert locked_versions(made_up_project, "base")["apt"] == "2"
    assert (
        stored_files("made-up")["opt/envbuild/envbuild.lock"]
        == (made_up_project / "envbuild.lock").read_bytes()
    )


def test_an_image_builds_on_another(made_up_project, tmp_path):
    digest(made_up_project, "--oci", tmp_path / "base")
    base, lock = read_layout(tmp_path / "base"), (made_up_project / "envbuild.lock").read_bytes()
    digest(made_up_project, "--base", tmp_path / "base", "--no-load")
    assert Store().named("made-up").diff_ids[: len(base.diff_ids)] == base.diff_ids
    assert bytes(tmp_path) not in stored_files("made-up")["opt/envbuild/environment.json"]
    assert (made_up_project / "envbuild.lock").read_bytes() == lock


def test_an_image_built_on_a_base_stays_on_it_until_a_plain_build(made_up_project, tmp_path):
    plain = digest(made_up_project, "--oci", tmp_path / "base")
    based = digest(made_up_project, "--base", "base", "--no-load", cwd=tmp_path)
    assert envbuild_json("audit", made_up_project)[1]["digest"] == based != plain
    (made_up_project / "envbuild.yaml").write_text(MANIFEST + "variables: {A: b}")
    assert envbuild_json("audit", made_up_project)[1]["digest"] != based
    below = read_layout(tmp_path / "base").diff_ids
    assert Store().named("made-up").diff_ids[: len(below)] == below
    assert digest(made_up_project) == envbuild_json("audit", made_up_project)[1]["digest"]


def test_an_unknown_name_suggests_the_nearest():
    done = envbuild("build", "tf1.15-cu10.1")
    assert done.returncode == 2
    assert "tf1.15-cu10.0" in done.stderr


@pytest.mark.parametrize(
    ("extra", "flags"), [("", ["--engine", "docker"]), ("", ["--load"]), ("setup: [id]", [])]
)
def test_a_missing_engine_is_named(made_up_project, tmp_path, extra, flags):
    (made_up_project / "envbuild.yaml").write_text(MANIFEST + extra)
    code, report = envbuild_json(
        "build", made_up_project, *flags, env={"DOCKER_HOST": f"unix://{tmp_path}/none"}
    )
    assert (code, causes_in(report)) == (3, ["engine-unavailable"])


def test_render_leaves_other_peoples_folders_alone(made_up_project):
    assert envbuild("render", made_up_project, "-o", made_up_project).returncode == 2
    assert sorted(os.listdir(made_up_project)) == ["envbuild.lock", "envbuild.yaml"]


def test_a_full_disk_is_named_and_leaves_the_store_usable(made_up_project, tmp_path, private_mounts):
    (small := tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o size=$1 none "$0"; shift; "$@"; echo "exit $?"; '
    script += 'mount -o remount,size=99m "$0"; "$@"'
    for size in ("2m", "11m"):
        command = [
            *private_mounts,
            "sh",
            "-c",
            script,
            small,
            size,
            *ENVBUILD,
            "build",
            made_up_project,
        ]
        variables = os.environ | {"ENVBUILD_HOME": str(small)}
        done = subprocess.run([*command, "--no-load"], env=variables, capture_output=True, text=True)
        assert "exit 3" in done.stdout
        assert done.stderr.count("[disk-full]") == 1
        assert digest(made_up_project) in done.stdout

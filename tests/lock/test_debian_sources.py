"""What is believed of Debian's index, and where a file comes from once the mirror has dropped it."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pysequoia
import pytest

from envbuild.matrix.base_system import base_system
from tests.building.test_build import digest
from tests.support.cli import causes_in, envbuild, envbuild_json
from tests.support.mirror import MANIFEST

APT = "/debian/pool/main/apt_1_amd64.deb"


@pytest.fixture
def project(mirror, tmp_path):
    (tmp_path / "envbuild.yaml").write_text(MANIFEST)
    return tmp_path


def test_the_signature_is_checked_on_a_host_with_no_gpgv(mirror, project):
    bare = {"PATH": str(project / "empty")}
    code, report = envbuild_json("lock", project, "--upgrade", env=bare | {"ENVBUILD_DEBIAN_KEYRING": ""})
    assert (code, causes_in(report)) == (3, ["hash-mismatch"])
    path = "/debian/dists/bookworm/InRelease"
    signed = mirror.files[path]
    mirror.files[path] = signed.partition(b"\n\n")[2].partition(b"-----BEGIN")[0]
    assert causes_in(envbuild_json("lock", project, "--upgrade", env=bare)[1]) == ["hash-mismatch"]


def test_the_shipped_keys_are_those_of_the_release_in_use():
    from envbuild.fetch.debian import SHIPPED_KEYS

    keys = pysequoia.Cert.split_file(str(SHIPPED_KEYS))
    current = [str(key.user_ids[0]) for key in keys if key.expiration > datetime.now(UTC)]
    assert {name.split()[1] for name in current if base_system().codename in name} == {
        "Archive",
        "Security",
        "Stable",
    }


def test_an_index_of_another_suite_is_refused(mirror, project):
    for name in "InRelease", "main/binary-amd64/Packages.xz":
        old = mirror.files[f"/debian/dists/bookworm/{name}"]
        mirror.files[f"/debian-security/dists/bookworm-security/{name}"] = old
    code, report = envbuild_json("lock", project, "--upgrade")
    assert code == 3
    assert "is that of bookworm" in report["findings"][0]["message"]


def test_an_expired_index_is_refused_after_the_days_of_grace(mirror, project):
    mirror.sign(f"Valid-Until: {format_datetime(datetime.now(UTC) - timedelta(days=20))}\n")
    code, report = envbuild_json("lock", project, "--upgrade")
    assert (code, causes_in(report)) == (3, ["index-expired"])
    lagging = envbuild("lock", project, "--upgrade", env={"ENVBUILD_DEBIAN_GRACE_DAYS": "30"})
    assert (lagging.returncode, "expired on" in lagging.stderr) == (0, True)


def test_a_dropped_file_comes_from_the_snapshot_service(mirror, made_up_project, envbuild_home, monkeypatch):
    first, lock = digest(made_up_project), (made_up_project / "envbuild.lock").read_bytes()
    old = mirror.files[APT]
    mirror.add_deb("apt", "2")
    mirror.sign(f"Snapshots: {mirror.url}/past/archive/debian/@SNAPSHOTID@/\n")
    builds = [{"architecture": "arm64", "hash": "a"}, {"architecture": "amd64", "hash": "b"}]
    mirror.files["/past/mr/binary/apt/1/binfiles"] = json.dumps({"result": builds}).encode()
    monkeypatch.delenv("ENVBUILD_DEBIAN_SNAPSHOTS", raising=False)
    shutil.rmtree(envbuild_home)

    mirror.files["/past/file/b"] = old
    assert envbuild_json("lock", made_up_project, "--check")[1]["findings"] == []
    mirror.files["/past/file/b"] = old[:-1] + b"x"
    assert causes_in(envbuild_json("build", made_up_project, "--no-load")[1]) == ["hash-mismatch"]
    code, report = envbuild_json(
        "build", made_up_project, "--no-load", "--locked", env={"ENVBUILD_DEBIAN_SNAPSHOTS": "off"}
    )
    assert (code, causes_in(report)) == (1, ["lock-stale"])
    mirror.files["/past/file/b"] = old
    assert digest(made_up_project) == first
    assert (made_up_project / "envbuild.lock").read_bytes() == lock


def test_the_snapshot_service_is_beside_the_changelogs_of_debian_alone():
    from envbuild.fetch.debian import service_named_by

    changelogs = {"Changelogs": "https://metadata.master.archive.example/changelogs/@CHANGEPATH@"}
    assert service_named_by(changelogs | {"Origin": "Debian"}) == "https://snapshot.archive.example"
    assert service_named_by(changelogs | {"Origin": "Our company"}) is None

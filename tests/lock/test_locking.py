import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild.base.errors import BadInput
from envbuild.fetch import mirrors
from envbuild.model.environment import PackageIndex
from envbuild.model.lock import Lock, Package, lock_text, parse_lock
from tests.support.cli import causes_in, envbuild, envbuild_json
from tests.support.layers import locked_versions
from tests.support.mirror import MANIFEST


def relock(folder, extra, *flags):
    (folder / "envbuild.yaml").write_text(MANIFEST + extra)
    return envbuild_json("lock", folder, *flags)


def test_pypi_is_resolved_as_of_the_date_and_the_lock_has_no_address(made_up_project):
    assert locked_versions(made_up_project)["helper"] == "1.0"
    assert "127.0.0.1" not in (made_up_project / "envbuild.lock").read_text()


def test_a_pin_beats_the_date_and_brings_what_it_needs(mirror, made_up_project):
    mirror.add_wheel("late", "1", uploaded="2022-06-01", requires=["helper>=2"])
    assert relock(made_up_project, "pip: [late==1]")[0] == 0
    assert locked_versions(made_up_project)["helper"] == "2.0"


def test_a_package_from_after_the_date_is_named_with_a_way_out(mirror, made_up_project):
    mirror.add_wheel("late", "1", uploaded="2022-06-01")
    before = (made_up_project / "envbuild.lock").read_bytes()
    code, report = relock(made_up_project, "pip: [late]")
    assert (code, causes_in(report)) == (2, ["python-package-conflict"])
    assert "late" in report["findings"][0]["message"]
    assert "later date" in report["findings"][0]["fix"]
    assert (made_up_project / "envbuild.lock").read_bytes() == before


def test_nothing_moves_until_upgrade_is_asked_for(mirror, made_up_project):
    mirror.add_wheel("helper", "1.1")
    mirror.add_wheel("extra", "1")
    assert relock(made_up_project, "pip: [extra]")[1]["changes"] == ["pip extra: added 1"]
    assert relock(made_up_project, "pip: [extra]", "--upgrade")[1]["changes"] == ["pip helper: 1.0 -> 1.1"]


def test_a_requirement_on_the_cpu_name_is_met_by_the_stand_in(mirror, made_up_project):
    mirror.add_wheel("tensorflow", "1.15.4")
    mirror.add_wheel("app", "1", requires=["tensorflow==1.15.4"])
    assert relock(made_up_project, "pip: [app]")[0] == 0
    versions = locked_versions(made_up_project)
    assert (versions["tensorflow"], versions["tensorflow-gpu"]) == ("1.15.4+gpu", "1.15.5")


@pytest.mark.parametrize("only", ["[secret]", "[]"])
def test_a_private_index_is_locked_by_name_and_keeps_its_password(mirror, made_up_project, monkeypatch, only):
    mirror.add_wheel("secret", "1", uploaded="2026-01-01")
    mirror.files["/simple/private/secret/"] = mirror.files.pop("/simple/secret/")

    def guard(path, handler, _):
        if "secret" in path and handler.headers.get("Authorization") != "Basic bWU6aHVudGVyMg==":
            handler.send_error(401)
            return True
        return False

    mirror.tamper = guard
    index = f"pip: [secret]\nindexes: [{{name: own, url: '{mirror.url}/simple/private', packages: {only}}}]"
    assert relock(made_up_project, index)[0] != 0
    monkeypatch.setenv("ENVBUILD_INDEX_OWN_USERNAME", "me")
    monkeypatch.setenv("ENVBUILD_INDEX_OWN_PASSWORD", "hunter2")
    built = envbuild("build", made_up_project, "--no-load")
    assert built.returncode == 0, built.stderr
    lock = (made_up_project / "envbuild.lock").read_text()
    assert [one["source"] for one in json.loads(lock)["pip"] if one["name"] == "secret"] == ["own"]
    assert "hunter2" not in lock + built.stdout + built.stderr


def test_debian_packages_bring_their_dependencies(mirror, made_up_project):
    mirror.add_deb("sox", "1", "Depends: libsox (>= 1), missing | codec\n")
    mirror.add_deb("libsox", "1")
    mirror.add_deb("ogg", "1", "Provides: codec\n")
    mirror.sign()
    assert relock(made_up_project, "debian: [sox]")[0] == 0
    assert list(locked_versions(made_up_project, "debian")) == ["libsox", "ogg", "sox"]
    code, report = relock(made_up_project, "debian: [soxx]")
    assert code == 2
    assert "sox" in report["findings"][0]["fix"]


def test_a_forged_debian_index_is_refused(mirror, made_up_project):
    path = "/debian/dists/bookworm/InRelease"
    mirror.files[path] = mirror.files[path].replace(b"Origin: Test", b"Origin: Else")
    code, report = relock(made_up_project, "", "--upgrade")
    assert (code, causes_in(report)) == (3, ["hash-mismatch"])


def test_check_finds_a_file_that_is_gone(mirror, made_up_project):
    assert envbuild("lock", made_up_project, "--check").returncode == 0
    del mirror.files["/files/helper-1.0-py3-none-any.whl"]
    code, report = envbuild_json("lock", made_up_project, "--check")
    assert code == 1
    assert "helper-1.0" in report["findings"][0]["message"]


def test_a_broken_lock_is_not_overwritten_unasked(made_up_project):
    (made_up_project / "envbuild.lock").write_text("<<<<<<< HEAD\n")
    assert envbuild("lock", made_up_project).returncode == 2
    assert (made_up_project / "envbuild.lock").read_text() == "<<<<<<< HEAD\n"
    assert envbuild("lock", made_up_project, "--upgrade").returncode == 0


def test_the_users_pip_and_conda_settings_choose_the_mirrors(tmp_path, monkeypatch):
    for name in (
        "PIP_INDEX_URL",
        "UV_DEFAULT_INDEX",
        "UV_INDEX_URL",
        "CONDA_CHANNEL_ALIAS",
        "MAMBA_CHANNEL_ALIAS",
    ):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "pip.conf").write_bytes(b"\xef\xbb\xbf[global]\r\nindex_url = https://pip.example/simple\r\n")
    (tmp_path / "condarc").write_text("channel_alias: https://conda.example/\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("CONDARC", str(tmp_path / "condarc"))
    assert (mirrors.pypi(), mirrors.conda_forge()) == (
        "https://pip.example/simple",
        "https://conda.example/conda-forge",
    )


words = st.from_regex(r"\A[a-z0-9][a-z0-9.+~-]{0,12}\Z")
digests = st.from_regex(r"\A[0-9a-f]{64}\Z")
packages = st.builds(
    Package, words, words, words, words, st.integers(0, 1 << 40), digests, st.none() | st.text()
)
sections = st.lists(packages, max_size=3).map(tuple)


@given(st.builds(Lock, st.just(1), words, conda=sections, pip=sections, as_of=st.none() | st.dates()))
def test_a_lock_reads_back_as_written(lock):
    assert parse_lock(lock_text(lock)) == lock


@pytest.mark.parametrize("file", ["../x.whl", "/x.whl", "x.whl\nRUN id", "x y.whl", "$(id).whl"])
def test_a_lock_cannot_carry_syntax(file):
    with pytest.raises(BadInput, match="file"):
        parse_lock(lock_text(Lock(1, "", pip=(Package("x", "1", "pypi", file, 1, "0" * 64),))))


def test_a_login_does_not_go_to_another_projects_index_of_the_same_name(monkeypatch):
    monkeypatch.setenv("ENVBUILD_INDEX_OWN_PASSWORD", "hunter2")
    ours, theirs = (
        PackageIndex("own", "https://ours.example/a"),
        PackageIndex("own", "https://theirs.example/a"),
    )
    assert "hunter2" in mirrors.index_url(ours)
    with pytest.raises(BadInput, match=r"for https://ours\.example, but .* https://theirs\.example"):
        mirrors.index_url(theirs)
    monkeypatch.setenv("ENVBUILD_INDEX_OWN_URL", theirs.url)
    assert "hunter2@theirs.example" in mirrors.index_url(theirs)

"""Mirrors as companies run them: with no upload times, and with a certificate authority of their own."""

import json
import os
import re
import ssl
import subprocess

import pytest

from tests.support.cli import ENVBUILD, causes_in, envbuild, envbuild_json
from tests.support.layers import locked_versions
from tests.support.mirror import MANIFEST, running_mirror
from tests.support.servers import tool


def forget_dates(mirror, *names):
    for path in (f"/simple/{name}/" for name in names):
        mirror.files[path] = re.sub(rb', "upload-time": "[^"]*"', b"", mirror.files[path])


def test_a_mirror_with_no_upload_times_is_named_and_locks(mirror, tmp_path):
    forget_dates(mirror, *mirror.wheels)
    (tmp_path / "envbuild.yaml").write_text(MANIFEST)
    code, report = envbuild_json("lock", tmp_path, "--upgrade")
    assert (code, causes_in(report, "warning")) == (0, ["undated-mirror"])
    assert mirror.url.removeprefix("http://") in report["findings"][0]["message"]
    assert "as_of" not in json.loads((tmp_path / "envbuild.lock").read_text())


def test_one_package_with_no_upload_time_leaves_the_date_in_force_for_the_rest(mirror, made_up_project):
    mirror.add_wheel("inhouse", "1")
    forget_dates(mirror, "inhouse")
    (made_up_project / "envbuild.yaml").write_text(MANIFEST + "pip: [inhouse]")
    done = envbuild("lock", made_up_project, "--upgrade")
    assert done.returncode == 0, done.stderr
    assert "no upload times for inhouse" in done.stderr
    assert {("inhouse", "1"), ("helper", "1.0")} <= locked_versions(made_up_project).items()


@pytest.mark.parametrize("store", ["bundle", "folder"])
def test_the_systems_certificate_authorities_are_trusted(mirror_keys, monkeypatch, tmp_path, store, request):
    (certificates := tmp_path / "certs").mkdir()
    authority, new = certificates / "ca-certificates.crt", "req -x509 -newkey ed25519 -nodes -days 2"
    for arguments in (
        f"-subj /CN=Company -keyout ca.key -out {authority}",
        f"-subj /CN=mirror -keyout key -out cert -CA {authority} -CAkey ca.key "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run([tool("openssl"), *f"{new} {arguments}".split()], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    for name in [name for name in os.environ if re.search("CERT|CA_BUNDLE", name)]:
        monkeypatch.delenv(name)
    (tmp_path / "envbuild.yaml").write_text(MANIFEST)
    command = [*ENVBUILD, "lock", tmp_path, "--upgrade"]
    with running_mirror(mirror_keys, monkeypatch, tls):
        if store == "folder":
            assert "not trusted" in subprocess.run(command, capture_output=True, text=True).stderr
            monkeypatch.setenv("SSL_CERT_DIR", str(certificates))
        else:
            script = 'mount --bind "$0" /etc/ssl/certs && exec "$@"'
            command = [*request.getfixturevalue("private_mounts"), "sh", "-c", script, certificates, *command]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

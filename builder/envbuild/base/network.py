"""The user's proxies and certificate authorities. Apart from `http`, which is slow to import."""

import hashlib
import os
import re
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

from envbuild.base.files import write_whole
from envbuild.base.paths import cache_home

_CA_VARIABLES = "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"
# Python's own idea of the system's bundle is wrong where conda or uv installed it.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # RHEL, Fedora
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",
)


def ca_bundle() -> str | None:
    """The file of trusted authorities: the user's choice, or else the system's and any in SSL_CERT_DIR."""
    if chosen := next(filter(None, map(os.environ.get, _CA_VARIABLES)), None):
        return chosen
    system = next(filter(os.path.isfile, _SYSTEM_BUNDLES), None)
    folders = os.environ.get("SSL_CERT_DIR")
    return _merged_bundle(system, folders, cache_home()) if folders else system


@cache
def _merged_bundle(bundle: str | None, folders: str, cache_root: Path) -> str:
    if not bundle:
        from requests.utils import DEFAULT_CA_BUNDLE_PATH

        bundle = DEFAULT_CA_BUNDLE_PATH
    listed = (sorted(Path(folder).glob("*")) for folder in folders.split(os.pathsep) if folder)
    certificates: list[bytes] = []
    for file in chain([Path(bundle)], *listed):
        with suppress(OSError):
            certificates += re.findall(rb"-+BEGIN CERTIFICATE-+[^-]+-+END CERTIFICATE-+", file.read_bytes())
    merged = b"\n".join(dict.fromkeys(certificates)) + b"\n"
    path = cache_root / "certificates" / f"{hashlib.sha256(merged).hexdigest()}.pem"
    write_whole(path, merged, durable=False)
    return str(path)


def ca_variables(bundle: str) -> dict[str, str]:
    """The variables that make a container's programs trust the CA bundle at this path."""
    return dict.fromkeys((*_CA_VARIABLES, "GIT_SSL_CAINFO"), bundle)


def proxy_variables() -> dict[str, str]:
    known = "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY"
    return {name: value for name, value in os.environ.items() if name.upper() in known}

import json

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from hypothesis import given
from hypothesis import strategies as st
from packageurl import PackageURL

from envbuild.base.paths import IMAGES
from envbuild.evidence.sbom import sbom
from envbuild.inspect.index import IndexEntry
from envbuild.inspect.layers import read_indexes
from envbuild.inspect.tree import ImageTree
from envbuild.model.lock import LOCK_FILE, Lock, Package, read_lock
from tests.support.published import stored_image

DIGEST = "sha256:" + "cd" * 32
SITE = "opt/env/lib/python3.7/site-packages"
SCHEMA = JsonStrictValidator(SchemaVersion.V1_6)

FILES = {
    "etc/os-release": b'ID=debian\nVERSION_ID="12"\n',
    "var/lib/dpkg/status": b"Package: bash\nStatus: install ok installed\nArchitecture: amd64\n"
    b"Version: 1:5.2+b1\nDescription: shell\n .\n more\n\nPackage: sox\nArchitecture: amd64\nVersion: 14\n\n"
    b"Package: gone\nStatus: deinstall ok config-files\nVersion: 1\n",
    "usr/share/doc/bash/copyright": b"Files: *\nLicense: GPL-3+\n\nLicense: GPL-3+\n text\n\nLicense: MIT\n",
    "usr/share/doc/sox/copyright": b"See /usr/share/common-licenses/LGPL-2.1.\n",
    "opt/env/conda-meta/cudatoolkit-10.0.130-h8c5a6a4_10.json": b"{}",
    f"{SITE}/Keras_Applications-1.0.8.dist-info/METADATA": b"Name: Keras-Applications\r\nVersion: 1.0.8\r\n"
    b"License: mit\r\n",
    f"{SITE}/six-1.16.dist-info/METADATA": b"Name: six\nVersion: 1.16\nLicense: UNKNOWN\n"
    b"Classifier: License :: OSI Approved :: MIT License\n",
    f"{SITE}/old-0.1.egg-info": b"Name: old\nVersion: 0.1\n",
}


def package(name, version, source, file, licence=None):
    return Package(name, version, source, file, 1, "ab" * 32, licence)


LOCK = Lock(
    1,
    "",
    base=(package("bash", "1:5.2+b1", "main", "pool/bash.deb"),),
    conda=(
        package(
            "cudatoolkit",
            "10.0.130",
            "conda-forge",
            "linux-64/cudatoolkit-10.0.130-h8c5a6a4_10.tar.bz2",
            "NVIDIA EULA",
        ),
    ),
    pip=(
        package("keras-applications", "1.0.8", "pypi", "k.whl"),
        package("six", "1.15.0", "pypi", "six.whl"),
    ),
    tools=(package("micromamba", "2", "conda-forge", "linux-64/micromamba-2-0.conda"),),
)


def components(tree, lock):
    text = sbom("speech", DIGEST, tree, lock).decode()
    assert SCHEMA.validate_str(text) is None
    return {component["purl"]: component for component in json.loads(text)["components"]}


def test_it_lists_what_is_in_the_image_with_licences(store):
    listed = components(ImageTree(read_indexes(stored_image(store, FILES), store)), LOCK)

    def licences(component):
        return [one.get("expression") or one["license"]["name"] for one in component.get("licenses", ())]

    assert {purl: (licences(one), "hashes" in one) for purl, one in listed.items()} == {
        "pkg:generic/debian@12": ([], False),
        "pkg:deb/debian/bash@1:5.2%2Bb1?arch=amd64&distro=debian-12": (["GPL-3+", "MIT"], True),
        "pkg:deb/debian/sox@14?arch=amd64&distro=debian-12": (["LGPL-2.1"], False),
        "pkg:conda/cudatoolkit@10.0.130?build=h8c5a6a4_10&channel=conda-forge&subdir=linux-64&type=tar.bz2": (
            ["NVIDIA EULA"],
            True,
        ),
        "pkg:pypi/keras-applications@1.0.8": (["MIT"], True),
        "pkg:pypi/six@1.16": (["MIT License"], False),
        "pkg:pypi/old@0.1": ([], False),
    }


def test_it_covers_a_shipped_lock():
    lock = read_lock(IMAGES / "tf1.15-cu10.0" / LOCK_FILE)
    purls = map(PackageURL.from_string, components(ImageTree([]), lock))
    expected = sorted((package.name, package.version) for _, package in lock.installed())
    assert sorted((purl.name, purl.version) for purl in purls) == expected


@given(st.text(max_size=12), st.text(max_size=12), st.text(max_size=30))
def test_any_metadata_gives_a_valid_document(name, version, licence):
    text = f"Name: {name}\nPackage: {name}\nVersion: {version}\nLicense: {licence}\nArchitecture: {licence}\n"
    paths = f"{SITE}/a.dist-info/METADATA", "var/lib/dpkg/status"
    tree = ImageTree([[IndexEntry(path, "file", content=text.encode()) for path in paths]])
    assert len(components(tree, None)) <= 2

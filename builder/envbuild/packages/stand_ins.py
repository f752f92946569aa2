"""Stand-in wheels."""

import io
import zipfile

from packaging.version import Version

from envbuild.packages.wheel import record_row


def stand_in_versions(version: str) -> list[str]:
    """A stand-in is an empty wheel that lets the GPU build answer to another name.

    Without one, `tensorflow-gpu` would not satisfy `tensorflow`, and pip would put the CPU build over it.
    There is a version for each patch up to the framework's, so that a pin on an earlier one is met too.
    No index serves a local version, so a constraint on one keeps every published build out.
    """
    release = Version(version)
    return [f"{release.major}.{release.minor}.{patch}+gpu" for patch in range(release.micro + 1)]


def stand_in_filename(name: str, version: str) -> str:
    return f"{name.replace('-', '_')}-{version}-py3-none-any.whl"


def stand_in_wheel(name: str, version: str, package: str) -> bytes:
    folder = f"{name.replace('-', '_')}-{version}.dist-info"
    files = {
        f"{folder}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        f"Summary: Empty. The files are those of {package}, the GPU build.\nRequires-Dist: {package}\n",
        f"{folder}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    rows = [",".join(record_row(path, text.encode())) for path, text in files.items()]
    files[f"{folder}/RECORD"] = "\n".join([*rows, f"{folder}/RECORD,,\n"])
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(zipfile.ZipInfo(path), text)
    return archive.getvalue()

"""Small made-up wheels, conda packages and Debian packages."""

import bz2
import io
import json
import lzma
import tarfile
import zipfile
from typing import NamedTuple

import zstandard

from envbuild.packages.wheel import record_row


class Link(NamedTuple):
    target: str
    kind: bytes = tarfile.SYMTYPE


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def tar_of(files):
    """`files` maps paths to content or a Link. A file that starts with #! is executable."""
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            if isinstance(content, Link):
                member.linkname, member.type = content
                archive.addfile(member)
            else:
                data = as_bytes(content)
                member.size, member.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
                archive.addfile(member, io.BytesIO(data))
    return tar.getvalue()


def zip_of(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, content in files.items():
            archive.writestr(zipfile.ZipInfo(path), content, compression)
    return packed.getvalue()


def wheel_of(name, version, files, requires=(), entry_points=None, tag="py3-none-any"):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    if entry_points:
        files[f"{info}/entry_points.txt"] = f"[console_scripts]\n{entry_points}\n"
    rows = [",".join(record_row(path, as_bytes(content))) for path, content in files.items()]
    return zip_of(files | {f"{info}/RECORD": "\n".join([*rows, f"{info}/RECORD,,\n"])})


def conda_of(filename, index, files, placeholders=None, link=None):
    paths = [{"_path": path, **(placeholders or {}).get(path, {})} for path in files]
    info = {"info/index.json": json.dumps(index), "info/paths.json": json.dumps({"paths": paths})}
    if link:
        info["info/link.json"] = json.dumps(link)
    if filename.endswith(".tar.bz2"):
        return bz2.compress(tar_of(info | files))
    parts = {"info-x.tar.zst": info, "pkg-x.tar.zst": files}
    return zip_of(
        {name: zstandard.compress(tar_of(part)) for name, part in parts.items()}, zipfile.ZIP_STORED
    )


def deb_of(control, files, scripts=None, compressed=True):
    """`files` may be a finished tar, too big to wait for xz."""
    if isinstance(files, bytes):
        data = {"data.tar.zst": zstandard.compress(files, 1)}
    else:
        data = {"data.tar.xz": lzma.compress(tar_of(files))} if compressed else {"data.tar": tar_of(files)}
    members = {
        "debian-binary": b"2.0\n",
        "control.tar.xz": lzma.compress(tar_of({"./control": control, **(scripts or {})})),
        **data,
    }
    packed = b"!<arch>\n"
    for name, member in members.items():
        packed += f"{name:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(member):<10}`\n".encode()
        packed += member + b"\n" * (len(member) % 2)
    return packed

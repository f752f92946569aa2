"""The quick paths of the tar reader, against `tarfile` itself."""

import io
import posixpath
import tarfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild.packages.entries import KINDS, Malformed, read_tar, under

NAMES = st.lists(st.text("ab. é", min_size=1, max_size=70), min_size=1, max_size=3).map("/".join)
FIELDS = "name", "type", "mode", "uid", "gid", "size", "mtime", "linkname"


@given(
    st.lists(
        st.tuples(NAMES, st.sampled_from(KINDS), st.integers(0, 1 << 22), st.binary(max_size=600)), max_size=4
    ),
    st.sampled_from([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT, tarfile.USTAR_FORMAT]),
)
def test_members_are_read_as_tarfile_reads_them(rows, tar_format):
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w", format=tar_format) as archive:
        for name, kind, number, content in rows:
            member = tarfile.TarInfo(name)
            member.type, member.mode, member.uid, member.mtime = kind, number & 0o7777, number, number
            member.size = len(content) if member.isreg() else 0
            member.linkname = name[::-1] if member.issym() or member.islnk() else ""
            with suppress(ValueError):  # It does not fit a ustar header.
                archive.addfile(member, io.BytesIO(content))

    def described(member, content):
        return [getattr(member, field) for field in FIELDS], content

    with tarfile.open(fileobj=io.BytesIO(tar.getvalue())) as archive:
        expected = [
            described(one, archive.extractfile(one).read() if one.isreg() else b"") for one in archive
        ]
    found = [described(member, entry.read()) for entry, member in read_tar(io.BytesIO(tar.getvalue()), str)]
    assert found == expected


def test_a_header_with_a_wrong_checksum_is_refused():
    header = tarfile.TarInfo("a").tobuf()
    with pytest.raises(Malformed, match="damaged"):
        list(read_tar(io.BytesIO(header + b"b" + header[1:]), str))


@given(st.lists(st.sampled_from(["a", "b.c", ".", "..", "", ".d", ".wh.e", "\0"]), max_size=5).map("/".join))
def test_a_name_lands_under_its_root_or_is_refused(name):
    if name.startswith("/") or {"..", ".wh.e", "\0"} & set(name.split("/")):
        with pytest.raises(Malformed):
            under("/root", name)
    else:
        assert under("/root", name) == posixpath.normpath(f"/root/{name}")

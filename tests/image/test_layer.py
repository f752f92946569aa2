import gzip
import importlib.util
import io
import marshal
import random
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from envbuild.base.blobs import digest_of
from envbuild.base.paths import IMAGES
from envbuild.image.bytecode import with_bytecode
from envbuild.image.debian_system import loader_cache
from envbuild.image.guest.cuda_links import all_links, link_for
from envbuild.image.layer import ensure_layer, tar_header
from envbuild.model.lock import LOCK_FILE, Package, read_lock
from envbuild.oci.store import Store
from envbuild.packages.entries import MTIME, Entry, file
from envbuild.packages.wheel import wheel_entries
from envbuild.wheels.compilers import wheel_key
from tests.support.archives import wheel_of
from tests.support.layers import layer_files
from tests.support.servers import tool

names = st.text("abé ü-.", min_size=1, max_size=120).filter(lambda name: name.strip(".") and ".." not in name)
sizes = st.sampled_from([0, 1, 511, 512, 513, (32 << 10) - 1, 32 << 10, 1 << 20, (5 << 20) + 7])


@settings(max_examples=20)
@given(st.dictionaries(names, st.tuples(sizes, st.booleans()), min_size=1, max_size=5))
def test_a_spliced_wheel_reads_back_whole(tmp_path_factory, shapes):
    files = {
        f"x/{name}": random.Random(size).randbytes(size) if noisy else bytes(size)
        for name, (size, noisy) in shapes.items()
    }
    folder = tmp_path_factory.mktemp("layer")
    (folder / "x.whl").write_bytes(wheel_of("x", "1", files))
    store = Store(folder / "store")
    layer = ensure_layer(store, "key", wheel_entries(folder / "x.whl", "x", "/p", "3.7"), fresh=True)
    tar = gzip.decompress(store.path(layer.digest).read_bytes())
    assert (digest_of(tar), len(tar)) == (layer.diff_id, layer.tar_size)
    found = layer_files(store.path(layer.digest))
    assert {name: found[f"p/lib/python3.7/site-packages/{name}"][1] for name in files} == files
    assert found["p/lib"][0].isdir()


def test_bytecode_is_what_python_would_load():
    sources = [
        file(f"/site-packages/{name}.py", text) for name, text in (("a", "x = 6 * 7"), ("old", "print 1"))
    ]
    with ThreadPoolExecutor(1) as pool:
        *_, compiled = entries = list(with_bytecode(sources, lambda: Path(sys.executable), "3.11", pool))
    assert len(entries) == 3
    assert compiled.path == "/site-packages/__pycache__/a.cpython-311.pyc"
    stamp = MTIME.to_bytes(4, "little") + (9).to_bytes(4, "little")
    assert compiled.read()[:16] == importlib.util.MAGIC_NUMBER + bytes(4) + stamp
    exec(marshal.loads(compiled.read()[16:]), scope := {})
    assert scope["x"] == 42


def test_the_loader_cache_is_ordered_as_ldconfig_orders_it(tmp_path):
    def listed(*arguments):
        lines = subprocess.check_output([tool("ldconfig"), "-p", *arguments], text=True).splitlines()
        return list(
            {line.split()[0]: line.split()[-1] for line in lines if "(libc6,x86-64)" in line}.values()
        )

    (tmp_path / "cache").write_bytes(loader_cache(sorted(listed())))
    assert len(listed()) > 20
    assert listed("-C", tmp_path / "cache") == listed()


def test_cuda_is_gathered_from_conda_and_wheels_and_nothing_else_is():
    wheels = "/p/lib/python3.11/site-packages"
    paths = ["/p/lib/libcudnn.so.7", "/p/lib/libssl.so.3", "/p/lib/libcurl.so.4", "/p/lib/stubs/libcuda.so"]
    paths += [f"{wheels}/nvidia/cuda_nvcc/bin/ptxas", f"{wheels}/nvidia/cu13/nvvm/libdevice/libdevice.10.bc"]
    paths += [f"{wheels}/torch/lib/libcudart.so.10"]
    links = all_links(filter(None, (link_for(path, "/p") for path in paths)), "/c")
    assert list(links) == [
        "/c/bin/ptxas",
        "/c/lib64/libcudnn.so",
        "/c/lib64/libcudnn.so.7",
        "/c/nvvm/libdevice/libdevice.10.bc",
    ]


def shipped_lock(name):
    return read_lock(IMAGES / name / LOCK_FILE)


def test_two_packages_of_one_commit_get_their_own_wheels():
    both = [Package(name, "1", "git", "abc", 0, "0" * 64) for name in ("a", "b")]
    assert len({wheel_key(shipped_lock("tf1.15-cu10.0"), one) for one in both}) == 2


def test_an_extensions_layer_leaves_tmp_open_to_all(tmp_path):
    store = Store(tmp_path)
    layer = ensure_layer(store, "key", [file("/tmp/source/setup.py", "")], fresh=True)
    assert layer_files(store.path(layer.digest))["tmp"][0].mode == 0o1777


@given(
    st.lists(st.text("abé -", min_size=1, max_size=110), min_size=1, max_size=4),
    st.sampled_from([0, 7, 8**11 - 1, 8**11]),
    st.integers(0, 0o7777),
    st.sampled_from([(0, 0), (0, 42)]),
    st.sampled_from([tarfile.REGTYPE, tarfile.DIRTYPE]),
)
def test_tarfile_reads_each_header_back(parts, size, mode, owner, kind):
    entry = Entry("/" + "/".join(parts), kind, mode=mode, size=size, owner=owner)
    with tarfile.open(fileobj=io.BytesIO(tar_header(entry)), mode="r:") as archive:
        read = archive.firstmember
    assert (f"/{read.name}", read.size, read.mode, (read.uid, read.gid)) == (entry.path, size, mode, owner)
    assert read.type == kind and read.mtime == MTIME

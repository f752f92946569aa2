"""Images from dictionaries of files: small look-alikes of real installations, and layers over real images."""

import copy
import gzip
import io
import posixpath
import tarfile

import msgspec

from envbuild.base.blobs import digest_of
from envbuild.oci import spec
from tests.support.archives import Link, as_bytes
from tests.support.binaries import fatbin, library

SITE = "/opt/env/lib/python3.7/site-packages"
CUDA = "/usr/local/cuda/lib64"
VARIABLES = {"PATH": "/opt/env/bin:/usr/bin", "LD_LIBRARY_PATH": CUDA}
GONE = None
FOLDER = object()


def tar_of(files):
    """Each value is text, bytes, a `Link`, FOLDER, or GONE for a whiteout."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, value in files.items():
            if value is GONE:
                path, value = posixpath.join(posixpath.dirname(path), ".wh." + posixpath.basename(path)), b""
            member = tarfile.TarInfo(path.removeprefix("/"))
            data = as_bytes(value) if isinstance(value, str | bytes) else b""
            member.size, member.mode = len(data), 0o755
            if isinstance(value, Link):
                member.linkname, member.type = value
            elif value is FOLDER:
                member.type, member.mode = tarfile.DIRTYPE, 0o1777 if path == "/tmp" else 0o755
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def image_from(
    store, *layers, base=None, variables=None, compress=gzip.compress, architecture="amd64", **settings
):
    """Layers are dictionaries or tar bytes. A variable whose value is None is unset."""
    tars = [layer if isinstance(layer, bytes) else tar_of(layer) for layer in layers]
    config = {"architecture": architecture, "os": "linux", "rootfs": {"type": "layers", "diff_ids": []}}
    config = copy.deepcopy(base.config) if base else config
    config.pop("history", None)
    config["rootfs"]["diff_ids"] += map(digest_of, tars)
    variables = (base.variables if base else VARIABLES) | (variables or {})
    pairs = [f"{name}={value}" for name, value in variables.items() if value is not None]
    config["config"] = config.get("config", {}) | {"Env": pairs} | settings

    def stored(media_type, data, **more):
        return spec.Descriptor(media_type, store.add(data), len(data), **more)

    manifest = spec.Manifest(
        schema_version=2,
        media_type=spec.MANIFEST,
        config=stored(spec.CONFIG, msgspec.json.encode(config)),
        layers=(
            *(base.manifest.layers if base else ()),
            *(
                stored(spec.GZIP_LAYER, compress(one), annotations={spec.TAR_SIZE: str(len(one))})
                for one in tars
            ),
        ),
    )
    store.add(manifest_bytes := msgspec.json.encode(manifest))
    return spec.Image.open(manifest_bytes, store.path)


def installed(name, version, files=None, requires=(), site=SITE, installer="pip"):
    """A distribution as pip leaves it."""
    files = {f"{name.replace('-', '_')}/__init__.py": f"# {version}"} if files is None else files
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    records = {
        f"{info}/METADATA": "\n".join(headers + [f"Requires-Dist: {one}" for one in requires]) + "\n\nText.",
        f"{info}/RECORD": "".join(f"{path},sha256=x,{len(data)}\r\n" for path, data in files.items()),
        f"{info}/INSTALLER": installer + "\n",
    }
    return {f"{site}/{path}": data for path, data in (files | records).items()}


def python(prefix="/opt/env", version="3.7", **linking):
    return {
        "/usr/lib/x86_64-linux-gnu/libc.so.6": library("libc.so.6", defines=["GLIBC_2.17"]),
        f"{prefix}/bin/python{version}": library(needed=["libc.so.6"], **linking),
        f"{prefix}/bin/python": Link(f"python{version}"),
        f"{prefix}/lib/python{version}/os.py": "#",
    }


def cudnn7(version=7605, cuda=10000):
    returns = {"cudnnGetVersion": version, "cudnnGetCudartVersion": cuda}
    return library("libcudnn.so.7", returns=returns, data=fatbin([30, 50, 60, 70, 75], [70]))


def cuda10(folder=CUDA):
    names = [f"lib{one}.so.10.0" for one in ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse")]
    return {f"{folder}/{name}": library(name) for name in names} | {f"{folder}/libcudnn.so.7": cudnn7()}


def tensorflow(name="tensorflow-gpu", version="1.15.5", *, gpu=True, **options):
    core = "tensorflow_core/python"
    kernels = fatbin([35, 60, 70], [70]) if gpu else b""
    versions = "cuda_version_number = '10'\ncudnn_version_number = '7'" if gpu else ""
    files = {
        "tensorflow/__init__.py": f"# {version}",
        "tensorflow_core/libtensorflow_framework.so.1": library(
            "libtensorflow_framework.so.1", ["libc.so.6"]
        ),
        f"{core}/_pywrap_tensorflow_internal.so": library(
            needed=["libtensorflow_framework.so.1"], rpath="$ORIGIN/..", data=kernels + bytes(500)
        ),
        f"{core}/platform/build_info.py": f"is_cuda_build = {gpu}\n{versions}",
    }
    return installed(name, version, files, **options)


def cudnn9(folder, version=90100):
    parts = ("graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled")
    names = ["libcudnn.so.9", *(f"libcudnn_{part}.so.9" for part in parts)]
    returns = {"libcudnn_graph.so.9": {"cudnnGetVersion": version, "cudnnGetCudartVersion": 12040}}
    return {f"{folder}/{name}": library(name, runpath="$ORIGIN", returns=returns.get(name)) for name in names}


def nvidia_wheels():
    names = ("cudart.so.12", "cublas.so.12", "cufft.so.11", "cusolver.so.11", "cusparse.so.12", "cupti.so.12")
    files = {f"{SITE}/nvidia/{name.split('.')[0]}/lib/lib{name}": library(f"lib{name}") for name in names}
    return files | installed("nvidia-cudnn-cu12", "9.1.0.70", cudnn9("nvidia/cudnn/lib"))


def torch(version="2.6.0", *, gpu=True, search="runpath"):
    folders = {search: "$ORIGIN/../../nvidia/cudnn/lib:$ORIGIN/../../nvidia/cublas/lib:$ORIGIN"}
    files = {
        "torch/__init__.py": f"# {version}",
        "torch/version.py": f"cuda: Optional[str] = {'12.4' if gpu else None!r}\n",
        "torch/_C.cpython-37m-x86_64-linux-gnu.so": library(needed=["libtorch.so"], rpath="$ORIGIN/lib"),
        "torch/lib/libtorch.so": library(
            needed=["libtorch_cuda.so"] * gpu, runpath="$ORIGIN", data=bytes(999)
        ),
    }
    if gpu:
        kernels = fatbin([50, 70, 80, 90]) * 70 + fatbin([35, 100], [100]) * 200
        files["torch/lib/libtorch_cuda.so"] = library(
            None, ["libcudnn.so.9", "libcublas.so.12"], data=kernels, **folders
        )
    return installed("torch", version, files, ["nvidia-cudnn-cu12==9.1.0.70"] * gpu)


def jax(version="0.6.2", plugin="0.6.2"):
    files = installed("jaxlib", version, {"jaxlib/__init__.py": "#", "jaxlib/_jax.so": library()})
    if not plugin:
        return files
    binary = {"jax_plugins/xla_cuda12/xla_cuda_plugin.so": library(data=fatbin([50, 80, 90], [90], (8, 7)))}
    tools = {
        f"{SITE}/nvidia/cuda_nvcc/{one}": "tool" for one in ("bin/ptxas", "nvvm/libdevice/libdevice.10.bc")
    }
    wants = ['nvidia-cudnn-cu12<10,>=9.1; extra == "with-cuda"']
    return (
        files
        | tools
        | installed("jax-cuda12-pjrt", plugin, binary)
        | installed("jax-cuda12-plugin", plugin, {}, wants)
    )


def kaldi(*, gpu=True):
    needed, kernels = (["libcublas.so.12", "libcuda.so.1"], fatbin([52], [52], (8, 8))) if gpu else ([], b"")
    return {
        "/opt/env/bin/nnet3-train": library(needed=["libkaldi-cudamatrix.so"], rpath="$ORIGIN/../lib"),
        "/opt/env/lib/libkaldi-cudamatrix.so": library(needed=needed, data=kernels),
        "/opt/env/lib/libcublas.so.12": library("libcublas.so.12"),
    }

"""Each rule of the audit, on small look-alikes of real installations."""

import struct
import tarfile

import pytest

from envbuild.audit import audit_image, read_audit_report
from envbuild.matrix.hosts import parse_host
from tests.support.binaries import library
from tests.support.made_up_images import (
    CUDA,
    GONE,
    SITE,
    Link,
    cuda10,
    cudnn7,
    cudnn9,
    image_from,
    installed,
    jax,
    kaldi,
    nvidia_wheels,
    python,
    tensorflow,
    torch,
)

TF = python() | cuda10() | tensorflow()
TORCH = python() | nvidia_wheels() | torch()
JAX = python() | nvidia_wheels() | jax()
CPU_TF = tensorflow("tensorflow", "1.15.4", gpu=False)
CUDNN = f"{SITE}/nvidia/cudnn/lib"
FRAMEWORK = f"{SITE}/tensorflow_core/libtensorflow_framework.so.1"
STUB = library("libcuda.so.1")


@pytest.fixture
def audit(store):
    def audit(*layers, gpu=None, driver=None, **options):
        return audit_image(image_from(store, *layers, **options), store, parse_host(gpu, driver))

    return audit


def summary(findings):
    return [(one.severity, one.cause) for one in findings]


def loader_cache(name, path):
    strings = f"{name}\0{path}\0".encode()
    header = struct.pack("<20sII20x", b"glibc-ld.so.cache1.1", 1, len(strings))
    return header + struct.pack("<III12x", 0x303, 72, 73 + len(name)) + strings


HEALTHY = {
    "tensorflow": [TF],
    "torch": [TORCH],
    "jax": [JAX],
    "kaldi": [kaldi()],
    "stand-in": [TF, installed("tensorflow", "1.15.5+gpu", {}, ["tensorflow-gpu==1.15.5"])],
    "jax without jaxlib": [TF, installed("jax", "0.4.13")],
    "stub off the path": [TF, {f"{CUDA}/stubs/libcuda.so.1": STUB}],
    "links are no copies": [
        python() | tensorflow() | cuda10("/opt/env/lib"),
        {path: Link(path.replace(CUDA, "/opt/env/lib")) for path in cuda10()},
        {"/srv/libcudart.so.10.0": Link("opt/env/lib/libcudart.so.10.0", tarfile.LNKTYPE)},
    ],
    "rpath of conda's python": [python(rpath="$ORIGIN/../lib") | cuda10("/opt/env/lib") | tensorflow()],
    "loader's cache": [
        TF,
        {f"{CUDA}/libcudnn.so.7": GONE, "/srv/libcudnn.so.7": cudnn7()},
        {"/etc/ld.so.cache": loader_cache("libcudnn.so.7", "/srv/libcudnn.so.7")},
    ],
    "32-bit namesake": [TF, {f"{SITE}/tensorflow_core/libcudnn.so.7": b"\x7fELF\x01\x01" + bytes(99)}],
    "markers for other pythons": [
        TF,
        installed(
            "a",
            "1",
            None,
            ['b; python_version >= "3.8"', 'c; extra == "x"', 'd; os_name == "nt"', "e (>=1.*x"],
        ),
    ],
    "cpu build removed again": [python() | cuda10() | CPU_TF, dict.fromkeys(CPU_TF, GONE), tensorflow()],
    "rpath beats the variable": [
        python() | nvidia_wheels() | torch(search="rpath"),
        {f"{CUDA}/libcublas.so.12": "junk"},
    ],
    "upgrade unpacked over": [
        TF | installed("a", "1", None, ["b>=2"]),
        installed("b", "1"),
        installed("b", "2.0"),
    ],
}


@pytest.mark.parametrize("layers", HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_image_has_no_finding(audit, layers):
    assert audit(*layers) == []


def without_records(files):
    return {path: data for path, data in files.items() if ".dist-info" not in path}


BROKEN = {
    "cpu alone": ([python() | CPU_TF], "cpu-only-build", "belong to tensorflow 1.15.4"),
    "cpu over gpu": (
        [TF, CPU_TF],
        "cpu-only-build",
        "1.15.4, which was built without CUDA. They take the place of tensorflow-gpu",
    ),
    "cpu files only": ([TF, without_records(CPU_TF)], "cpu-only-build", "no distribution lists them"),
    "cpu in user site": (
        [
            TF,
            {"/etc/passwd": "root:x:0:0::/root:/bin/sh"},
            tensorflow("tensorflow", "1.15.4", gpu=False, site="/root/.local/lib/python3.7/site-packages"),
        ],
        "cpu-only-build",
        "/root/.local",
    ),
    "cpu torch": ([TORCH, torch("2.6.0+cpu", gpu=False)], "cpu-only-build", "belong to torch 2.6.0+cpu"),
    "cpu jax": ([python() | jax(plugin=None)], "cpu-only-build", "no CUDA plugin"),
    "cpu kaldi": ([kaldi(gpu=False)], "cpu-only-build", "kaldi"),
    "gpu over cpu": (
        [python() | cuda10() | CPU_TF, tensorflow()],
        "python-package-conflict",
        "belong to tensorflow-gpu 1.15.5",
    ),
    "other one uninstalled": (
        [TF, dict.fromkeys(without_records(CPU_TF), GONE)],
        "python-package-conflict",
        "native code is gone",
    ),
    "own library gone": ([TF, {FRAMEWORK: GONE}], "python-package-conflict", "libtensorflow_framework.so.1"),
    "jax plugin": (
        [python() | nvidia_wheels() | jax(plugin="0.6.1")],
        "python-package-conflict",
        "does not match jaxlib 0.6.2",
    ),
    "lazy library": ([TF, {f"{CUDA}/libcublas.so.10.0": GONE}], "cuda-library-missing", "libcublas.so.10.0"),
    "dangling link": (
        [TF, {f"{CUDA}/libcufft.so.10.0": Link("nowhere")}],
        "cuda-library-missing",
        "libcufft",
    ),
    "link loop": (
        [TF, {f"{CUDA}/libcufft.so.10.0": Link("libcufft.so.10.0")}],
        "cuda-library-missing",
        "libcufft",
    ),
    "library stub": (
        [TF, {f"{CUDA}/stubs/libcufft.so": library(), f"{CUDA}/libcufft.so.10.0": Link("stubs/libcufft.so")}],
        "cuda-library-missing",
        "only for linking",
    ),
    "kaldi's library": (
        [kaldi(), {"/opt/env/lib/libcublas.so.12": GONE}],
        "cuda-library-missing",
        "libkaldi-cudamatrix.so",
    ),
    "ptxas": ([JAX, {f"{SITE}/nvidia/cuda_nvcc/bin": GONE}], "cuda-library-missing", "ptxas"),
    "libdevice": ([JAX, {f"{SITE}/nvidia/cuda_nvcc/nvvm": GONE}], "cuda-library-missing", "libdevice"),
    "cudnn off the path": (
        [TF, {f"{CUDA}/libcudnn.so.7": GONE, "/srv/libcudnn.so.7": cudnn7()}],
        "cudnn-missing",
        "Add /srv to",
    ),
    "cudnn cut short": ([TF, {f"{CUDA}/libcudnn.so.7": cudnn7()[:400]}], "cudnn-missing", "cut short"),
    "cudnn empty": ([TF, {f"{CUDA}/libcudnn.so.7": b""}], "cudnn-missing", "not a shared library"),
    "cudnn part": ([TORCH, {f"{CUDNN}/libcudnn_adv.so.9": GONE}], "cudnn-missing", "libcudnn_adv.so.9"),
    "cudnn too old": (
        [TF, {f"{CUDA}/libcudnn.so.7": cudnn7(7402)}],
        "cudnn-version-mismatch",
        "7.6, but loads 7.4.2",
    ),
    "cudnn overridden": ([TORCH, cudnn9(CUDA, 90000)], "cudnn-version-mismatch", "9.1, but loads 9.0.0"),
    "cudnn known by its header": (
        [
            TORCH,
            cudnn9(CUDNN, 0),
            {f"{CUDNN}/../include/cudnn_version.h": "#define CUDNN_MAJOR 9\n#define CUDNN_MINOR 0\n"},
        ],
        "cudnn-version-mismatch",
        "loads 9.0.",
    ),
    "cudnn renamed": ([JAX, {f"{CUDNN}/libcudnn.so.9": cudnn7()}], "cudnn-version-mismatch", "loads 7.6.5"),
    "driver stub": ([TF, {f"{CUDA}/libcuda.so.1": STUB}], "gpu-not-exposed", "stub"),
    "old libc": (
        [TF, {FRAMEWORK: library(None, ["libc.so.6"], requires={"libc.so.6": "GLIBC_2.28"})}],
        "system-library-missing",
        "GLIBC_2.28",
    ),
    "requirement absent": (
        [TF, installed("a", "1", None, ['B_b>=2; python_version < "3.8"'])],
        "python-package-conflict",
        "B_b>=2",
    ),
    "requirement too old": (
        [TF, installed("a", "1", None, ["b>=2"]), installed("b", "1")],
        "python-package-conflict",
        "b 1 is installed",
    ),
    "requirement deleted": (
        [TF, installed("a", "1", None, ["b"]), installed("b", "1"), {f"{SITE}/b": GONE}],
        "python-package-conflict",
        "files are gone",
    ),
    "egg's requirement": (
        [
            TF,
            {
                f"{SITE}/a.egg-info/PKG-INFO": "Name: a\r\nVersion: 1\r\n",
                f"{SITE}/a.egg-info/requires.txt": "b\n\n[x]\nc\n",
            },
        ],
        "python-package-conflict",
        "a 1 requires b,",
    ),
    "undeclared cap": ([TF, installed("protobuf", "4.24.4")], "python-package-conflict", "protobuf<3.21"),
    "no framework": ([python()], "no-framework", "tensorflow"),
    "nothing at all": ([], "no-framework", "kaldi"),
}


@pytest.mark.parametrize(("layers", "cause", "words"), BROKEN.values(), ids=BROKEN)
def test_a_breakage_is_named_and_nothing_else(audit, layers, cause, words):
    errors = [one for one in audit(*layers) if one.severity == "error"]
    assert {one.cause for one in errors} == {cause}
    assert words in " ".join([errors[0].message, errors[0].fix, *errors[0].evidence])


SHORT_OF_AN_ERROR = {
    "second copy": ([TORCH, cuda10()], "warning", "duplicate-cuda"),
    "conda's records": (
        [TF, installed("a", "1", None, ["b"], installer="conda")],
        "warning",
        "python-package-conflict",
    ),
    "cpu jax beside": ([TF, jax(plugin=None)], "note", "cpu-only-build"),
    "stub's link name": ([TF, {f"{CUDA}/libcuda.so": STUB}], "warning", "gpu-not-exposed"),
    "own driver": (
        [TF, {f"{CUDA}/libcuda.so.1": library(data=bytes(5 << 20))}],
        "warning",
        "driver-not-loaded",
    ),
    "no ldconfig": (
        [
            python() | tensorflow() | cuda10("/srv"),
            {"/etc/ld.so.conf": "include ld.so.conf.d/*.conf", "/etc/ld.so.conf.d/a.conf": "/srv # CUDA"},
        ],
        "warning",
        "cuda-library-missing",
    ),
    "environment off PATH": (
        [python() | cuda10() | python("/envs/a") | tensorflow(site="/envs/a/lib/python3.7/site-packages")],
        "note",
        "no-framework",
    ),
}


@pytest.mark.parametrize(("layers", "severity", "cause"), SHORT_OF_AN_ERROR.values(), ids=SHORT_OF_AN_ERROR)
def test_what_still_trains_is_no_error(audit, layers, severity, cause):
    assert summary(audit(*layers)) == [(severity, cause)]


def test_another_major_of_cudnn_is_both_missing_and_a_mismatch(audit):
    found = audit(TF, {f"{CUDA}/libcudnn.so.7": GONE} | cudnn9(CUDA))
    assert summary(found) == [("error", "cudnn-missing"), ("error", "cudnn-version-mismatch")]


def test_the_variables_decide_what_loads(audit):
    assert summary(audit(TF, variables={"LD_LIBRARY_PATH": None})) == [
        ("error", "cuda-library-missing"),
        ("error", "cudnn-missing"),
    ]
    shadow = tensorflow("tensorflow", "1.15.4", gpu=False, site="/srv")
    assert audit(TF, shadow) == []
    assert summary(audit(TF, shadow, variables={"PYTHONPATH": "/srv"})) == [("error", "cpu-only-build")]


@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [
        ("CUDA_VISIBLE_DEVICES", "", "0,1"),
        ("CUDA_VISIBLE_DEVICES", "-1", "GPU-12ab"),
        ("NVIDIA_DRIVER_CAPABILITIES", "utility", "utility,compute"),
    ],
)
def test_a_variable_that_hides_every_gpu(audit, name, bad, good):
    assert summary(audit(TF, variables={name: bad})) == [("error", "gpu-not-exposed")]
    assert audit(TF, variables={name: good}) == []


@pytest.mark.parametrize(("included", "expected"), [("true", []), ("false", [("note", "no-framework")])])
def test_a_venv_sees_its_base_only_if_it_says_so(audit, included, expected):
    venv = {
        "/venv/bin/python": Link("/opt/env/bin/python"),
        "/venv/pyvenv.cfg": f"home = /opt/env/bin\ninclude-system-site-packages = {included}\n",
        "/venv/lib/python3.7/site-packages/a.py": "#",
    }
    assert summary(audit(TF, venv, variables={"PATH": "/venv/bin"})) == expected


def test_debians_python_is_understood(audit):
    debian = (
        python("/usr")
        | cuda10()
        | tensorflow(site="/usr/local/lib/python3.7/dist-packages", requires=["six"])
    )
    assert summary(audit(debian)) == [("error", "python-package-conflict")]
    assert audit(debian, {"/usr/lib/python3/dist-packages/six-1.egg-info": "Name: six\nVersion: 1"}) == []


def test_gpus_are_judged_by_the_code_in_the_libraries(audit):
    assert audit(TF, gpu="RTX 2070", driver="440.33") == []
    assert summary(audit(TF, gpu="RTX 3090")) == [("error", "gpu-arch-unsupported")]
    assert summary(audit(TF, driver="396.26")) == [("error", "driver-too-old")]


def test_a_cudnn_built_for_a_newer_cuda_raises_the_driver_floor(audit):
    assert audit(TF, driver="410.79") == []
    (found,) = audit(TF, {f"{CUDA}/libcudnn.so.7": cudnn7(cuda=10020)}, driver="410.79")
    assert found.cause == "driver-too-old" and "cuDNN 7.6.5" in found.message


def test_code_of_static_libraries_does_not_count_for_the_framework(store):
    framework, *_ = read_audit_report(image_from(store, TORCH), store).libraries
    assert (framework.cuda, framework.sass, framework.ptx) == ("12.4", ("5.0", "7.0", "8.0", "9.0"), ())


def test_condas_activation_scripts_may_add_to_the_loaders_path(audit):
    environment = (
        python("/envs/a") | cuda10("/envs/a/lib") | tensorflow(site="/envs/a/lib/python3.7/site-packages")
    )
    script = {"/envs/a/etc/conda/activate.d/cuda.sh": "export LD_LIBRARY_PATH=$CONDA_PREFIX/lib"}
    assert ("error", "cudnn-missing") in summary(audit(environment))
    assert summary(audit(environment, script)) == [("note", "no-framework")]

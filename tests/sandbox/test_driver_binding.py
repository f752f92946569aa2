"""What is bound on hosts of each kind, which are folders laid out as those hosts are."""

import json
import subprocess
import sys

import pynvml
import pytest

from envbuild.sandbox import driver
from envbuild.sandbox.driver import DriverBinding, check_cuda, driver_arguments, find_libcuda
from tests.doctor.failing_driver import failing_driver
from tests.support.archives import as_bytes
from tests.support.servers import tool

ALL, RELEASE, LIB = ("all",), "550.54.15", "usr/lib/x86_64-linux-gnu"
ELF = b"\x7fELF\x02"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    return tmp_path


def write(root, *paths, content=ELF):
    for path in paths:
        name, _, target = path.partition(" -> ")
        (file := root / name).parent.mkdir(parents=True, exist_ok=True)
        if target:
            file.symlink_to(target)
        else:
            file.write_bytes(as_bytes(content))
            file.chmod(0o755)


def install(root, folder=LIB, release=RELEASE):
    for name in ("libcuda", "libnvidia-ml"):
        write(root, f"{folder}/{name}.so.{release}", f"{folder}/{name}.so.1 -> {name}.so.{release}")


def load_module(root):
    """Three cards, whose minor numbers are not in the order of the bus."""
    version = f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {RELEASE}  Tue Mar  5 22:23:56 UTC 2024\n"
    write(root, "proc/driver/nvidia/version", content=version)
    for bus, (uuid, minor) in enumerate({"GPU-a": 2, "GPU-b": 0, "GPU-c": 1}.items()):
        text = f"GPU UUID: \t {uuid}\nDevice Minor: \t {minor}\n"
        write(root, f"proc/driver/nvidia/gpus/0000:0{bus}:00.0/information", content=text)
        write(root, f"dev/nvidia{minor}")
    write(root, "dev/nvidiactl", "dev/nvidia-uvm")


def mounted(root, gpus=ALL):
    """Each path inside, with its source on the host, or the target of its link."""
    words = driver_arguments(gpus, root).arguments
    return {
        words[at + 2].removeprefix("/usr/local/nvidia/"): words[at + 1].removeprefix(f"{root}/")
        for at, word in enumerate(words)
        if word.startswith("--") and ("bind" in word or word == "--symlink")
    }


def nodes(root, gpus):
    return {path.removeprefix("/dev/") for path in mounted(root, gpus) if path.startswith("/dev/")}


def test_no_driver_or_no_gpu_binds_nothing(root):
    assert driver_arguments(ALL, root) == DriverBinding()
    install(root)
    assert driver_arguments((), root) == DriverBinding()


def test_the_drivers_libraries_come_by_soname_and_nothing_else_of_the_host(root):
    install(root)
    others = "libc.so.6", "libcudart.so.12", "libnvidia-container.so.1", "libnvidia-compiler.so.470.57.02"
    write(root, *(f"{LIB}/{name}" for name in (*others, f"libnvidia-nvvm.so.{RELEASE}")))
    assert {path: source for path, source in mounted(root).items() if path.startswith("lib64/")} == {
        f"lib64/libcuda.so.{RELEASE}": f"{LIB}/libcuda.so.{RELEASE}",
        "lib64/libcuda.so.1": f"libcuda.so.{RELEASE}",
        "lib64/libcuda.so": f"libcuda.so.{RELEASE}",
        f"lib64/libnvidia-ml.so.{RELEASE}": f"{LIB}/libnvidia-ml.so.{RELEASE}",
        "lib64/libnvidia-ml.so.1": f"libnvidia-ml.so.{RELEASE}",
        f"lib64/libnvidia-nvvm.so.{RELEASE}": f"{LIB}/libnvidia-nvvm.so.{RELEASE}",
        "lib64/libnvidia-nvvm.so.4": f"libnvidia-nvvm.so.{RELEASE}",
    }


def test_stubs_other_releases_and_32_bit_libraries_are_passed_over(root, monkeypatch):
    write(root, "cuda/stubs/libcuda.so.1", "conda/libcuda.so", "conda/libcuda.so.1 -> libcuda.so")
    write(root, "lib32/libcuda.so.1", content=b"\x7fELF\x01")
    write(root, "broken/libcuda.so.1 -> libcuda.so.1")
    folders = "cuda/stubs", "conda", "lib32", "broken", "compat"
    monkeypatch.setenv("LD_LIBRARY_PATH", ":".join(f"{root}/{folder}" for folder in folders))
    assert find_libcuda(root) is None
    load_module(root)
    install(root, "compat", "580.65.06")
    assert find_libcuda(root) == root / "compat/libcuda.so.1"
    install(root)
    assert find_libcuda(root) == root / LIB / "libcuda.so.1"


def test_a_folder_that_only_the_loaders_cache_knows(root):
    failing_driver(root / "opt", [100])
    write(root, "etc/ld.so.conf", content="/opt\n")
    command = [tool("ldconfig"), "-X", "-f", "/dev/null", "-C", root / "etc/ld.so.cache", root / "opt"]
    subprocess.run(command, check=True)
    (inner := root / root.relative_to("/")).mkdir(parents=True)
    (root / "opt").rename(inner / "opt")
    assert find_libcuda(root) == inner / "opt/libcuda.so.1"


def test_debians_two_folders(root):
    install(root, f"{LIB}/nvidia/current")
    write(root, f"{LIB}/libcuda.so.1 -> nvidia/current/libcuda.so.1", f"{LIB}/libnvidia-gpucomp.so.{RELEASE}")
    assert {"lib64/libnvidia-ml.so.1", f"lib64/libnvidia-gpucomp.so.{RELEASE}"} <= set(mounted(root))


def test_a_host_that_is_a_container_on_gke(root):
    install(root, "usr/local/nvidia/lib64")
    write(root, "usr/local/nvidia/bin/nvidia-smi")
    assert mounted(root)["bin/nvidia-smi"] == "usr/local/nvidia/bin/nvidia-smi"


def test_a_driver_that_only_a_cdi_file_knows(root):
    write(root, library := f"store/driver/libcuda.so.{RELEASE}")
    mounts = [{"hostPath": f"{root}/{library}", "containerPath": f"/{library}", "options": ["ro"]}]
    spec = {"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "containerEdits": {"mounts": mounts}}
    write(root, "var/run/cdi/nvidia.json", content=json.dumps(spec))
    write(root, "etc/cdi/broken.yaml", content="kind: [")
    write(root, "etc/cdi/binary.yaml", content=b"\xff\0")
    assert mounted(root)["lib64/libcuda.so.1"] == f"libcuda.so.{RELEASE}"


def test_wsl2_has_one_node_and_its_own_driver_wins(root):
    install(root)
    write(
        root,
        "dev/dxg",
        *(f"usr/lib/wsl/lib/{name}" for name in ("libcuda.so.1", "libdxcore.so", "nvidia-smi")),
    )
    inside = mounted(root, ("GPU-b",))
    assert inside["lib64/libcuda.so.1"] == "usr/lib/wsl/lib/libcuda.so.1"
    assert {"/dev/dxg", "/usr/lib/wsl", "lib64/libdxcore.so", "bin/nvidia-smi"} <= set(inside)
    assert driver_arguments(("GPU-b",), root).variables["CUDA_VISIBLE_DEVICES"] == "GPU-b"


def test_only_the_chosen_cards_nodes_are_bound_by_minor_number(root):
    install(root)
    load_module(root)
    write(root, "dev/infiniband/uverbs0", "dev/sda")
    shared = {"nvidiactl", "nvidia-uvm", "infiniband"}
    assert nodes(root, ("GPU-a",)) == shared | {"nvidia2"}
    assert nodes(root, ("GPU-c", "GPU-b")) == shared | {"nvidia0", "nvidia1"}
    assert nodes(root, ALL) == shared | {"nvidia0", "nvidia1", "nvidia2"}
    assert driver_arguments(("GPU-a",), root).variables == {}
    assert driver_arguments(("GPU-a", "1"), root).variables["CUDA_VISIBLE_DEVICES"] == "GPU-a,1"


def test_a_mig_slice_gets_its_card_and_its_own_two_capabilities(root, monkeypatch):
    install(root)
    load_module(root)
    names = "config", "gpu2/gi1/access", "gpu2/gi1/ci0/access", "gpu2/gi1/ci1/access", "gpu2/gi11/access"
    table = "".join(f"{name} {at}\n" for at, name in enumerate((*names, "gpu0/gi1/access")))
    write(root, "proc/driver/nvidia-caps/mig-minors", content=table)
    write(root, *(f"dev/nvidia-caps/nvidia-cap{at}" for at in range(6)))
    answers = {
        "Init": lambda: None,
        "Shutdown": lambda: None,
        "DeviceGetHandleByUUID": {"MIG-x": "slice"}.get,
        "DeviceGetDeviceHandleFromMigDeviceHandle": {"slice": "card"}.get,
        "DeviceGetMinorNumber": {"card": 2}.get,
        "DeviceGetGpuInstanceId": {"slice": 1}.get,
        "DeviceGetComputeInstanceId": {"slice": 0}.get,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", answer)
    card = {"nvidiactl", "nvidia-uvm", "nvidia2"}
    assert nodes(root, ("MIG-x",)) == card | {f"nvidia-caps/nvidia-cap{at}" for at in (1, 2)}
    assert nodes(root, ("GPU-a",)) == card | {f"nvidia-caps/nvidia-cap{at}" for at in (1, 2, 3, 4)}


@pytest.fixture
def failing(root, monkeypatch):
    """The file that grows by a byte each time that CUDA is started."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder := failing_driver(root / "driver", [999])))
    return folder / "calls"


def test_cuda_is_started_on_the_host_only_while_nvidia_uvm_is_missing(root, failing):
    load_module(root)
    write(root, "usr/bin/nvidia-modprobe")
    driver_arguments(ALL, root)
    assert not failing.exists()
    (root / "dev/nvidia-uvm").unlink()
    driver_arguments(ALL, root)
    assert failing.read_text() == "."


def test_a_driver_that_fails_on_the_host_is_not_blamed_on_the_sandbox(root, failing):
    assert check_cuda(ALL, lambda _: pytest.fail("The sandbox was started."), root) is None
    assert failing.read_text() == "."


def test_a_failure_only_inside_is_remembered_until_a_boot_or_a_new_driver(root, failing, monkeypatch):
    monkeypatch.setattr(driver, "_starts_on_host", lambda *_: True)

    def starts_needed():
        failing.write_text("")
        reason = check_cuda(ALL, lambda command: subprocess.call([sys.executable, *command[1:]]), root)
        assert "but not in the sandbox" in reason
        return len(failing.read_text())

    assert check_cuda(ALL, lambda _: 127, root) is None
    assert (starts_needed(), starts_needed()) == (2, 0)
    write(root, "proc/sys/kernel/random/boot_id", content="another")
    assert (starts_needed(), starts_needed()) == (2, 0)
    (root / "driver/libcuda.so.1").touch()
    assert starts_needed() == 2

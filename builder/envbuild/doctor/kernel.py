"""What the kernel shows: the card, the driver's module, its device nodes, and its log."""

import io
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from envbuild.base.findings import finding
from envbuild.base.process import run_program
from envbuild.diagnose import diagnose
from envbuild.doctor.report import HostCheck
from envbuild.matrix.hosts import is_newer_branch

_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"
_SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
_LOG_READERS = (("dmesg",), ("journalctl", "--dmesg", "--no-pager", "--quiet", "--output=cat"))


class Kernel:
    """If `gpu_answers`, a missing card or module is no fault: WSL and sandboxes reach GPUs otherwise."""

    def __init__(self, root: Path, *, gpu_answers: bool) -> None:
        self.root = root
        self.gpu_answers = gpu_answers
        self.in_container = any((root / mark).exists() for mark in (".dockerenv", "run/.containerenv"))
        self.is_wsl = (root / "dev/dxg").exists()
        version = re.search(r"\b\d{3}(\.\d+)+", read_text_or_empty(root / "proc/driver/nvidia/version"))
        self.module_version = version[0] if version else None
        self.cards = [
            device
            for device in sorted(root.glob("sys/bus/pci/devices/*"))
            if read_text_or_empty(device / "vendor") == _NVIDIA
            and read_text_or_empty(device / "class").startswith(_DISPLAY_CLASS)
        ]

    def card(self) -> HostCheck:
        if self.cards:
            return HostCheck("card", f"{len(self.cards)} from NVIDIA on the PCI bus")
        if self.gpu_answers or self.is_wsl:
            return HostCheck("card", "no PCI bus shows it", checked=False)
        fix = (
            "Look with `lspci -d 10de:`. In a virtual machine attach a GPU; on a cluster, ask for a GPU node."
        )
        return HostCheck(
            "card", "none", (finding("gpu-not-exposed", "There is no NVIDIA GPU on the PCI bus.", fix),)
        )

    def module(self, library_version: str | None) -> HostCheck:
        """`library_version` is that of the libcuda that loads."""
        if self.module_version:
            is_newer = is_newer_branch(library_version, self.module_version)
            if self.gpu_answers and is_newer:
                detail = f"{self.module_version}, with the forward-compatibility package of {library_version}"
                return HostCheck("kernel module", detail)
            if self.gpu_answers or library_version in (None, self.module_version):
                return HostCheck("kernel module", self.module_version)
            message = f"The kernel module is {self.module_version}, but libcuda is {library_version}."
            fix = "Run `sudo reboot`, as after any upgrade. If they still differ, keep only one driver."
            if is_newer:
                fix += (
                    " If that libcuda is from a cuda-compat package, take its folder off the loader's path:"
                    " those serve only data-centre GPUs, on some driver branches."
                )
        elif self.gpu_answers or self.is_wsl:
            return HostCheck("kernel module", "not in sight", checked=False)
        else:
            message, fix = self._why_no_module()
        return HostCheck(
            "kernel module",
            self.module_version or "not loaded",
            (finding("driver-not-loaded", message, fix),),
        )

    def _why_no_module(self) -> tuple[str, str]:
        holders = {(card / "driver").resolve().name for card in self.cards}
        if "nouveau" in holders:
            return (
                "nouveau holds the card, so NVIDIA's module cannot.",
                "Run `echo blacklist nouveau | sudo tee /etc/modprobe.d/no-nouveau.conf`, rebuild the "
                "initramfs (`sudo update-initramfs -u`), install NVIDIA's driver and reboot.",
            )
        if "vfio-pci" in holders:
            return (
                "The card is set aside for a virtual machine (vfio-pci).",
                "Find the setting with `grep -r vfio /etc/modprobe.d /proc/cmdline`, remove it and reboot.",
            )
        if read_text_or_empty(self.root / _SECURE_BOOT).endswith("\x01"):
            return (
                "NVIDIA's kernel module is not loaded, and Secure Boot refuses modules that are not signed.",
                "Run `sudo modprobe nvidia`. If the key is rejected, run `sudo mokutil --import KEY`.",
            )
        return (
            "NVIDIA's kernel module is not loaded.",
            "Run `sudo modprobe nvidia` on the host. If it is not found, install the driver, or rebuild it "
            "for this kernel with `sudo dkms autoinstall`.",
        )

    def device_nodes(self) -> HostCheck:
        nodes = sorted(path for path in self.root.glob("dev/nvidia*") if not path.is_dir())
        names = [node.name for node in nodes]
        detail = ", ".join(names) or "none"
        if self.gpu_answers or not self.module_version:
            return HostCheck("device nodes", detail, checked=bool(nodes))
        absent = [name for name in ("nvidiactl", "nvidia-uvm") if name not in names]
        absent += [] if any(re.fullmatch(r"nvidia\d+", name) for name in names) else ["nvidia0"]
        if absent and self.in_container:
            found = finding("gpu-not-exposed", f"This container was not given /dev/{absent[0]}.")
        elif absent:
            message = f"There is no /dev/{absent[0]}, which CUDA needs."
            found = finding(
                "driver-not-loaded", message, "Run `sudo nvidia-modprobe -c 0; sudo nvidia-modprobe -u -c 0`."
            )
        elif closed := [node.name for node in nodes if not os.access(node, os.R_OK | os.W_OK)]:
            fix = f"Run `sudo usermod -aG $(stat -c %G /dev/{closed[0]}) $USER`, and log in again."
            found = finding("gpu-not-exposed", f"This user may not open /dev/{closed[0]}.", fix)
        else:
            return HostCheck("device nodes", detail)
        return HostCheck("device nodes", detail, (found,))

    def events(self, log: bytes | None) -> HostCheck:
        """An event may be old, so only the card's own faults are errors while the driver works."""
        if log is None:
            return HostCheck(
                "kernel log", "not readable; try `sudo dmesg | envbuild diagnose -`", checked=False
            )
        lines = [line for line in log.splitlines() if re.search(rb"(?i)NVRM|nvidia|Out of memory", line)]
        errors = {"gpu-unstable"} if self.gpu_answers else {"gpu-unstable", "driver-not-loaded"}
        findings = tuple(
            replace(
                one,
                message=f"Since the host started: {one.message}",
                severity=one.severity if one.cause in errors else "warning",
                evidence=tuple(line.partition(": ")[2] for line in one.evidence),
            )
            for one in diagnose(io.BytesIO(b"\n".join(lines)))
            if one.severity != "note"
        )
        xids = sum(b"NVRM: Xid" in line for line in lines)
        return HostCheck("kernel log", f"Xid events: {xids}", findings)


def read_kernel_log() -> bytes | None:
    for command in _LOG_READERS:
        with suppress(OSError, subprocess.SubprocessError):
            done = run_program(command, timeout=20, log_stdout=False, errors="surrogateescape")
            if done.stdout and not done.returncode:
                return done.stdout.encode(errors="surrogateescape")
    return None


def read_text_or_empty(path: Path) -> str:
    try:
        return path.read_text(encoding="latin-1").strip()
    except OSError:
        return ""

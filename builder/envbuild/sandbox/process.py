"""A command under bubblewrap, as a child that can be signalled and waited for like any other.

bubblewrap forks the command and stays behind as a monitor, which passes no signal on and dies of Ctrl-C.
So signals go straight to the command, and this process adopts it should the monitor die first.
"""

import ctypes
import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36


class SandboxProcess(subprocess.Popen[bytes]):
    """`options` go to bubblewrap through a file, since they hold variables that `ps` must not show.

    With `adopt`, the command outlives the monitor. This process then reaps all its children, so it must be
    waiting for no other.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        bubblewrap: Sequence[str],
        options: Sequence[str],
        pass_fds: Sequence[int] = (),
        adopt: bool = False,
        **settings: Any,
    ) -> None:
        if adopt:
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._command_pid: int | None = None
        self._namespace: str | None = None
        self._keeper: subprocess.Popen[bytes] | None = None
        (info, info_end), (gate_end, gate) = os.pipe(), os.pipe()
        with open(info, "rb") as started, open(gate, "wb"):
            with ExitStack() as theirs:
                listed = theirs.enter_context(open(os.memfd_create("options"), "w+b"))
                listed.write(b"".join(os.fsencode(option) + b"\0" for option in options))
                listed.seek(0)
                ends = {"--args": listed.fileno(), "--info-fd": info_end, "--block-fd": gate_end}
                theirs.callback(os.close, info_end)
                theirs.callback(os.close, gate_end)
                flags = [str(word) for pair in ends.items() for word in pair]
                settings |= {"env": {}, "pass_fds": (*ends.values(), *pass_fds)}
                super().__init__([*bubblewrap, *flags, "--", *command], **settings)
            if answer := started.read():
                self._command_pid = pid = int(json.loads(answer)["child-pid"])
                self._namespace = _read_namespace(pid)
                if "--overlay" in options:
                    self._keep_mounts()
        self._supervisor = threading.Thread(target=self._supervise, args=[adopt], daemon=True)
        self._supervisor.start()

    def send_signal(self, number: int) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._command_pid or self.pid, number)

    def wait(self, timeout: float | None = None) -> int:
        self._supervisor.join(timeout)
        if self._supervisor.is_alive():
            raise subprocess.TimeoutExpired(self.args, timeout or 0)
        return int(self.returncode)

    def read_output(self) -> str:
        assert self.stdout
        with self.stdout as output:
            return output.read().decode(errors="replace").strip()

    def _keep_mounts(self) -> None:
        """Unmounting an overlay waits until its whole disk is synced, so a bystander is left to do that."""
        with suppress(OSError), open(f"/proc/{self._command_pid}/ns/mnt", "rb") as namespace:
            self._keeper = subprocess.Popen(
                ["/bin/sh", "-c", "read -r _"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                pass_fds=[namespace.fileno()],
                start_new_session=True,
            )

    def _supervise(self, adopt: bool) -> None:
        code = 1
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1 if adopt else self.pid, 0)  # The command's orphans come too.
                code = os.waitstatus_to_exitcode(status)
                monitor_knew = code >= 0 or not adopt or not os.path.exists(f"/proc/{self._command_pid}")
                if pid == self._command_pid or (pid == self.pid and monitor_knew):
                    break
        self.returncode = code
        while left := self._find_processes():  # They would hold the GPUs, and the output's pipes.
            for pid in left:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)
        if self._keeper and self._keeper.stdin:
            self._keeper.stdin.close()

    def _find_processes(self) -> list[int]:
        pids = map(int, filter(str.isdigit, os.listdir("/proc"))) if self._namespace else ()
        return [pid for pid in pids if _read_namespace(pid) == self._namespace]


def _read_namespace(pid: int) -> str | None:
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/mnt")
    return None

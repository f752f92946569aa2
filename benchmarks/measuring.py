"""Wall time, CPU time and peak memory of a command, with the engine and registry that work for it."""

import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    memory: int

    def __add__(self, later):
        return Cost(self.wall + later.wall, self.cpu + later.cpu, max(self.memory, later.memory))


def busy_seconds():
    """Of the whole machine, so run on an idle one."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.irq + times.softirq


def resident_bytes():
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def measure(command, codes=(0,), cwd=None, **variables):
    os.sync()  # Or this would pay for the writes of what ran before.
    # Users' Pythons write bytecode, which later imports gain from.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment |= variables
    idle = peak = resident_bytes()
    with tempfile.TemporaryFile() as output:
        cpu, started = busy_seconds(), time.monotonic()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, cwd=cwd, env=environment
        )
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], 0.25)[0]:
            peak = max(peak, resident_bytes())
        cost = Cost(time.monotonic() - started, busy_seconds() - cpu, peak - idle)
        os.close(ended)
        output.seek(0)
        assert process.wait() in codes, f"{command} failed:\n{output.read().decode()[-3000:]}"
    return cost


class Table:
    def __init__(self, title):
        self.title, self.costs, self.sizes = title, defaultdict(list), {}

    def add(self, work, cost):
        self.costs[work].append(cost)
        print(f"{self.title}, {work}: {cost.wall:.2f} s", file=sys.stderr, flush=True)

    def wall(self, work):
        return statistics.median(cost.wall for cost in self.costs[work])

    def __str__(self):
        lines = [
            f"### {self.title}\n",
            "| work | runs | wall, s (range) | CPU, s | peak MB | image, MB |",
            "|---" * 6 + "|",
        ]
        for work, costs in self.costs.items():
            walls, digits = [cost.wall for cost in costs], 2 if self.wall(work) < 10 else 1
            spread = f" ({min(walls):.{digits}f} to {max(walls):.{digits}f})" if len(costs) > 1 else ""
            cpu = statistics.median(cost.cpu for cost in costs)
            memory = max(cost.memory for cost in costs) / 1e6
            size = f"{self.sizes[work] / 1e6:.0f}" if work in self.sizes else ""
            cells = (
                work,
                len(costs),
                f"{self.wall(work):.{digits}f}{spread}",
                f"{cpu:.1f}",
                f"{memory:.0f}" if memory > 0 else "",
                size,
            )
            lines.append("| " + " | ".join(map(str, cells)) + " |")
        return "\n".join(lines)

"""Leaves out the tests that need root when another user runs them, and says how many and why.

Whatever needs root calls `needs_root`, so a test is left out by the fixtures that it uses.
"""

import os
import subprocess
from collections import Counter

import pytest

_REASON = "needs root to "


def needs_root(purpose):
    """In CI this fails instead, because nobody reads the summary of a run that passed."""
    if os.geteuid() == 0:
        return
    if os.environ.get("CI"):
        pytest.fail(f"This test {_REASON}{purpose}, and CI leaves no test out.", pytrace=False)
    pytest.skip(_REASON + purpose)


@pytest.fixture
def other_users():
    """For a test that becomes another user, or gives files to one."""
    needs_root("act as other users")


@pytest.fixture(scope="session")
def private_mounts():
    """The start of a command that may mount things, unseen by the rest of the machine."""
    command = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        needs_root("mount, as this machine refuses user namespaces")
    return command


def pytest_terminal_summary(terminalreporter):
    reasons = (report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    purposes = Counter(reason.partition(_REASON)[2] for reason in reasons if _REASON in reason)
    if purposes:
        terminalreporter.section(f"{purposes.total()} left out, because you are not root", yellow=True)
        for purpose, count in purposes.most_common():
            terminalreporter.line(f"{count:5} to {purpose}")
        terminalreporter.line("CI runs these too, and so does scripts/test as root.")

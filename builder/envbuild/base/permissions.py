"""What the current command may do. The command line sets this once, before any work starts."""

from dataclasses import dataclass


@dataclass
class Permissions:
    change_locks: bool = True
    run_package_code: bool = True  # A source package's setup.py or build backend, on this machine.


permissions = Permissions()

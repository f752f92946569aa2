"""Rewrites images/: the lock and the Dockerfile of each shipped environment.

Usage: update_images.py [--upgrade] [NAME...]
A lock is solved again only where its requirements have changed, unless --upgrade is given.
"""

import argparse
import shutil

from envbuild.base.paths import IMAGES
from envbuild.image.dockerfile import dockerfile
from envbuild.manifest.project import Project
from envbuild.matrix import catalogue
from envbuild.model.lock import LOCK_FILE, Lock, changes, lock_text, read_lock
from envbuild.workflows.lock import Inputs, solve


def update(name: str, upgrade: bool) -> None:
    environment, folder = catalogue.environment(name), IMAGES / name
    lock = old = read_lock(folder / LOCK_FILE) or Lock(1, "")
    if upgrade or Inputs.recorded(old) != Inputs.of(environment):
        lock = solve(environment, None if upgrade else old)
    for change in changes(old, lock) if old.inputs else ():
        print(f"{name}: {change}")
    folder.mkdir(exist_ok=True)
    (folder / LOCK_FILE).write_bytes(lock_text(lock))
    (folder / "Dockerfile").write_text(dockerfile(Project(environment), lock))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upgrade", action="store_true")
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    for name in arguments.names or catalogue.shipped():
        update(name, arguments.upgrade)
    for folder in IMAGES.iterdir():
        if folder.is_dir() and folder.name not in catalogue.shipped():
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()

"""Measures envbuild against its peers, and prints Markdown. Each result also goes to stderr as it comes.

Run it as root on an idle machine, after scripts/test. It starts its own engine and registries,
and needs about 40 GB.
"""

import argparse
import os
import shutil
from functools import cache
from pathlib import Path

from benchmarks.building import compare
from benchmarks.commands import time_commands
from benchmarks.first_run import ROWS, FirstRun, make_cold
from benchmarks.scaling import scale
from envbuild.matrix import catalogue
from tests.support.cli import envbuild
from tests.support.rig import running_engine
from tests.support.servers import short_folder

STACKS = "tensorflow", "torch", "project"
PARTS = "first-run", *STACKS, "commands", "scaling"


@cache
def from_init(folder):
    folder.mkdir()
    (folder / "requirements.txt").write_text(
        "torch==1.10.2\ntorchvision\nscipy\npandas\nscikit-learn\nmatplotlib\ntqdm\n"
    )
    done = envbuild("init", folder, "--gpu", "V100")
    assert done.returncode == 0, done.stderr
    return str(folder)


def parse_arguments():
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="rows of first-run:\n" + "\n".join(f"  {name:15}{text}" for name, text in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is of")
    first_run = parser.add_argument_group("options of first-run")
    first_run.add_argument("--stacks", default=",".join(STACKS), help="by default %(default)s")
    first_run.add_argument("--rows", default=",".join(ROWS), help="such as run,docker=1; =N overrides --runs")
    first_run.add_argument("--downloads", type=Path, help="a download cache to use, and to add to")
    arguments = parser.parse_args()
    arguments.stacks, rows = arguments.stacks.split(","), {}
    for name, _, count in (row.partition("=") for row in arguments.rows.split(",")):
        if not (count := count or str(arguments.runs)).isdigit() or not int(count):
            parser.error(f"{count!r} is not a number of runs")
        rows[name] = 1 if name == "edit" else int(count)
    arguments.rows = rows
    for chosen, known in ((arguments.parts, PARTS), (arguments.stacks, STACKS), (rows, ROWS)):
        if unknown := [name for name in chosen if name not in known]:
            parser.error(f"{unknown[0]!r} is not one of {', '.join(known)}")
    return arguments


def main():
    arguments = parse_arguments()
    with short_folder() as scratch, running_engine():
        os.environ["ENVBUILD_HOME"] = str(home := scratch / "home")
        stacks = {
            "tensorflow": lambda: "tf1.15-cu10.0",
            "torch": lambda: [name for name in catalogue.shipped() if name.startswith("torch")][-1],
            "project": lambda: from_init(scratch / "project"),
        }
        for part in arguments.parts:
            if part == "first-run":
                downloads = (arguments.downloads or scratch / "downloads").resolve()
                for stack in arguments.stacks:
                    make_cold(home, downloads)
                    first_run = FirstRun(stacks[stack](), home, downloads, arguments.rows)
                    print(first_run.compare(), end="\n\n", flush=True)
                shutil.rmtree(home)  # Other parts delete from their cache.
            elif part == "commands":
                print(time_commands(home, scratch, arguments.runs), end="\n\n", flush=True)
            elif part == "scaling":
                print(scale(home, scratch), end="\n\n", flush=True)
            else:
                print(compare(stacks[part](), home, arguments.runs), end="\n\n", flush=True)


main()

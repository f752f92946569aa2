"""Proposes a row for matrices/releases/ by reading a real wheel, or lists the releases that have none.

Usage: propose_row.py DISTRIBUTION VERSION    such as torch 2.16.0, or jax-cuda13-plugin 0.12.2
       propose_row.py --newer                 exits 1 if there are any
"""

import argparse
import re
import sys
import tempfile
import zipfile
from pathlib import Path

import pypi_simple
import yaml
from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from envbuild.base import http
from envbuild.base.files import CHUNK
from envbuild.fetch import mirrors
from envbuild.inspect.fatbin import FatbinReader, main_kernels
from envbuild.lock.conda import pin_conda
from envbuild.matrix.base_system import glibc_of
from envbuild.matrix.cuda import toolkits
from envbuild.matrix.environments import environment_of
from envbuild.matrix.frameworks import frameworks, owning
from envbuild.matrix.releases import Build, builds
from envbuild.model.environment import X86_64, Framework
from envbuild.model.versions import line_of, numbers

Wheels = dict[str, pypi_simple.DistributionPackage]  # By Python version.


def index() -> pypi_simple.PyPISimple:
    return pypi_simple.PyPISimple(mirrors.pypi(), session=http.session())


def releases_of(distribution: str) -> dict[Version, Wheels]:
    """The final releases that have a wheel for x86-64 Linux."""
    found: dict[Version, Wheels] = {}
    for file in http.retrying(index().get_project_page)(distribution, timeout=http.timeout()).packages:
        if re.search(r"(linux\w*_x86_64|none-any)\.whl$", file.filename) and not file.is_yanked:
            _, version, _, tags = parse_wheel_filename(file.filename)
            if not version.is_prerelease:
                found.setdefault(version, {})[f"3.{min(tag.interpreter for tag in tags)[3:]}"] = file
    return found


def newer_than_tables(framework: Framework) -> list[str]:
    """New lines, and new patches of the lines that the tables have."""
    newest = builds(framework)[-1]
    last_patch = {build.line: build.version for build in builds(framework)}
    published = (
        releases_of(newest.row.package) if frameworks()[framework].module else [_on_conda_forge(newest)]
    )
    return [
        f"{newest.row.package} {version}"
        for version in sorted(published)
        if version > last_patch.get(line_of(str(version)), newest.version)
    ]


def _on_conda_forge(build: Build) -> Version:
    glibc = glibc_of(environment_of(build, build.row.python, build.title))
    solved = pin_conda([f"{build.row.package}=*=cuda*"], X86_64, glibc, max(toolkits(), key=numbers))
    return next(Version(one.version) for one in solved if one.name == build.row.package)


def proposed_row(distribution: str, version: Version) -> str:
    if not (framework := owning(distribution)):
        sys.exit(f"{distribution} belongs to no framework in matrices/frameworks.yaml.")
    if not (wheels := releases_of(distribution).get(version)):
        sys.exit(f"The index has no Linux wheel of {distribution} {version}.")
    pythons = sorted((one for one in wheels if numbers(one) >= (3, 6)), key=numbers)
    with tempfile.TemporaryDirectory() as folder:
        index().download_package(wheels[pythons[-1]], path := Path(folder, "wheel"), timeout=http.timeout())
        with zipfile.ZipFile(path) as wheel:
            requirements, gpu_code = _requirements(wheel), _main_gpu_code(wheel)
    if not gpu_code:
        sys.exit(f"{distribution} {version} holds no GPU code.")
    cuda, cudnn = (
        _asked(requirements, r"cuda-toolkit|nvidia-cuda-runtime"),
        _asked(requirements, "nvidia-cudnn"),
    )
    usual, *others = (
        {"sass": list(one.sass), "ptx": list(one.ptx), "ptx_isa": one.ptx_isa}
        for one in main_kernels(gpu_code.kernels)
    )
    before = builds(framework)[-1].row
    uploaded = max((file.upload_time.date() for file in wheels.values() if file.upload_time), default="DATE")
    row = {
        "patches": {str(version): uploaded},
        "package": before.package,
        "extra": before.extra,
        "python": before.python if before.python in pythons else pythons[0],
        "pythons": [pythons[0], pythons[-1]],
        "cuda": line_of(_lowest(cuda)),
        "cudnn": _lowest(cudnn),
        **usual,
        "other_kernels": next(iter(others), None),
        "triton": line_of(_lowest(_asked(requirements, "triton"))),
        "source": "the wheel's metadata and kernel headers",
    }
    text = yaml.safe_dump(
        [{key: row[key] for key in row if row[key]}], sort_keys=False, default_flow_style=None
    )
    ranges = [f"{one.name}{one.specifier}" for one in (cuda, cudnn) if one and "==" not in str(one.specifier)]
    if ranges:
        text += f"  # The wheel allows {' and '.join(ranges)}. Pin both under `pip`, and state them above.\n"
    if not cuda:
        text += "  # The wheel requires no CUDA package. Find `cuda` and `cudnn` in its makers' notes.\n"
    return text


def _requirements(wheel: zipfile.ZipFile) -> list[Requirement]:
    metadata = min((name for name in wheel.namelist() if name.endswith(".dist-info/METADATA")), key=len)
    return list(map(Requirement, parse_email(wheel.read(metadata))[0].get("requires_dist", ())))


def _asked(requirements: list[Requirement], pattern: str) -> Requirement | None:
    return next((one for one in requirements if re.fullmatch(rf"({pattern})(-cu[0-9]+)?", one.name)), None)


def _lowest(requirement: Requirement | None) -> str:
    clauses = requirement.specifier if requirement else ()
    return next((one.version for one in clauses if one.operator in ("==", ">=", "~=")), "")


def _main_gpu_code(wheel: zipfile.ZipFile) -> FatbinReader | None:
    """Of the library that has the most."""
    readers = []
    for name in wheel.namelist():
        if re.search(r"\.so(\.[0-9]+)*$", name):
            readers.append(reader := FatbinReader())
            with wheel.open(name) as library:
                while chunk := library.read(CHUNK):
                    reader.feed(chunk)
    with_code = (reader for reader in readers if reader.kernels)
    return max(with_code, key=lambda reader: sum(one.count for one in reader.kernels), default=None)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("distribution", nargs="?")
    parser.add_argument("version", nargs="?", type=Version)
    parser.add_argument("--newer", action="store_true")
    arguments = parser.parse_args()
    if arguments.newer:
        newer = [release for framework in frameworks() for release in newer_than_tables(framework)]
        print("\n".join(newer) or "The tables have every release.")
        sys.exit(bool(newer))
    if not arguments.version:
        parser.error("give a distribution and a version, or --newer")
    print(proposed_row(arguments.distribution, arguments.version), end="")


if __name__ == "__main__":
    main()

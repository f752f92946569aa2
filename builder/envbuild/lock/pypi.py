"""Pins Python packages with uv's solver, as the index stood on the environment's date."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuild.base import http
from envbuild.base.errors import BadInput, CannotDo
from envbuild.base.terminal import say
from envbuild.fetch import mirrors
from envbuild.fetch.downloads import Downloads, direct_address
from envbuild.fetch.index import lacks_upload_times
from envbuild.fetch.sources import Metadata, read_published_metadata
from envbuild.lock.pylock import pinned_package
from envbuild.lock.uv import UvFailed, date_settings, run_uv
from envbuild.matrix.base_system import base_system, glibc_of
from envbuild.model.lock import Package
from envbuild.packages.stand_ins import stand_in_filename, stand_in_versions, stand_in_wheel

Describe = Callable[[Package], Metadata]


def pin_pypi(
    downloads: Downloads,
    python: Path,
    keep: Sequence[Package],
    from_conda: Mapping[str, str],
    describe: Describe | None = None,
) -> tuple[Package, ...]:
    """`python` is the image's own. Versions in `keep` hold as far as the requirements allow.

    Those in `from_conda` must hold, and are not installed a second time. The solver runs no package's code:
    it asks `describe` about each source-only package whose metadata is not static. By default, that is
    read from the archive.
    """
    with downloads.scratch() as folder:
        try:
            rows = _Resolution(downloads, python, folder, keep, from_conda).solve(
                describe or partial(_published_metadata, downloads)
            )
        except UvFailed as failure:
            raise _explained(failure, downloads.environment.as_of, from_conda) from None
        # The Dockerfile installs with pip's own wheel.
        wanted = (row for row in rows if row["name"] not in from_conda or row["name"] == "pip")
        return tuple(pinned_package(downloads, row) for row in wanted)


def _published_metadata(downloads: Downloads, package: Package) -> Metadata:
    return read_published_metadata(downloads, package) or Metadata(package.name, package.version)


def mirror_is_undated() -> bool:
    return lacks_upload_times(mirrors.pypi(), "pip")


class _Resolution:
    def __init__(
        self,
        downloads: Downloads,
        python: Path,
        folder: Path,
        keep: Sequence[Package],
        from_conda: Mapping[str, str],
    ) -> None:
        self.downloads = downloads
        self.environment = environment = downloads.environment
        self.python, self.folder, self.keep = python, folder, keep
        self.as_of = environment.as_of
        self.pins = [text for text in environment.pip if _is_pin(Requirement(text))]
        self.described: dict[tuple[str, str | None], Metadata] = {}
        self.undated: set[str] = set()
        self.from_conda = _as_pins(from_conda)
        self.constraints = [*environment.constraints, *self.from_conda]
        (folder / "stand-ins").mkdir()
        for name in environment.stand_ins:
            versions = stand_in_versions(environment.version)
            self.constraints.append(f"{name}>={versions[0].partition('+')[0]},<={environment.version}")
            for version in versions:
                wheel = stand_in_wheel(name, version, environment.package)
                (folder / "stand-ins" / stand_in_filename(name, version)).write_bytes(wheel)

    def solve(self, describe: Describe) -> list[dict[str, Any]]:
        wanted = [*self.environment.pip, *self.environment.stand_ins, *base_system().pip]
        while True:
            try:
                return self._compile_describing(describe, wanted)
            except UvFailed as failure:
                if failure.is_network or not (self._excuse_undated(failure) or self._follow_pins(describe)):
                    raise

    def _compile_describing(self, describe: Describe, wanted: list[str], *flags: str) -> list[dict[str, Any]]:
        while True:
            try:
                return self._compile(wanted, self.constraints, self.described.values(), *flags)
            except UvFailed as failure:
                if not (build := failure.wanted_build) or build in self.described:
                    raise
            self.described[build] = describe(self._locate(*build))

    def _locate(self, name: str, version: str | None) -> Package:
        """Told that a package requires nothing, uv names its file without building it."""
        wanted = f"{name}==={version}" if version else f"{name} @ {direct_address(self.environment, name)}"
        (row,) = self._compile([wanted], (), [Metadata(name, version or "0")], "--no-deps")
        return pinned_package(self.downloads, row)

    def _excuse_undated(self, failure: UvFailed) -> bool:
        """A mirror that has dates for PyPI's packages may have none for those that were uploaded to it."""
        named = set(re.findall(r"([\w.-]+)\S* has no publish time|`([\w.-]+)` was filtered", str(failure)))
        names = {canonicalize_name(first or second) for first, second in named} - self.undated
        found = sorted(name for name in names if lacks_upload_times(mirrors.pypi(), name))
        if found:
            host = http.host_of(mirrors.pypi())
            say(f"warning: {host} gives no upload times for {', '.join(found)}, so no date applies.")
        self.undated.update(found)
        return bool(found)

    def _follow_pins(self, describe: Describe) -> bool:
        """A pin that is newer than the date may need dependencies that are newer too."""
        newest = self.as_of
        with suppress(UvFailed):
            for row in self._compile_describing(describe, self.pins, "--no-deps"):
                files = [*row.get("wheels", ()), row.get("sdist", {})]
                uploads = [file["upload-time"].date() for file in files if "upload-time" in file]
                newest = max(newest, min(uploads, default=newest))
        if newest == self.as_of:
            return False
        say(f"A pin is newer than {self.as_of}, so its dependencies are resolved as of {newest}.")
        self.as_of = newest
        return True

    def _compile(
        self,
        requirements: Iterable[str],
        constraints: Iterable[str],
        described: Iterable[Metadata],
        *flags: str,
    ) -> list[dict[str, Any]]:
        project = {"name": "envbuild-environment", "version": "0", "dependencies": list(requirements)}
        indexes = self.environment.indexes
        routing = {
            # Only the default index is sure to give upload times.
            "index": [
                {
                    "name": index.name,
                    "url": mirrors.index_location(index),
                    "explicit": bool(index.packages),
                    "exclude-newer": False,
                }
                for index in indexes
            ],
            "sources": {name: {"index": index.name} for index in indexes for name in index.packages},
        }
        (self.folder / "pyproject.toml").write_text(
            tomli_w.dumps({"project": project, "tool": {"uv": routing}})
        )
        (self.folder / "constraints.txt").write_text("\n".join(constraints))
        settings = date_settings(self.as_of)
        settings["exclude-newer-package"] |= {
            canonicalize_name(Requirement(pin).name): False for pin in self.pins + self.from_conda
        }
        # pyproject.toml's indexes serve only `sources`; these settings are what uv searches by.
        settings["index"] = routing["index"]
        settings["exclude-newer-package"] |= {name: False for index in indexes for name in index.packages}
        settings["exclude-newer-package"] |= dict.fromkeys(self.undated, False)
        if mirror_is_undated():
            del settings["exclude-newer"], settings["exclude-newer-package"]
        settings["dependency-metadata"] = list(map(_as_setting, described))
        # uv prefers the versions that are already in its output file.
        kept = [{"name": package.name, "version": package.version} for package in self.keep]
        output = self.folder / "pylock.toml"
        output.write_text(tomli_w.dumps({"lock-version": "1.0", "created-by": "envbuild", "packages": kept}))
        platform = (
            f"{self.environment.platform.machine}-manylinux_{glibc_of(self.environment).replace('.', '_')}"
        )
        arguments = ["pip", "compile", "pyproject.toml", "--constraints=constraints.txt", "-o", output.name]
        arguments += ["--find-links=stand-ins", f"--python={self.python}", f"--python-platform={platform}"]
        run_uv(self.environment, [*arguments, *flags], self.folder, settings)
        rows: list[dict[str, Any]] = tomllib.loads(output.read_text()).get("packages", [])
        return rows


def _as_setting(metadata: Metadata) -> dict[str, object]:
    fields = {
        "name": metadata.name,
        "version": metadata.version,
        "requires-dist": metadata.requires,
        "requires-python": metadata.requires_python,
        "provides-extra": metadata.extras,
    }
    return {key: value for key, value in fields.items() if value}


def _as_pins(versions: Mapping[str, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in versions.items()]


def _is_pin(requirement: Requirement) -> bool:
    return any(
        clause.operator in ("==", "===") and "*" not in clause.version for clause in requirement.specifier
    )


def _explained(failure: UvFailed, as_of: date, from_conda: Mapping[str, str]) -> BadInput | CannotDo:
    reason = str(failure).replace("envbuild-environment", "this environment")
    reason = re.sub(r" Consider using `exclude-newer.*|^error: ", "", reason)
    if failure.is_network:
        return CannotDo(f"Cannot get packages from the index:\n{reason}", cause="source-unreachable")
    fix = "Loosen or remove one of the requirements named."
    if named := [pin for pin in _as_pins(from_conda) if pin in reason]:
        fix = f"conda's packages bring {', '.join(named)}. Ask for a version that suits under `conda`."
    elif "Failed to build" in reason or "and build" in reason:
        fix = "Pin a version that has a wheel. What compiles against the framework goes under `extensions`."
    elif "not found in the package registry" in reason:
        fix = "Check the package's name, or declare the index that has it."
    elif ("exclude-newer" in reason or "no versions of" in reason) and not mirror_is_undated():
        fix = f"What came out after {as_of} is left out. Pin the package with ==, or set a later date."
    message = f"The Python requirements cannot be met as of {as_of}:\n{reason}"
    return BadInput(message, fix, cause="python-package-conflict")

"""Why none of the wanted builds fits a host, and the smallest changes that would help."""

from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet

from envbuild.errors import Fault
from envbuild.findings import Finding, finding
from envbuild.matrix.candidates import nearest_to
from envbuild.matrix.fit import driver_floor, fit, gpu_range, lowest_driver
from envbuild.matrix.frameworks import frameworks
from envbuild.matrix.gpus import capabilities
from envbuild.matrix.hosts import Host
from envbuild.matrix.names import name_of
from envbuild.matrix.recipe import libraries_of
from envbuild.matrix.releases import Build
from envbuild.matrix.versions import numbers


class NothingFits(Fault):
    """The first finding is the fault itself; the rest are the other causes that hold."""

    def __init__(self, findings: Sequence[Finding], nearest: Sequence[str]) -> None:
        super().__init__(findings[0].message, findings[0].fix, cause=findings[0].cause)
        self.findings = findings
        self.nearest = nearest  # Environments that fit the host as it is.


def nothing_fits(wanted: Sequence[Build], host: Host, python: str | None) -> NothingFits:
    """`wanted` comes best first."""

    def name(build: Build) -> str:
        return name_of(build, python if build.runs_on(python) else None)

    def use(build: Build) -> str:
        return f"use {build.row.package}=={build.version} ({name(build)})"

    if arm := [one for one in fit(libraries_of(wanted[0]), host).findings if one.cause == "cpu-unsupported"]:
        return NothingFits(arm, [])
    cures = [(driver, build) for build in wanted if (driver := _driver_for(build, host))]
    closest = cures[0][1] if cures else wanted[0]
    first, *rest = (one for one in fit(libraries_of(closest), host).findings if one.severity == "error")
    others = nearest_to(closest, lambda build: bool(fit(libraries_of(build), host).fits))
    ways = list(map(use, others))
    if not cures:
        if not others:
            with_a_driver = nearest_to(closest, lambda build: bool(_driver_for(build, host)))
            ways += (f"{use(build)} with driver {_driver_for(build, host)}" for build in with_a_driver)
        ways.append(f"run it on a GPU of capability {' to '.join(gpu_range(libraries_of(closest)))}")
        ways += _elsewhere(closest)
    elif first.cause == "driver-too-old":
        lowest = min(cures, key=lambda cure: numbers(cure[0]))
        upgrades = {driver: name(build) for driver, build in (lowest, cures[0])}
        ways[:0] = (f"upgrade the driver to {driver} or newer ({its})" for driver, its in upgrades.items())
    else:
        ways.insert(0, first.fix.removesuffix("."))
    fix = "; or ".join(ways)
    message = (
        first.message if closest.title in first.message else f"{closest.title} does not fit. {first.message}"
    )
    fault = finding(first.cause, message, f"{fix[0].upper()}{fix[1:]}.", evidence=first.evidence)
    return NothingFits([fault, *rest], list(map(name, others)))


def _driver_for(build: Build, host: Host) -> str | None:
    """The lowest driver with which the build would fit the host's GPUs."""
    libraries = libraries_of(build)
    floors = [lowest_driver(libraries, gpu.capability) for gpu in host.gpus]
    if None in floors:
        return None
    generations = filter(None, (capabilities().get(gpu.capability) for gpu in host.gpus))
    first_drivers = [generation.first_driver for generation in generations]
    driver = max(filter(None, [driver_floor(libraries), *floors, *first_drivers]), key=numbers)
    return driver if fit(libraries, Host(host.gpus, driver)).fits else None


def _elsewhere(build: Build) -> Iterator[str]:
    for versions, way in frameworks()[build.framework].elsewhere.items():
        if SpecifierSet(versions).contains(build.version):
            yield way

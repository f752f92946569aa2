"""Findings about Python packages: CPU-only builds, distributions that share files, unmet requirements."""

from collections.abc import Iterator, Sequence

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envbuild.audit.distributions import Distribution
from envbuild.audit.frameworks import Installation
from envbuild.audit.interpreter import Python
from envbuild.base.findings import Finding, by_severity, finding
from envbuild.matrix.releases import faults_of
from envbuild.model.requirements import marker_environment
from envbuild.model.versions import dotted

MAX_REPORTED = 50


def build_findings(found: Installation, *, beside_gpu_framework: bool) -> Iterator[Finding]:
    if found.is_cpu_build:
        yield _cpu_build(found, beside_gpu_framework)
    elif not found.core:
        listed = _listed(found.claimants) or found.framework
        yield finding(
            "python-package-conflict",
            f"{listed} is installed, but its native code is gone. Uninstalling another distribution of "
            f"{found.framework} does that, as they share their files.",
            _reinstall(found),
        )
    else:
        yield from _shared_files(found)
        yield from _plugin_versions(found)


def _cpu_build(found: Installation, beside_gpu_framework: bool) -> Finding:
    named, files = found.distribution, f"The {found.framework} files on disk"
    others = [one for one in found.claimants if one is not named]
    fix = None
    if found.loading.plugins:
        message = f"{found} finds no CUDA plugin, so it runs on the CPU alone."
        fix = (
            f"Install the plugin of the same release. `envbuild resolve {found.framework}==VERSION` names it."
        )
    elif named and (found.owner or named.is_cpu_only):
        message = f"{files} belong to {named}, which was built without CUDA."
    elif named and named.from_pip and named in found.claimants:
        message, others = f"{files} were built without CUDA, and no distribution lists them.", found.claimants
    else:
        message = f"{files} were built without CUDA."
    if others and not found.loading.plugins:
        message += f" They take the place of {_listed(others)}."
    # TensorFlow brings a CPU-only JAX, and TensorBoard users a CPU-only TensorFlow.
    harmless = beside_gpu_framework and not others and not found.plugins
    return finding(
        "cpu-only-build",
        message,
        _reinstall(found) if others else fix,
        severity="note" if harmless else "error",
        evidence=[found.core or f"{found.site}/{found.loading.package}"],
    )


def _shared_files(found: Installation) -> Iterator[Finding]:
    if len(sharing := found.claimants_here) > 1:
        twins = len({one.version for one in sharing}) == 1 and not any(one.is_cpu_only for one in sharing)
        yield finding(
            "python-package-conflict",
            f"{_listed(sharing)} own the same files. Those on disk belong to {found.owner or 'neither'}; "
            "upgrading or removing one breaks the other.",
            _reinstall(found),
            severity="warning" if twins else "error",
        )


def _listed(distributions: Sequence[Distribution]) -> str:
    return " and ".join(map(str, distributions))


def _plugin_versions(found: Installation) -> Iterator[Finding]:
    for plugin in found.plugins:
        if found.release and plugin.release != found.release:
            yield finding(
                "python-package-conflict",
                f"{plugin} does not match {found.distribution}, so it is not used.",
                f"Install {plugin.name}=={dotted(found.release)}.",
            )


def _reinstall(found: Installation) -> str:
    names = " ".join(dict.fromkeys(one.name for one in found.claimants)) or found.loading.package
    return f"Run `pip uninstall -y {names}`, then install the GPU build alone. `envbuild resolve` names it."


def requirement_findings(found: Installation, python: Python) -> list[Finding]:
    findings = [
        finding("python-package-conflict", message, fix, severity="error" if one.from_pip else "warning")
        for one in found.distributions.active.values()
        for message, fix in _faults(found, python, one)
    ]
    return by_severity(findings)[:MAX_REPORTED]


def cap_findings(found: Installation) -> Iterator[Finding]:
    """Versions that are known to break this release, though its metadata admits them."""
    if not (found.build and found.distribution):
        return
    for fault in faults_of(found.build):
        for cap in map(Requirement, fault.constraints):
            installed = found.distributions.active.get(cap.name)
            if installed and _breaks(cap, installed):
                # conda's builds are patched and rebuilt, and protobuf has a slow mode that old code accepts.
                slow_mode = found.system.variables.get("PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION") == "python"
                excused = not found.distribution.from_pip or (cap.name == "protobuf" and slow_mode)
                yield finding(
                    "python-package-conflict",
                    f"{found} needs {cap}, but {installed} is installed. {fault.reason}",
                    f"Run `pip install '{cap}'`.",
                    severity="error" if fault.is_fatal and not excused else "warning",
                )


def _breaks(requirement: Requirement, installed: Distribution) -> bool:
    """A version that cannot be parsed gets the benefit of the doubt."""
    return bool(installed.release) and not requirement.specifier.contains(installed.version, prereleases=True)


def _faults(found: Installation, python: Python, distribution: Distribution) -> Iterator[tuple[str, str]]:
    real = found.system.tree.real
    for requirement in distribution.requirements:
        if not _applies(requirement, python):
            continue
        wanted = f"{requirement.name}{requirement.specifier}"
        needs, install = f"{distribution} requires {wanted}", f"Run `pip install '{wanted}'`."
        if not (installed := found.distributions.active.get(canonicalize_name(requirement.name))):
            yield f"{needs}, which is not installed.", install
        elif _breaks(requirement, installed):
            yield f"{needs}, but {installed} is installed.", install
        elif (folders := installed.packages) and not any(real(f"{installed.site}/{one}") for one in folders):
            fix = f"Run `pip install --force-reinstall --no-deps '{installed.name}=={installed.version}'`."
            yield f"{needs}, whose files are gone.", fix


def _applies(requirement: Requirement, python: Python) -> bool:
    markers = marker_environment(python.version) | {"extra": ""}
    try:
        return not requirement.marker or requirement.marker.evaluate(markers)
    except (UndefinedComparison, UndefinedEnvironmentName, ValueError, KeyError):
        return False

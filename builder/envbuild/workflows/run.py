"""Runs the user's command in an environment, on the GPUs or, only if asked, on the CPU."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from envbuild.base.errors import Fault
from envbuild.base.findings import Finding, finding
from envbuild.base.http import ca_bundle, proxy_variables, trusting
from envbuild.base.terminal import say
from envbuild.init.drift import manifest_changes
from envbuild.matrix import hosts
from envbuild.matrix.fit import fit
from envbuild.matrix.hosts import CompatPackage, find_compat_package
from envbuild.model.environment import Environment
from envbuild.model.image_paths import IN_IMAGE
from envbuild.runtime.base import Container, Mount, Port, StartRefused
from envbuild.runtime.choose import RuntimeName
from envbuild.runtime.console import Console
from envbuild.runtime.job_control import wrapped
from envbuild.runtime.rescue import listed
from envbuild.workflows import containers, homes, workspace
from envbuild.workflows.homes import ensure_home
from envbuild.workflows.targets import LoadedTarget, prepare, project_named

_CA_BUNDLE = "/etc/ssl/host-ca-bundle.crt"
_COMPAT = "/var/local/cuda-compat"
# NVIDIA's hook would refuse by the kernel module's version, as the tables do.
_NO_REQUIREMENTS = {"NVIDIA_DISABLE_REQUIRE": "1"}


@dataclass(frozen=True)
class RunOptions:
    command: tuple[str, ...]
    cpu: bool
    gpus: str | None
    mounts: tuple[Mount, ...]
    variables: dict[str, str]
    ports: tuple[Port, ...]
    network: str | None
    ignore_fit: bool = False


def run(target: str, request: RunOptions, runtime: RuntimeName | None) -> tuple[int, list[Finding]]:
    """The command's exit code and, if it failed, the faults that its output shows."""
    project = project_named(target, runtime)
    gpus, host = ((), hosts.Host()) if request.cpu else _gpus(request.gpus)
    compat = None
    if project:
        compat = _check_fit(project.environment, host, request)  # Before minutes go into a build.
        for change in manifest_changes(project):
            say(f"warning: {change}")
    ready = prepare(target, project, runtime)
    environment = containers.environment_of(ready)
    if environment and not project:
        compat = _check_fit(environment, host, request)

    folder, command = Path.cwd(), request.command or ("bash",)
    if not request.command and project and project.environment.command:
        folder, command = project.folder or folder, project.environment.command
    kept = ensure_home(ready.name or "other-images", project.folder if project else None)
    container = replace(containers.bare_container(ready, gpus), command=command)
    if compat:
        container = _with_compat_package(container, ready, compat)
    console = Console(attached=True)
    container = _as_requested(workspace.as_caller(container, ready, folder, kept), request, console)
    try:
        with _minding_installs(ready, environment, kept):
            code = _run_keeping_files(container, ready, console, kept)
    except StartRefused as refusal:
        fault = containers.faults_behind(refusal)[0]
        raise Fault(f"{fault.message} {refusal.message}", fault.fix, cause=fault.cause) from None
    if code in (0, 128 + signal.SIGINT) or console.was_signalled:
        return code, []
    faults = containers.faults_in(console.log, cpu=request.cpu)
    if code == 128 + signal.SIGKILL and not faults:
        message = "The command was killed. If nobody did that by hand, the kernel did, for lack of RAM."
        faults = [finding("host-out-of-memory", message, severity="warning")]
    return code, faults


def _run_keeping_files(container: Container, ready: LoadedTarget, console: Console, kept: Path) -> int:
    with ExitStack() as stack:
        # Apptainer needs neither: its image is read-only, and /tmp, the umask and the pipes are the host's.
        if not ready.is_sif:
            container = workspace.with_lasting_folders(container, ready, kept)
            if (is_local := containers.shares_kernel(ready)) is not None:
                pipes_in = kept / ".pipes" if is_local else None
                container = stack.enter_context(wrapped(container, ready.image, console, pipes_in))
        before = workspace.lasting_entries(container, kept)
        links = kept / ".links"
        if not workspace.is_plain(links):
            links = Path(stack.enter_context(TemporaryDirectory(prefix="envbuild-links-")))
        code = ready.runtime.run(workspace.with_plain_sources(container, links), console)
    if new := sorted(workspace.lasting_entries(container, kept) - before):
        say(
            f"envbuild: The next run finds {listed(new)} in the same place. "
            f"On this host, look in {workspace.outside_folder(kept)}"
        )
    return code


@contextmanager
def _minding_installs(ready: LoadedTarget, environment: Environment | None, kept: Path) -> Iterator[None]:
    """Names what differs from the lock before the command, and again if the command changed that."""
    if not environment:
        yield
        return

    def warn(own: dict[str, str]) -> None:
        site = IN_IMAGE.site_packages(environment.python)
        names = (containers.shell_output(ready, f"ls {site}") or "").split() if own else []
        if message := homes.describe_differences(own, homes.versions_in(names), kept):
            say(f"warning: {message}")

    homes.guard_framework(kept, environment)
    warn(before := homes.installed(kept, environment))
    yield
    if (after := homes.installed(kept, environment)) != before:
        warn(after)


def _gpus(asked: str | None) -> tuple[tuple[str, ...], hosts.Host]:
    """The GPUs to give the container, and the host as it will see it."""
    host = hosts.detect_host()
    gpus = containers.chosen_gpus(asked, host)
    if not host.gpus:
        fix = "Run `envbuild doctor` to see why, or give --cpu to run on the CPU."
        raise Fault("No NVIDIA GPU answers on this host, so nothing was run.", fix, cause="gpu-not-exposed")
    return gpus, host.only(gpus) if set(gpus) <= set(host.uuids) else host


def _check_fit(environment: Environment, host: hosts.Host, request: RunOptions) -> CompatPackage | None:
    """Refuses a host that does not fit. Gives its forward-compatibility package, if that is needed."""
    findings, compat = fit(environment.libraries, host).findings, None
    is_too_old = any((one.cause, one.severity) == ("driver-too-old", "error") for one in findings)
    if is_too_old and (compat := find_compat_package(host)):
        say(f"Driver {host.driver} is too old. Using the libraries of {compat.driver} in {compat.folder}")
        findings = fit(environment.libraries, msgspec.structs.replace(host, driver=compat.driver)).findings
    if (errors := [one for one in findings if one.severity == "error"]) and not request.ignore_fit:
        message = " ".join([f"{environment.name} does not fit this host.", *(one.message for one in errors)])
        raise Fault(message, f"{errors[0].fix} To try it all the same: --ignore-fit.", cause=errors[0].cause)
    for warning in findings:
        say(f"warning: {warning.message}")
    return compat


def _with_compat_package(container: Container, ready: LoadedTarget, compat: CompatPackage) -> Container:
    usual = containers.shell_output(ready, 'printf %s "${LD_LIBRARY_PATH:-}"')
    path = {"LD_LIBRARY_PATH": f"{_COMPAT}:{usual}" if usual else _COMPAT}
    mounts = *container.mounts, Mount(compat.folder, _COMPAT, read_only=True)
    return replace(container, mounts=mounts, variables=container.variables | path | _NO_REQUIREMENTS)


def _as_requested(container: Container, request: RunOptions, console: Console) -> Container:
    """Adds the host's way to the network, then the user's own options, which beat everything else."""
    variables = proxy_variables()
    if console.is_terminal and "TERM" in os.environ:
        variables["TERM"] = os.environ["TERM"]
    if request.ignore_fit:
        variables |= _NO_REQUIREMENTS
    mounts = list(container.mounts)
    if (bundle := ca_bundle()) and os.path.isfile(bundle):
        mounts.append(Mount(Path(bundle).resolve(), _CA_BUNDLE, read_only=True))
        variables |= trusting(_CA_BUNDLE)
    return replace(
        container,
        variables=variables | container.variables | request.variables,
        mounts=tuple({mount.target: mount for mount in (*mounts, *request.mounts)}.values()),
        ports=request.ports,
        network=request.network,
    )

"""Pins conda-forge packages with rattler's solver."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import rattler
from rattler import exceptions

from envbuild.base.errors import BadInput, CannotDo
from envbuild.base.terminal import without_credentials
from envbuild.fetch import mirrors
from envbuild.fetch.downloads import cache_folder
from envbuild.model.environment import Platform
from envbuild.model.lock import Package
from envbuild.model.versions import line_of


def pin_conda(
    specs: Sequence[str], platform: Platform, glibc: str, cuda: str, keep: Iterable[Package] = ()
) -> tuple[Package, ...]:
    """Solves for the image, not for this machine. `keep` holds as far as `specs` allows."""
    facts = {"__unix": "0", "__linux": "5.10", "__glibc": glibc, "__cuda": line_of(cuda)}
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in facts.items()
    ]
    try:
        records = asyncio.run(
            _solve([rattler.MatchSpec(spec) for spec in specs], platform, virtual, list(keep))
        )
    except exceptions.InvalidMatchSpecError as error:
        raise BadInput(f"A conda requirement is malformed: {error}.") from None
    except exceptions.SolverError as error:
        raise BadInput(
            f"conda-forge cannot meet {', '.join(specs)}:\n{str(error).strip()}",
            "Loosen or correct the conda requirements.",
            cause="python-package-conflict",
        ) from None
    except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
        reason = without_credentials(str(error)).splitlines()[0]
        raise CannotDo(f"Cannot get conda-forge's index: {reason}.", cause="source-unreachable") from None
    return tuple(sorted(map(_pinned, records), key=lambda package: package.name))


async def _solve(
    specs: list[rattler.MatchSpec],
    platform: Platform,
    virtual: list[rattler.GenericVirtualPackage],
    keep: list[Package],
) -> list[rattler.RepoDataRecord]:
    gateway, channels = _gateway(cache_folder() / "conda-index"), [rattler.Channel(mirrors.conda_forge())]
    platforms = [rattler.Subdir(platform.conda), rattler.Subdir("noarch")]
    found = await gateway.query(channels, platforms, [package.name for package in keep], recursive=False)
    files = {package.filename for package in keep}
    locked = [record for records in found for record in records if record.file_name in files]
    return await rattler.solve(channels, specs, gateway, platforms, locked, virtual_packages=virtual)


@cache
def _gateway(folder: Path) -> rattler.Gateway:
    return rattler.Gateway(folder, client=rattler.Client.default_client())


def _pinned(record: rattler.RepoDataRecord) -> Package:
    if not record.sha256 or not record.size:
        raise CannotDo(f"The conda mirror gives no SHA-256 for {record.file_name}.", "Use another mirror.")
    file = f"{record.subdir}/{record.file_name}"
    name, version = record.name.normalized, str(record.version)
    return Package(name, version, "conda-forge", file, record.size, record.sha256.hex(), record.license)

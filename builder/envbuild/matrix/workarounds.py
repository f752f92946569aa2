"""Known faults of framework releases, and the workarounds that environments apply."""

from functools import cache

from msgspec import field
from packaging.specifiers import SpecifierSet

from envbuild.base.documents import Record, load_yaml
from envbuild.base.paths import MATRICES
from envbuild.matrix.releases import Build
from envbuild.model.environment import Framework, Workaround


class KnownFault(Record, frozen=True, kw_only=True):
    versions: str
    cuda: str = ""
    cudnn: str = ""
    change: str = ""
    constraints: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    debian: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    is_fatal: bool = False  # Outside the constraints, the framework does not even import.
    reason: str
    source: str

    @property
    def workaround(self) -> Workaround:
        settings = (f"{name}={value}" for name, value in self.variables.items())
        change = self.change or ", ".join([*settings, *self.constraints, *self.pip, *self.debian])
        return Workaround(change, self.reason, self.source)


@cache
def _table() -> dict[Framework, list[KnownFault]]:
    return load_yaml(MATRICES / "faults.yaml", dict[Framework, list[KnownFault]])


_specifier = cache(SpecifierSet)


def faults_of(build: Build) -> list[KnownFault]:
    return [
        fault
        for fault in _table().get(build.framework, ())
        if _specifier(fault.versions).contains(build.version, prereleases=True)
        and _specifier(fault.cuda).contains(build.row.cuda)
        and _specifier(fault.cudnn).contains(build.row.cudnn or "0")
    ]

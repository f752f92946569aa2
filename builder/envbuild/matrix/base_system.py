"""The system under every image: `matrices/system.yaml`."""

from datetime import date
from functools import cache

from envbuild.base.documents import Record, load_yaml
from envbuild.base.paths import MATRICES
from envbuild.model.environment import Base, Environment


class BaseSystem(Record, frozen=True):
    codename: str
    glibc: str
    foreign_glibc: str
    packages: tuple[str, ...]
    pip: tuple[str, ...]
    build_backends_from: date
    undeclared_build_requirements: tuple[str, ...]
    installer: str
    driver_stub: str
    driver_stub_cuda: str
    compilers: tuple[str, ...]

    @property
    def tools(self) -> list[str]:
        return [self.installer, f"{self.driver_stub} {self.driver_stub_cuda}.*", *self.compilers]


@cache
def base_system() -> BaseSystem:
    return load_yaml(MATRICES / "system.yaml", BaseSystem)


def glibc_of(environment: Environment) -> str:
    return base_system().foreign_glibc if environment.base_kind is Base.CUDA else base_system().glibc

"""The passing runs that matrices/evidence.yaml records for the shipped environments."""

import datetime
from functools import cache

from envbuild.base.documents import Record, load_yaml
from envbuild.base.paths import MATRICES


class Run(Record, frozen=True):
    environment: str
    date: datetime.date
    gpu: str | None = None  # None for a run on the CPU.
    driver: str | None = None
    outside_image: bool = False
    python: str | None = None  # The version of the Python that ran it, outside the image.

    def __str__(self) -> str:
        driver = f", driver {self.driver}" if self.driver else ""
        where = ", same release outside the image" if self.outside_image else ""
        where += f", in Python {self.python}" if self.python else ""
        return f"{self.gpu or 'CPU'}{driver}{where} ({self.date})"


@cache
def runs() -> list[Run]:
    return load_yaml(MATRICES / "evidence.yaml", list[Run])


def passed_on(environment: str, *, gpu: bool) -> list[str]:
    return [str(run) for run in runs() if run.environment == environment and bool(run.gpu) == gpu]

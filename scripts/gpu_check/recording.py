"""Adds the passes in a results file to the matrix's record of what has really run."""

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec

from envbuild.base.documents import load_yaml
from envbuild.base.errors import Fault
from envbuild.base.files import write_whole
from envbuild.base.terminal import say
from envbuild.check.report import FrameworkFound, ProbeReport
from envbuild.evidence.recorded_runs import Run
from envbuild.evidence.results import verdicts
from envbuild.matrix import names
from envbuild.matrix.frameworks import frameworks
from envbuild.matrix.hosts import parse_gpu
from envbuild.model.versions import line_of
from gpu_check.results_file import ResultsFile


def record(results: ResultsFile, table: Path) -> list[Run]:
    """Returns the runs that are new to the table."""
    if [step.status for step in results.steps if step.name == "soak"] != ["pass"]:
        raise Fault("The soak did not pass, so nothing was recorded.", "The file's steps say why.")
    if not (runs := list(_passes(results))):
        raise Fault("No release in the matrix passed on a GPU, so nothing was recorded.", "See the file.")
    known = load_yaml(table, list[Run])
    new = [run for run in runs if run not in known]
    write_whole(table, "\n".join([*table.read_text().splitlines(), *map(_line, new), ""]).encode())
    return new


def _passes(results: ResultsFile) -> Iterator[Run]:
    for step in results.steps:
        if (step.name, step.status) != ("check", "pass"):
            continue
        report = msgspec.convert(step.report, ProbeReport)
        if not (report.framework and (name := _environment_with(report.framework))):
            say(f"The matrix has no row for this release of {step.framework}.")
            continue
        for verdict in verdicts(report):
            if verdict.passed and verdict.gpu:
                parse_gpu(verdict.gpu.name)  # The status page must know it.
                driver = report.driver and report.driver.version
                yield Run(
                    name, results.date, verdict.gpu.name, driver, outside_image=True, python=results.python
                )


def _environment_with(found: FrameworkFound) -> str | None:
    """JAX's builds are named by CUDA's major version alone."""
    release, cuda = found.version.partition("+")[0], line_of(found.cuda or "")
    prefix = {name: one.prefix for name, one in frameworks().items()}.get(found.name)
    meant = (names.named(f"{prefix}{release}-cu{label}") for label in (cuda, cuda.partition(".")[0]))
    same = (build for build, _ in filter(None, meant) if build.is_listed)  # Not a nightly, say.
    return next(map(names.name_of, same), None)


def _line(run: Run) -> str:
    """Text from the file is quoted. The rest is written as the table's other lines are."""
    fields = msgspec.to_builtins(run)
    plain = ("environment", "date")
    pairs = (f"{key}: {value if key in plain else json.dumps(value)}" for key, value in fields.items())
    return f"- {{{', '.join(pairs)}}}"

"""Validation results, kept by the image's manifest digest. They cannot be made again, so nothing prunes them.

Results are published. One names a GPU model and a driver, and never a host, user, path or command.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from glob import escape, glob
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from envbuild.blobs import digest_of, hex_of
from envbuild.checks.probe_report import Check, ProbeReport
from envbuild.checks.verdicts import verdicts
from envbuild.files import write_whole
from envbuild.image.store import Store
from envbuild.matrix.hosts import Host
from envbuild.matrix.versions import numbers
from envbuild.probe.report import CHECKS, REQUIRED_CHECKS
from envbuild.terminal import say

_Line = Annotated[str, msgspec.Meta(pattern=r"\A[^\n]{0,200}\Z")]


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """One run on one GPU model, or on the CPU. Fields may be added; any other change needs a new `format`."""

    format: Literal[1]
    image: str
    environment: _Line
    date: Annotated[datetime, msgspec.Meta(tz=True)]
    passed: bool
    device: Literal["gpu", "cpu"]
    gpu: _Line | None = None
    capability: _Line | None = None
    driver: _Line | None = None
    checks: tuple[Check, ...] = ()
    causes: tuple[_Line, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.gpu} ({self.capability})" if self.device == "gpu" else "CPU only"

    @property
    def max_error(self) -> float | None:
        """Of the float32 checks that every framework runs."""
        errors = (check.max_error for check in self.checks if check.name in REQUIRED_CHECKS)
        return max((error for error in errors if error is not None), default=None)


@dataclass(frozen=True)
class Tally:
    """The runs on one GPU model and driver. The latest one speaks for them."""

    latest: Result
    passes: int
    runs: int


def record(store: Store, image_digest: str, name: str, report: ProbeReport) -> None:
    """A run that met no GPU, and was not a CPU run, says nothing about the image and is not kept."""
    for verdict in verdicts(report):
        gpu = verdict.gpu
        result = Result(
            format=1,
            image=image_digest,
            environment=name,
            date=datetime.now(UTC),
            passed=verdict.passed,
            device="gpu" if gpu else "cpu",
            gpu=gpu.name if gpu else None,
            capability=gpu.capability if gpu else None,
            driver=report.driver.version if gpu and report.driver else None,
            checks=verdict.checks,
            causes=verdict.causes,
        )
        keep(store, image_digest, _without_commands(_document(result)))


def keep(store: Store, image_digest: str, document: bytes) -> bool:
    """Whether it was a result about this image, in a format that this envbuild knows."""
    if usable := _parsed(document, image_digest) is not None:
        write_whole(store.results / hex_of(image_digest) / f"{hex_of(digest_of(document))}.json", document)
    return usable


def documents_for(store: Store, image_digest: str) -> list[tuple[Result, bytes]]:
    """Each result with the bytes to publish for it, oldest first."""
    found = {}
    for stored in _read_stored(store, image_digest):
        if _parsed(stored, image_digest):
            document = _without_commands(stored)
            found[document] = msgspec.json.decode(document, type=Result)
        else:
            say(f"Ignoring a result in {store.results / hex_of(image_digest)} that is from a newer envbuild.")
    pairs = ((result, document) for document, result in found.items())
    return sorted(pairs, key=lambda pair: (pair[0].date, pair[1]))


def results_for(store: Store, image_digest: str) -> list[Result]:
    """Those of this machine, and those that came with a pull. Oldest first."""
    return [result for result, _ in documents_for(store, image_digest)]


def tallies(results: Iterable[Result]) -> list[Tally]:
    """GPUs first, then the CPU."""
    groups: dict[tuple[bool, str, str], list[Result]] = {}
    for result in sorted(results, key=lambda result: result.date):
        groups.setdefault((result.device == "cpu", result.gpu or "", result.driver or ""), []).append(result)
    return [Tally(runs[-1], sum(run.passed for run in runs), len(runs)) for _, runs in sorted(groups.items())]


def passed_on_a_gpu(results: Iterable[Result]) -> bool:
    return any(tally.latest.passed and tally.latest.device == "gpu" for tally in tallies(results))


def like_host(groups: Iterable[Tally], host: Host) -> list[Tally]:
    """Those with the capability of one of the host's GPUs and, where it is known, its driver's branch."""
    capabilities = {gpu.capability for gpu in host.gpus}
    return [
        tally
        for tally in groups
        if tally.latest.device == "gpu"
        and tally.latest.capability in capabilities
        and (not host.driver or numbers(host.driver)[:1] == numbers(tally.latest.driver or "")[:1])
    ]


def _read_stored(store: Store, image_digest: str) -> Iterator[bytes]:
    """The earlier folder first, so that a result that is moving meanwhile is found in the other."""
    for folder in store.earlier_results, store.results:
        for path in glob(f"{escape(str(folder))}/{hex_of(image_digest)}/*.json"):
            try:
                document = Path(path).read_bytes()
            except FileNotFoundError:
                continue
            except OSError as error:
                say(f"Ignoring {path}: {error.strerror}.")
                continue
            if Path(path).stem == hex_of(digest_of(document)):
                yield document
            else:
                say(f"Ignoring {path}, which is damaged.")


def _without_commands(document: bytes) -> bytes:
    """A project's own checks are named by their commands, which hold paths and secrets. This numbers them."""
    plain = msgspec.json.decode(document)
    # Only the probe ties a check to a GPU, so one that is tied and unknown is a newer probe's.
    own = [one for one in plain.get("checks", ()) if one["name"] not in CHECKS and one.get("gpu") is None]
    numbered = [f"project-{number}" for number, _ in enumerate(own, 1)]
    if [one["name"] for one in own] == numbered:
        return document
    for one, name in zip(own, numbered, strict=True):
        one["name"] = name
    return _document(plain)


def _document(result: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(result)) + b"\n"


def _parsed(document: bytes, image_digest: str) -> Result | None:
    with suppress(msgspec.DecodeError, RecursionError):
        if (result := msgspec.json.decode(document, type=Result)).image == image_digest:
            return result
    return None

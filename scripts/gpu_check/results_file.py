"""The one file that a run leaves. It is made to be sent to others."""

from datetime import date
from pathlib import Path
from typing import Any, Literal

import msgspec

from envbuild.base.errors import BadInput
from envbuild.base.files import write_whole
from envbuild.doctor.report import anonymous

Status = Literal["pass", "fail", "timed-out", "not-run"]

# The fields that hold other programs' words, and so perhaps paths, names or secrets.
_FREE_TEXT = {"log", "message", "fix", "evidence", "detail", "path", "cudnn_log", "distributions", "remark"}


class Step(msgspec.Struct, frozen=True):
    name: str
    framework: str
    status: Status = "not-run"
    remark: str = ""
    seconds: float = 0.0
    report: Any = None  # What the command prints with --json.
    log: str = ""


class ResultsFile(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1]
    subject: Literal["python"]  # As against an image.
    about: str
    date: date
    envbuild: str
    commit: str | None
    system: str
    python: str
    steps: tuple[Step, ...]


def write_results(path: Path, results: ResultsFile) -> None:
    plain = _anonymous(msgspec.to_builtins(results), False)
    write_whole(path, msgspec.json.format(msgspec.json.encode(plain)) + b"\n")


def read_results(path: Path) -> ResultsFile:
    try:
        return msgspec.json.decode(path.read_bytes(), type=ResultsFile)
    except msgspec.DecodeError as error:
        raise BadInput(f"{path} is not a file that check_gpu.py wrote: {error}.") from None


def _anonymous(value: Any, is_free_text: bool) -> Any:
    if isinstance(value, dict):
        return {key: _anonymous(item, key in _FREE_TEXT) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_anonymous(item, is_free_text) for item in value]
    if isinstance(value, str) and (is_free_text or value.startswith(("GPU-", "MIG-"))):
        return anonymous(value)
    return value

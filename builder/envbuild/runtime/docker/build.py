"""Builds a rendered Dockerfile with the engine's own builder."""

from collections.abc import Iterator
from pathlib import Path

from envbuild.base.network import proxy_variables
from envbuild.base.process import log_output, report_failure
from envbuild.base.terminal import progress, say
from envbuild.packages.entries import chunks_of
from envbuild.runtime.docker import archive
from envbuild.runtime.docker.engine import client, engine_errors, failure, outside_network


def build_context(context: Path, tag: str, *, fresh: bool) -> None:
    log: list[str] = []
    with engine_errors("build the image"):
        events = client().api.build(
            fileobj=_as_tar(context),  # type: ignore[arg-type]
            custom_context=True,
            tag=tag,
            rm=True,
            forcerm=True,
            nocache=fresh,
            decode=True,
            network_mode=outside_network(),
            buildargs=proxy_variables(),  # Docker keeps these out of the image's history.
        )
        for event in events:
            if "error" in event:
                whole = "\n".join([*log, event["error"]])
                raise failure("build the image", report_failure("docker-build", whole))
            for line in event.get("stream", "").strip().splitlines():
                log.append(line)
                log_output(line)
                if line.startswith("Step "):
                    say(line[:110])


def _as_tar(context: Path) -> Iterator[bytes]:
    """The SDK would first copy the whole context into a temporary file."""
    paths = sorted(path for path in context.rglob("*") if path.is_file())
    with progress("Sending the context", sum(path.stat().st_size for path in paths)) as advance:
        for path in paths:
            with path.open("rb") as file:
                size = path.stat().st_size
                for chunk in archive.member(str(path.relative_to(context)), size, chunks_of(file, size)):
                    yield chunk
                    advance(len(chunk))
    yield archive.END

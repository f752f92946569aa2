"""From a lock to a finished import, every way, and what an edit costs afterwards."""

import shlex
import shutil
import sys
from pathlib import Path

import docker as docker_api
import yaml
from uv import find_uv_bin

from benchmarks import peers
from benchmarks.building import DOWNLOAD, empty_docker, empty_registry, import_in_docker
from benchmarks.measuring import Table, measure
from envbuild.manifest.project import load_project
from tests.support.cli import ENVBUILD
from tests.support.rig import docker
from tests.support.servers import short_folder

ROWS = {
    "run": "`run` in the sandbox; then a later `run -- true`, and a later import",
    "micromamba": "micromamba and uv into a folder on the host, and the import",
    "docker": "`docker build` and `docker run`",
    "load": "`build` into Docker; then a later import in the image",
    "edit": "the bytes loaded again after an edit, in the image of `load`; measured once",
    "push": "`build` into an empty registry",
    "buildkit-push": "`docker push` of the image of `docker`",
    "buildah-push": "Buildah into an empty registry",
}

RUN, TRUE = "envbuild `run`, to a finished import", "a later `run -- true`"
LATER_RUN, LATER_DOCKER_RUN = "a later import, by `run`", "a later import, by `docker run`"
MICROMAMBA = "micromamba and uv, to a finished import"
BUILDKIT, BUILDKIT_RUN = "`docker build`", "`docker build` and `docker run`, to a finished import"
LOADED, PUSHED = "envbuild, into Docker", "envbuild, into an empty registry"
BUILDKIT_PUSHED, BUILDAH_PUSHED = "BuildKit, into an empty registry", "Buildah, into an empty registry"
# Each is the time of the fastest of the peers, divided by envbuild's.
RATIOS = {
    "To a finished import, times as fast as Docker": (RUN, [BUILDKIT_RUN]),
    "To a finished import, times as fast as micromamba and uv": (RUN, [MICROMAMBA]),
    "A later import, times as fast as in the image": (LATER_RUN, [LATER_DOCKER_RUN]),
    "Into Docker, times as fast as `docker build`": (LOADED, [BUILDKIT]),
    "Into a registry, times as fast as the faster peer": (PUSHED, [BUILDKIT_PUSHED, BUILDAH_PUSHED]),
}
EDITS = {"pip": "tabulate", "debian": "jq"}
LATER_RUNS = 3
FETCH_BUBBLEWRAP = """
from envbuild.sandbox.bubblewrap import find_bubblewrap
find_bubblewrap(overlay=True)
"""
# Of a download cache, what was fetched or built from source. What is unpacked from those is left cold.
WARM = "blobs", "verified", "wheels", "metadata", "conda-index", "uv", "locks", "tmp"


def make_cold(home, downloads):
    """Empties ENVBUILD_HOME of all but the downloads, and deletes nothing in their cache."""
    shutil.rmtree(home, ignore_errors=True)
    (home / "downloads").mkdir(parents=True)
    for name in WARM:
        (downloads / name).mkdir(parents=True, exist_ok=True)
        (home / "downloads" / name).symlink_to(downloads / name)


class FirstRun:
    """One stack. `runs` gives the number of runs for each chosen row."""

    def __init__(self, env, home, downloads, runs):
        self.env, self.home, self.downloads, self.runs = env, home, downloads, runs
        environment = load_project(env).environment
        self.name, self.module = environment.name, environment.framework
        self.table, self.notes = Table(self.name), []

    def compare(self):
        """Returns Markdown. The rows take turns, so that a change in the machine's speed meets them all."""
        measure([sys.executable, "-c", DOWNLOAD + FETCH_BUBBLEWRAP, self.env])
        with short_folder() as context:
            peers.prepare(self.env, context)  # This also builds the source-only packages, for every row.
            for run in range(max(self.runs.values())):
                self.time_rows({row for row, count in self.runs.items() if run < count}, context)
        return "\n".join([f"{self.table}\n", *self.ratios(), *self.notes])

    def time_rows(self, rows, context):
        if "run" in rows:
            self.time_run()
        if "micromamba" in rows:
            self.time_micromamba(context)
        if rows & {"docker", "buildkit-push"}:
            self.time_buildkit(context, push="buildkit-push" in rows)
        if rows & {"load", "edit"}:
            self.time_load(edit="edit" in rows)
        if "push" in rows:
            make_cold(self.home, self.downloads)
            with empty_registry() as repository:
                self.table.add(PUSHED, measure([*ENVBUILD, "build", self.env, "--push", repository]))
        if "buildah-push" in rows:
            with empty_registry() as repository, short_folder() as storage:
                self.table.add(BUILDAH_PUSHED, peers.Buildah(context, storage).build_and_push(repository))

    def time_run(self):
        run = [*ENVBUILD, "run", self.env, "--runtime=sandbox", "--cpu", "--"]
        importing = [*run, "python", "-c", f"import {self.module}"]
        make_cold(self.home, self.downloads)
        with short_folder() as work:
            self.table.add(RUN, measure(importing, cwd=work))
            for _ in range(LATER_RUNS):
                self.table.add(TRUE, measure([*run, "true"], cwd=work))
                self.table.add(LATER_RUN, measure(importing, cwd=work))

    def time_micromamba(self, context):
        """The same files, with no solving and no bytecode beyond what the import writes."""
        with short_folder() as folder:
            python = folder / "env/bin/python"
            create = [context / "tools/micromamba", "create", "-yq", "--offline", "--no-rc"]
            create += ["-r", folder / "root", "-p", folder / "env", *sorted(context.glob("conda/*"))]
            install = [find_uv_bin(), "pip", "install", "-q", "--no-index", "--no-deps", "--python", python]
            install += ["--cache-dir", folder / "uv", *context.glob("wheels/*.whl")]
            commands = create, install, [python, "-c", f"import {self.module}"]
            # As one command, because `measure` first waits for the disk, and a user does not.
            script = " && ".join(shlex.join(map(str, command)) for command in commands)
            self.table.add(MICROMAMBA, measure(["sh", "-c", script], HOME=str(folder)))

    def time_buildkit(self, context, push):
        with empty_registry() as repository:
            buildkit = peers.BuildKit(context)
            self.table.add(BUILDKIT, built := buildkit.build(repository))
            self.table.add(BUILDKIT_RUN, built + measure(import_in_docker(repository, self.module)))
            if push:
                self.table.add(BUILDKIT_PUSHED, built + buildkit.push(repository))
        empty_docker()

    def time_load(self, edit):
        make_cold(self.home, self.downloads)
        self.table.add(LOADED, measure([*ENVBUILD, "build", self.env, "--load"]))
        measure(importing := import_in_docker(f"envbuild:{self.name}", self.module))
        for _ in range(LATER_RUNS):
            self.table.add(LATER_DOCKER_RUN, measure(importing))
        if edit:
            with short_folder() as folder:
                self.time_edits(folder / "edited")
        empty_docker()

    def time_edits(self, project):
        """Counts by the engine's own figures: how much its store of layers grows."""
        if Path(self.env).is_dir():
            shutil.copytree(self.env, project)
            manifest = yaml.safe_load((project / "envbuild.yaml").read_text())
        else:
            project.mkdir()
            manifest = {"name": "edited", "framework": self.env}
        engine, image = docker_api.from_env(timeout=600), f"envbuild:{manifest['name']}"

        def build():
            (project / "envbuild.yaml").write_text(yaml.safe_dump(manifest))
            return measure([*ENVBUILD, "build", project, "--load"])

        build()
        for kind, package in EDITS.items():
            docker("tag", image, f"before:{kind}")  # Or the old layers could be deleted, hiding the growth.
            before = engine.df()["LayersSize"]
            manifest[kind] = [*manifest.get(kind, ()), package]
            self.table.add(f"`build`, after adding {package} ({kind})", build())
            loaded, size = engine.df()["LayersSize"] - before, engine.images.get(image).attrs["Size"]
            note = (
                f"- Loaded again after adding {package} ({kind}): {loaded / 1e6:.0f} of {size / 1e6:.0f} MB"
            )
            self.notes.append(f"{note}, {loaded / size:.1%}")
            print(self.notes[-1], file=sys.stderr, flush=True)

    def ratios(self):
        for label, (ours, theirs) in RATIOS.items():
            measured = [work for work in theirs if work in self.table.costs]
            if measured and ours in self.table.costs:
                unmeasured = "".join(f" (not measured: {work})" for work in theirs if work not in measured)
                ratio = min(map(self.table.wall, measured)) / self.table.wall(ours)
                yield f"- {label}: {ratio:.2f}{unmeasured}"

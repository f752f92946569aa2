"""One stack, built every way."""

import json
import shutil
import sys
from contextlib import contextmanager

from benchmarks import peers
from benchmarks.measuring import Table, measure
from envbuild.base.blobs import Blobs
from envbuild.fetch.downloads import DownloadRecord
from envbuild.manifest.project import load_project
from tests.support.cli import ENVBUILD
from tests.support.published import crane
from tests.support.rig import docker, running_registry
from tests.support.servers import short_folder

DOWNLOAD = """
import sys
from envbuild.fetch.downloads import CONNECTIONS, Downloads, Origins
from envbuild.workflows.lock import ensure_lock
from envbuild.base.parallel import workers
from envbuild.manifest.project import load_project
project = load_project(sys.argv[1])
downloads = Downloads(Origins.of(project.environment))
files = sorted(ensure_lock(project).lock.installed(), key=lambda item: -item[1].size)
with workers(CONNECTIONS) as pool:
    list(pool.map(lambda item: downloads.fetch(*item), files))
"""
READ_AND_HASH = """
import hashlib, sys
from isal import igzip
from envbuild.oci.store import Store
from envbuild.base.parallel import cores, workers
image = Store().named(sys.argv[1])
with workers(cores()) as pool:
    layers = sorted(image.manifest.layers, key=lambda layer: -layer.size)
    list(pool.map(lambda layer: hashlib.file_digest(igzip.open(image.blob(layer.digest)), "sha256"), layers))
"""

OURS_PUSHED, OURS_LOADED = "envbuild, into an empty registry", "envbuild, into Docker"
BUILDKIT_PUSHED, BUILDKIT_LOADED = "BuildKit, into an empty registry", "BuildKit, into Docker"
BUILDAH_PUSHED = "Buildah, into an empty registry as zstd"
UNCHANGED, EMPTY, WARM = "envbuild, unchanged", "envbuild, empty cache", "envbuild, into its store"
DOWNLOADING, FLOOR = "floor: download alone", "floor: inflate and hash the layers once"
LOADING = "floor: Docker takes in the finished layers"
OUR_IMPORT, THEIR_IMPORT = "import in envbuild's image", "import in BuildKit's image"


@contextmanager
def empty_registry():
    with short_folder() as folder, running_registry(folder) as address:
        yield f"{address}/bench"


def pushed_size(reference):
    return sum(layer["size"] for layer in json.loads(crane("manifest", reference))["layers"])


def empty_docker():
    docker("system", "prune", "--all", "--force")


def import_in_docker(image, module):
    return ["docker", "run", "--rm", "--network=none", "--entrypoint=python", image, "-c", f"import {module}"]


def compare(env, home, runs):
    """`home` is ENVBUILD_HOME. Returns the tables as Markdown."""
    environment = load_project(env).environment
    name, module = environment.name, environment.framework
    table = Table(name)

    def cold(*flags):
        plain_pythons = Blobs(home / "downloads")
        for record in plain_pythons.list_records(DownloadRecord.PLAIN_TAR):
            plain_pythons.path(plain_pythons.read_record(DownloadRecord.PLAIN_TAR, record.name, str)).unlink(
                missing_ok=True
            )
        for made in ("store", "downloads/tools"):
            shutil.rmtree(home / made, ignore_errors=True)
        return measure([*ENVBUILD, "build", env, *flags])

    def time_import(work, image):
        measure(command := import_in_docker(image, module))
        for _ in range(3):
            table.add(work, measure(command))

    for run in range(runs):
        shutil.rmtree(home, ignore_errors=True)
        table.add(DOWNLOADING, measure([sys.executable, "-c", DOWNLOAD, env]))
        shutil.rmtree(home)
        table.add(EMPTY, cold("--no-load"))
        table.add(WARM, cold("--no-load"))
        table.add(FLOOR, measure([sys.executable, "-c", READ_AND_HASH, name]))
        with empty_registry() as repository:
            table.add(OURS_PUSHED, cold("--push", repository))
            table.sizes[OURS_PUSHED] = pushed_size(f"{repository}:{name}")
        table.add(OURS_LOADED, cold())
        table.add(UNCHANGED, measure([*ENVBUILD, "build", env]))
        if not run:
            time_import(OUR_IMPORT, f"envbuild:{name}")
            empty_docker()
            table.add(LOADING, measure([*ENVBUILD, "build", env]))
        empty_docker()

    with short_folder() as context:
        peers.prepare(env, context)
        shutil.rmtree(home)
        for run in range(runs):
            with empty_registry() as repository, short_folder() as storage:
                table.add(BUILDAH_PUSHED, peers.Buildah(context, storage).build_and_push(repository))
                table.sizes[BUILDAH_PUSHED] = pushed_size(repository)
            with empty_registry() as repository:
                buildkit = peers.BuildKit(context)
                table.add(BUILDKIT_LOADED, built := buildkit.build(repository))
                if not run:  # Its push takes minutes, and is never the faster peer's.
                    time_import(THEIR_IMPORT, repository)
                    table.add(BUILDKIT_PUSHED, built + buildkit.push(repository))
                    table.sizes[BUILDKIT_PUSHED] = pushed_size(repository)
                empty_docker()
    return f"{table}\n\n{ratios(table)}"


def ratios(table):
    wall = table.wall
    figures = {
        "Into a registry, times as fast as the faster peer": min(wall(BUILDAH_PUSHED), wall(BUILDKIT_PUSHED))
        / wall(OURS_PUSHED),
        "Into Docker, times as fast as `docker build`": wall(BUILDKIT_LOADED) / wall(OURS_LOADED),
        "Empty cache, against the longer of download alone and a warm build": wall(EMPTY)
        / max(wall(DOWNLOADING), wall(WARM)),
        "Size, against BuildKit's gzip image": table.sizes[OURS_PUSHED] / table.sizes[BUILDKIT_PUSHED],
        "Time to import, against BuildKit's image": wall(OUR_IMPORT) / wall(THEIR_IMPORT),
    }
    return "\n".join(f"- {label}: {value:.2f}" for label, value in figures.items())

"""BuildKit and Buildah, as their best user would set them up.

Each starts with the plain Debian base already in its store and every wheel already built, mounts the packages
rather than copying them, installs with dpkg, micromamba and uv, and makes layers that push in parallel.
"""

import shutil
import subprocess

from uv import find_uv_bin

from benchmarks.measuring import measure
from envbuild.fetch.downloads import Downloads, Origins
from envbuild.image.debian_system import system_entries
from envbuild.image.layer import ensure_layer
from envbuild.manifest.project import load_project
from envbuild.oci.store import Store
from envbuild.workflows.lock import ensure_lock
from tests.support.cli import envbuild
from tests.support.rig import docker, tool

INSTALL = "/x/tools/uv pip install -q --no-cache --no-index --no-deps --python /opt/env/bin/python"
DPKG = "dpkg --force-unsafe-io --force-depends"
# Some packages hold Python 2 files, which fail it. Test suites are left out, as envbuild leaves them out.
COMPILE = (
    "/opt/env/bin/python -m compileall -qq -j0 -x '/tests/|/torch/testing/_internal/'"
    " /opt/env/lib/python3.*/site-packages"
)


def dockerfile(context, mount):
    wheels = sorted(context.glob("wheels/*.whl"), key=lambda wheel: -wheel.stat().st_size)
    halves = [[], []]
    for wheel in wheels:
        min(halves, key=lambda half: sum(one.stat().st_size for one in half)).append(wheel)
    first, second = (" ".join(f"/x/wheels/{wheel.name}" for wheel in half) for half in halves)
    conda = " ".join(f"/x/conda/{package.name}" for package in sorted(context.glob("conda/*")))
    debian = f"RUN {mount} DEBIAN_FRONTEND=noninteractive {DPKG} --install /x/debian/*.deb"
    return f"""FROM localhost/base
{debian if any(context.glob("debian/*")) else ""}
RUN {mount} /x/tools/micromamba create -yq --offline --no-rc -r /tmp/m -p /opt/env {conda} && rm -rf /tmp/m
RUN {mount} {INSTALL} {first}
RUN {mount} {INSTALL} {second} && ({COMPILE} || true)
ENV PATH=/opt/env/bin:$PATH
"""


def prepare(env, context):
    """Writes the peers' context, from the one that `envbuild render` gives."""
    assert envbuild("render", env, "-o", context).returncode == 0
    project, store = load_project(env), Store()
    lock, downloads = ensure_lock(project).lock, Downloads(Origins.of(project.environment))
    base = system_entries((package.name, downloads.fetch("debian", package)) for package in lock.base)
    shutil.copy(store.path(ensure_layer(store, "base", base, fresh=True).digest), context / "debian.tar.gz")
    (context / "debian").mkdir()
    for package in lock.debian:
        shutil.copy(downloads.fetch("debian", package), context / "debian" / package.filename)
    shutil.copy(find_uv_bin(), context / "tools/uv")
    (context / "tools/micromamba").chmod(0o755)
    (context / "buildkit.Dockerfile").write_text(dockerfile(context, "--mount=type=bind,target=/x"))
    (context / "buildah.Dockerfile").write_text(dockerfile(context, ""))


class BuildKit:
    def __init__(self, context):
        self.context = context
        docker("import", context / "debian.tar.gz", "localhost/base")

    def build(self, reference):
        command = ["/usr/bin/docker", "build", "--no-cache", "--network=none", "-t", reference]
        return measure(
            [*command, "-f", self.context / "buildkit.Dockerfile", self.context], DOCKER_BUILDKIT="1"
        )

    def push(self, reference):
        return measure([tool("docker"), "push", reference])


class Buildah:
    def __init__(self, context, folder):
        self.context = context
        self.command = [
            tool("buildah"),
            "--root",
            folder / "root",
            "--runroot",
            folder / "run",
            "--storage-driver=overlay",
        ]
        container = self._call("from", "scratch")
        self._call("add", container, context / "debian.tar.gz", "/")
        self._call("commit", "--rm", container, "localhost/base")

    def _call(self, *arguments):
        return subprocess.run(
            [*self.command, *arguments], capture_output=True, text=True, check=True
        ).stdout.strip()

    def build_and_push(self, reference):
        limits = ["--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"]
        build = [
            "build",
            "--isolation=chroot",
            *limits,
            "--pull-never",
            f"-v={self.context}:/x:ro",
            "-t",
            reference,
        ]
        cost = measure(
            [*self.command, *build, "-f", self.context / "buildah.Dockerfile", self.context / "tools"]
        )
        cost += measure([*self.command, "push", "--tls-verify=false", "--compression-format=zstd", reference])
        self._call("rmi", "--all", "--force")
        return cost

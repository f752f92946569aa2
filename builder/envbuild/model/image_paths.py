"""Where things are inside an image, or inside any other folder that an environment is installed in."""

from dataclasses import dataclass

USER_BASE = "/var/local/python"  # Where pip installs for a user who is not root, in place of ~/.local.
WORKDIR = "/workspace"
SHARED_FOLDERS = dict.fromkeys((USER_BASE, WORKDIR, "/tmp"), 0o1777)  # Any user may write there.

NAME_LABEL = "dev.envbuild.name"


@dataclass(frozen=True)
class InstallPaths:
    prefix: str  # Python, and the conda and pip packages.
    own: str  # envbuild's own files.

    def site_packages(self, python: str) -> str:
        return f"{self.prefix}/lib/python{python}/site-packages"

    @property
    def cuda_home(self) -> str:
        """Links to the CUDA libraries and tools, wherever their packages put them."""
        return f"{self.own}/cuda"

    @property
    def entry_point(self) -> str:
        return f"{self.own}/bin/entrypoint"

    @property
    def check(self) -> str:
        return f"{self.own}/bin/envbuild-check"

    @property
    def probe(self) -> str:
        return f"{self.own}/probe"

    @property
    def lock(self) -> str:
        return f"{self.own}/envbuild.lock"

    @property
    def constraints(self) -> str:
        return f"{self.own}/constraints.txt"

    @property
    def environment(self) -> str:
        return f"{self.own}/environment.json"

    @property
    def cpu_stubs(self) -> str:
        """A libcuda that only returns errors. It is on the loader's path for CPU runs alone."""
        return f"{self.own}/cpu-stubs"


IN_IMAGE = InstallPaths("/opt/env", "/opt/envbuild")


def local_tag(name: str) -> str:
    """What a container engine calls an environment's image."""
    return f"envbuild:{name}"

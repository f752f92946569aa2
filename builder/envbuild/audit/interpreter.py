"""Finds a Python's version and sys.path from its files, as `site` would."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from envbuild.audit.system import System

MAX_FOLDERS = 1000


@dataclass(frozen=True)
class Python:
    executable: str | None
    prefix: str
    version: str  # Such as "3.7.12". A patch level that no file states counts as a late one, 99.
    path: tuple[str, ...]


def python_at(system: System, executable: str) -> Python | None:
    """None if it is no Python that lies in its own installation, such as a script that starts one."""
    tree = system.tree
    real = tree.real(executable) or executable
    base = posixpath.dirname(posixpath.dirname(real))
    prefix = posixpath.dirname(posixpath.dirname(executable))
    settings = (line.partition("=") for line in tree.text(f"{prefix}/pyvenv.cfg").splitlines())
    venv = {key.strip().lower(): value.strip() for key, sign, value in settings if sign}
    if not venv:
        prefix = base = system.variables.get("PYTHONHOME", base).partition(":")[0]
    elif "home" in venv and not tree.glob(base, "lib*/python[23].*/os.py"):
        base = posixpath.dirname(venv["home"])  # The venv holds a copy of the program.
    named = re.fullmatch(r"python([23]\.\d{1,3})[mt]?", posixpath.basename(real))
    folders = tree.glob(prefix, f"lib*/python{named[1] if named else '[23].*'}*")
    versions = [found[1] for one in folders if (found := re.search(r"python([23]\.\d{1,3}t?)$", one))]
    if not versions or not tree.is_file(real):
        return None
    with_base = not venv or venv.get("include-system-site-packages", "").lower() == "true"
    stated = venv.get("version") or venv.get("version_info", "")
    return _python(system, executable, prefix, versions[-1], stated, base if with_base else None)


def python_of_site(system: System, site: str) -> Python | None:
    """The Python that a site-packages folder belongs to, even if its program is gone."""
    found = re.fullmatch(r"(.*)/lib(?:64)?/python([23](?:\.\d{1,3}t?)?)/(?:site|dist)-packages", site)
    if not found:
        return None
    prefix, version = found.groups()
    for folder in (prefix, prefix.removesuffix("/local")):
        for name in (f"python{version}", "python"):
            if (python := python_at(system, f"{folder}/bin/{name}")) and site in python.path:
                return python
    return _python(system, None, prefix, version, "", prefix) if "." in version else None


def _python(
    system: System, executable: str | None, prefix: str, tag: str, stated: str, base: str | None
) -> Python:
    variables, tree = system.variables, system.tree
    sites = [] if base == prefix else list(_sites(prefix, tag))
    if base is not None:
        if not variables.get("PYTHONNOUSERSITE"):
            user_base = variables.get("PYTHONUSERBASE") or f"{system.home}/.local"
            sites.append(f"{user_base}/lib/python{tag}/site-packages")
        sites += _sites(base, tag)
    path = system.search_path("PYTHONPATH")
    for site in system.folders(sites):
        lines = (line.rstrip() for file in tree.glob(site, "*.pth") for line in tree.text(file).splitlines())
        added = (line for line in lines if line and not line.startswith(("#", "import ", "import\t")))
        path += [site, *system.folders(posixpath.join(site, line) for line in added)]
    version = tag.removesuffix("t")
    records = " ".join([stated, *tree.glob(prefix, f"conda-meta/python-{version}.*")])
    full = re.search(rf"\b{re.escape(version)}\.\d{{1,3}}", records)
    real_folders = dict.fromkeys(filter(None, map(tree.real, path[:MAX_FOLDERS])))
    return Python(executable, prefix, full[0] if full else f"{version}.99", tuple(real_folders))


def _sites(prefix: str, tag: str) -> Iterator[str]:
    """Upstream's folders, with those of Debian and Red Hat."""
    prefix = prefix.rstrip("/")
    yield f"{prefix}/local/lib/python{tag}/dist-packages"
    for folder in ("local/lib64", "local/lib", "lib64", "lib"):
        yield f"{prefix}/{folder}/python{tag}/site-packages"
    yield f"{prefix}/lib/python{tag[0]}/dist-packages"
    yield f"{prefix}/lib/python{tag}/dist-packages"

"""A real Docker engine and a real registry, on a unix socket and on loopback, for one test run."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.privileges import needs_root
from tests.support.servers import free_port, listens, serving, short_folder, succeeds, tool

__all__ = ["docker", "docker_engine", "registry", "running_registry", "tool"]


def docker(*arguments, check=True, **options):
    """Docker's own client, as a judge that shares no code with envbuild."""
    done = subprocess.run([tool("docker"), *map(str, arguments)], capture_output=True, text=True, **options)
    assert not (check and done.returncode), done.stderr
    return done


@contextmanager
def running_engine(program=None, more_settings=None):
    """Gives the engine's address, which is also DOCKER_HOST. It has no bridge: use --network none or host."""
    needs_root("start Docker")
    with short_folder() as folder, pytest.MonkeyPatch.context() as patch:
        folder.chmod(0o711)  # For users who are not root, and for a remapped one.
        address = f"unix://{folder}/sock"
        settings = {
            "hosts": [address],
            "data-root": f"{folder}/root",
            "exec-root": f"{folder}/exec",
            "pidfile": f"{folder}/pid",
            # So that it shares nothing with an engine that the machine already runs.
            "containerd-namespace": folder.name.replace("_", "x"),
            "containerd-plugins-namespace": folder.name.replace("_", "x") + "-plugins",
            "bridge": "none",
            "iptables": False,
            "ip-forward": False,
            "ip-masq": False,
        } | (more_settings or {})
        (folder / "daemon.json").write_text(json.dumps(settings))
        patch.setenv("DOCKER_HOST", address)
        command = [program or tool("dockerd"), "--config-file", folder / "daemon.json"]
        with serving(command, folder / "log", lambda: succeeds(tool("docker"), "version")):
            yield address
            for container in docker("ps", "--all", "--quiet", check=False).stdout.split():
                docker("rm", "--force", container, check=False)
        succeeds("umount", folder / "exec/netns/default")  # The engine leaves it after --network host.


@pytest.fixture(scope="session")
def docker_engine():
    with running_engine() as address:
        yield address


@contextmanager
def running_registry(folder, port=None, **settings):
    """Gives "127.0.0.1:PORT". `settings` are top-level keys of its configuration; `http` is merged."""
    port = port or free_port()
    configuration = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": f"{folder}/data"}, "delete": {"enabled": True}},
        **settings,
        "http": {"addr": f"127.0.0.1:{port}", **settings.get("http", {})},
    }
    (folder / "registry.yml").write_text(json.dumps(configuration))
    command = [tool("docker-registry"), "serve", folder / "registry.yml"]
    with serving(command, folder / "registry.log", lambda: listens(port)):
        yield f"127.0.0.1:{port}"


@pytest.fixture(scope="session")
def registry():
    with short_folder() as folder, running_registry(folder) as address:
        yield address

"""What users type for `run`, and the host that it refuses."""

import csv
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild.errors import BadInput, Fault
from envbuild.matrix import hosts
from envbuild.runtime import apptainer, options
from envbuild.runtime.base import Container, Mount, Port
from envbuild.runtime.console import KEPT_BYTES, Console
from envbuild.runtime.programs import mount_option
from envbuild.workflows import run
from envbuild.workflows.containers import chosen_gpus


def detected(gpus, driver, indexes=(0,)):
    uuids = ("GPU-8f3a-0", "GPU-77c1-1")[: len(indexes)]
    return msgspec.structs.replace(hosts.described(gpus, driver), uuids=uuids, indexes=indexes)


TWO_CARDS = detected("RTX 2070,RTX 4090", "550.54", (0, 1))
FIRST, SECOND = TWO_CARDS.uuids


@pytest.mark.parametrize(
    ("typed", "port"),
    [
        ("6006", Port("127.0.0.1", 6006, 6006)),
        ("8000:6006", Port("127.0.0.1", 8000, 6006)),
        ("0.0.0.0:8888:88", Port("0.0.0.0", 8888, 88)),
    ],
)
def test_ports_stay_on_loopback_unless_asked(typed, port):
    assert options.parse_port(typed) == port


@pytest.mark.parametrize("typed", ["", "0", "65536", "1:2:3", "1.2.3:80", "http", "127.0.0.1"])
def test_what_is_no_port(typed):
    with pytest.raises(BadInput):
        options.parse_port(typed)


def test_mounts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert options.parse_mount(".:ro") == Mount(tmp_path, str(tmp_path), read_only=True)
    assert options.parse_mount(".:/data/:rw") == Mount(tmp_path, "/data")
    for typed in ("", ".:data", ".:/", "absent:/data", ".:/a:/b"):
        with pytest.raises(BadInput):
            options.parse_mount(typed)


@given(st.text(st.sampled_from("a1.:/=~ro-,\n²٣")))
def test_any_text_is_read_or_refused(text):
    for parse in (options.parse_port, options.parse_mount, lambda one: options.parse_variables([one])):
        with suppress(BadInput):
            assert parse(text) is not None
    with suppress(BadInput):
        assert all(gpu.isascii() for gpu in chosen_gpus(text, TWO_CARDS))


@given(st.text(st.sampled_from('a ,"=:\n'), min_size=1))
def test_a_path_cannot_add_options_to_its_mount(name):
    [fields] = csv.reader([mount_option(Mount(Path("/", name), "/data"))])
    assert fields == ["type=bind", f"source=/{name}", "destination=/data"]


@pytest.mark.parametrize(
    ("visible", "gpus"),
    [("1", (SECOND,)), ("1, 0", (SECOND, FIRST)), ("0,5,1", (FIRST,)), ("GPU-8f3a", (FIRST,))],
)
def test_cuda_visible_devices_chooses(monkeypatch, visible, gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert chosen_gpus(None, TWO_CARDS) == gpus
    seen = apptainer.variables(Container("image.sif", gpus=gpus))
    assert seen["APPTAINERENV_CUDA_VISIBLE_DEVICES"] == ",".join(gpus)


@pytest.mark.parametrize(
    ("host", "gpus", "visible", "cause", "words"),
    [
        (hosts.Host(), None, None, "gpu-not-exposed", "No NVIDIA GPU"),
        (detected("RTX 2070", "550.54"), None, "1", "gpu-not-exposed", "CUDA_VISIBLE_DEVICES='1'"),
        (hosts.described("GTX 1080", "390.48"), None, None, "driver-too-old", "does not fit"),
        (TWO_CARDS, None, None, "gpu-arch-unsupported", "4090"),
        (TWO_CARDS, "1", None, "gpu-arch-unsupported", "4090"),
        (TWO_CARDS, FIRST, None, "work-failed", "went on to build"),
        (TWO_CARDS, "0", None, "work-failed", "went on to build"),
    ],
)
def test_run_refuses_a_host_before_it_builds(monkeypatch, host, gpus, visible, cause, words):
    def prepare(*_):
        raise Fault("It went on to build.", cause="work-failed")

    monkeypatch.setattr(hosts, "detected", lambda: host)
    monkeypatch.setattr(run, "prepare", prepare)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with pytest.raises(Fault, match=words) as raised:
        run.run("tf1.15-cu10.0", run.Request(("true",), False, gpus, (), {}, (), None), None)
    assert raised.value.cause == cause


def test_only_the_end_of_the_output_is_kept():
    console = Console()
    for _ in range(10):
        console.write(1, b"step\n" * 200_000)
    console.write(2, b"the end\n")
    assert len(console.log) == len(console.stdout) == KEPT_BYTES
    assert console.last_lines(2) == ["step", "the end"]

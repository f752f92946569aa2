"""Small made-up images to push and pull, and crane as an independent judge."""

import gzip
import random
import subprocess
from functools import partial

from envbuild.base.findings import finding
from envbuild.check.report import Check, DriverFound, GpuFound, ProbeReport
from envbuild.registry.transfer import send_blobs, write_manifest
from envbuild.registry.upload import Uploader
from tests.support.made_up_images import image_from
from tests.support.rig import tool


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def stored_image(store, *layers, **options):
    """Its layers are as big as their files, and the same files give the same digest."""
    return image_from(store, *layers, compress=partial(gzip.compress, compresslevel=0, mtime=0), **options)


def push(image, reference):
    """The image alone, with no audit and no evidence."""
    send_blobs(image, uploader := Uploader(reference))
    write_manifest(image, uploader.client, uploader.client.reference.target)


def probe_report(gpu=None, capability=None, driver=None, cause=None):
    """Input for the code that keeps and shows results. Nothing ran."""
    index = 0 if gpu else None
    return ProbeReport(
        ok=not cause,
        findings=(finding(cause, "It failed in /home/ada."),) if cause else (),
        device="gpu" if gpu else "cpu",
        checks=tuple(Check(name, "fail" if cause else "pass", 2e-6, index) for name in ("conv", "lstm")),
        driver=driver and DriverFound(driver, "12.2"),
        gpus=(GpuFound(0, gpu, capability),) if gpu else (),
    )


def crane(*arguments, check=True):
    done = subprocess.run([tool("crane"), *map(str, arguments)], capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()

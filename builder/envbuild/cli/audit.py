"""`envbuild audit`."""

from envbuild.base.permissions import permissions
from envbuild.cli.options import Driver, Gpu, Json, Locked, Target
from envbuild.cli.output import finish
from envbuild.probe.text import table


def audit(
    target: Target, gpu: Gpu = None, driver: Driver = None, locked: Locked = False, as_json: Json = False
) -> None:
    """Find mismatches by reading an image. Nothing from it is run.

    Checks whose files are on disk, the libraries that would load, cuDNN, stub drivers and broken
    requirements. With --gpu and --driver, or on a host that has a GPU, it also checks the GPU code
    in the libraries and the driver that they need.

    Example: envbuild audit my-image:latest --gpu "RTX 3090" --driver 470.57
    """
    from envbuild.audit import read_survey
    from envbuild.matrix import hosts
    from envbuild.oci.store import Store
    from envbuild.workflows.load import ensure_image

    permissions.run_package_code = False
    host = hosts.choose_host(gpu, driver)
    store = Store()
    image = ensure_image(target, store)
    survey = read_survey(image, store)
    findings, libraries = survey.against(host), survey.libraries
    rows = [(one.name, one.cuda, " ".join(one.sass) or "-", " ".join(one.ptx) or "-") for one in libraries]
    parts = [table([("LIBRARY", "CUDA", "MACHINE CODE", "PTX"), *rows])] if rows else []
    parts += [] if findings else ["No fault found."]
    finish(as_json, findings, "\n\n".join(parts), digest=image.digest, libraries=libraries)

"""Every environment that has a name: each row of the tables, and the applications."""

from functools import cache

from envbuild.documents import load_yaml
from envbuild.errors import BadInput, Fault, did_you_mean
from envbuild.matrix import names
from envbuild.matrix.applications import applications
from envbuild.matrix.environment import Base, Environment
from envbuild.matrix.recipe import environment_of, is_unbuilt_variant
from envbuild.places import MATRICES


def environment(name: str) -> Environment:
    """The environment to build under this name."""
    found = described(name)
    if (application := applications().get(found.name)) and application.not_buildable:
        raise Fault(
            f"{found.name} cannot be built. {application.not_buildable}",
            f"See `envbuild show {found.name}`.",
            cause="no-matching-release",
        )
    return found


def described(name: str) -> Environment:
    """The environment of this name, whether or not it can be built."""
    name = name.strip().lower()
    if meant := names.named(name):
        return environment_of(*meant, name)
    if application := applications().get(name):
        return application.on(described(application.builds_on), name)
    name = name[:80]
    starting_so = [known for known in every_name() if known.startswith(f"{name}-")]
    hint = did_you_mean(name, starting_so) or did_you_mean(name, every_name())
    raise BadInput(
        f"There is no environment {name!r}.", f"{hint} `envbuild list --all` names them all.".lstrip()
    )


def remark(environment: Environment) -> str:
    """What a list should say beside an environment that a plain `build` may not give."""
    if (application := applications().get(environment.name)) and application.not_buildable:
        return "cannot be built"
    if environment.base_kind is Base.CUDA:
        return "needs --base"
    return "unbuilt" if is_unbuilt_variant(environment) else ""


@cache
def shipped() -> list[str]:
    rows = load_yaml(MATRICES / "shipped.yaml", list[str])
    return rows + [name for name, application in applications().items() if application.shipped]


def every_name() -> list[str]:
    return [*names.line_names(), *applications()]

"""Holds `resolve` to the fit rule, which is also the audit's."""

from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from envbuild.base.errors import BadInput, Fault
from envbuild.matrix import catalogue, cuda
from envbuild.matrix.environments import libraries_of
from envbuild.matrix.fit import fit
from envbuild.matrix.frameworks import frameworks, is_cpu_only
from envbuild.matrix.gpus import capabilities
from envbuild.matrix.hosts import Gpu, Host
from envbuild.matrix.releases import builds
from envbuild.matrix.resolve import NothingFits, resolve
from envbuild.model.versions import numbers

EVERY_BUILD = [build for framework in frameworks() for build in builds(framework)]
THRESHOLDS = sorted({driver for one in cuda.toolkits().values() for driver in (one.driver, one.floor)})

gpus = st.lists(st.sampled_from(list(capabilities())).map(lambda one: Gpu("GPU", one)), max_size=2).map(tuple)
drivers = st.one_of(
    st.sampled_from(THRESHOLDS).map(lambda one: ".".join([*one.split("."), "0", "0"][:3])),
    st.tuples(st.integers(360, 630), st.integers(0, 200), st.integers(0, 20)).map(
        "{0[0]}.{0[1]}.{0[2]}".format
    ),
)
hosts = st.builds(Host, gpus, st.none() | drivers)
pythons = st.none() | st.integers(6, 15).map("3.{}".format)


@st.composite
def requirements(draw):
    build = draw(st.sampled_from(EVERY_BUILD))
    name = draw(st.sampled_from(frameworks()[build.framework].distributions))
    forms = ["", f"=={build.version}", f"=={build.line}.*", f">={build.version}", f"<={build.version}"]
    return name + draw(st.sampled_from(forms))


def answer(requirement, host, python=None):
    try:
        return resolve([requirement], host, python).environment
    except Fault:
        return None


def is_dropped(host):
    last = (capabilities()[gpu.capability].last_driver for gpu in host.gpus)
    return any(one and numbers(host.driver)[0] > int(one) for one in last)


@settings(max_examples=400)
@given(requirements(), hosts, pythons)
def test_what_is_offered_fits_and_is_what_its_name_builds(requirement, host, python):
    if environment := answer(requirement, host, python):
        assert fit(environment.libraries, host).fits is not False
        assert Requirement(requirement).specifier.contains(environment.version)
        assert not is_cpu_only(environment.package, environment.version)
        assert python in (None, environment.python)
        assert catalogue.environment(environment.name) == environment


@settings(max_examples=200)
@given(requirements(), hosts)
def test_a_refusal_means_that_no_build_fits_and_its_ways_out_do(requirement, host):
    try:
        resolve([requirement], host)
    except NothingFits as fault:
        asked = Requirement(requirement)
        for build in EVERY_BUILD:
            if asked.name in frameworks()[build.framework].distributions and build.version in asked.specifier:
                assert not fit(libraries_of(build), host).fits
        assert all(fit(catalogue.environment(name).libraries, host).fits for name in fault.nearest)


@settings(max_examples=1000)
@given(st.sampled_from(EVERY_BUILD), gpus, st.tuples(drivers, drivers))
def test_a_newer_driver_never_makes_a_fit_worse(build, gpus, pair):
    older, newer = (Host(gpus, driver) for driver in sorted(pair, key=numbers))
    before, after = fit(libraries_of(build), older), fit(libraries_of(build), newer)
    if before.fits and not is_dropped(newer):
        assert after.fits
        assert {one.cause for one in after.findings} <= {one.cause for one in before.findings}


@settings(max_examples=200)
@given(requirements(), gpus, st.tuples(drivers, drivers))
def test_a_newer_driver_never_loses_an_answer(requirement, gpus, pair):
    older, newer = (Host(gpus, driver) for driver in sorted(pair, key=numbers))
    if answer(requirement, older) and not is_dropped(newer):
        assert answer(requirement, newer)


@settings(max_examples=300)
@given(
    st.sampled_from(
        ["torch", "tensorflow", "jax", "jaxlib", "torchvision", "keras", "tf-keras", "kaldi", ""]
    ),
    st.sampled_from(["==", ">=", "~=", "<", "!=", "===", "=", " ", "["]),
    st.text("0123456789.*+rcupost!;, ", max_size=10),
)
def test_any_requirement_gets_an_answer_or_a_fix(name, operator, version):
    try:
        environment = resolve([name + operator + version], Host()).environment
    except (BadInput, Fault) as error:
        assert error.fix
    else:
        assert catalogue.environment(environment.name).version == environment.version

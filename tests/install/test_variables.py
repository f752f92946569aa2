"""A real shell gives a folder's variables the values that an image would have."""

import subprocess
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from envbuild.base.templates import render
from envbuild.image.config import all_variables
from envbuild.install.layout import Layout
from envbuild.install.variables import plan_variables
from envbuild.manifest.project import Project
from envbuild.matrix import catalogue
from envbuild.model.image_paths import IN_IMAGE

PIECES = st.sampled_from([*"a :'\"\\$`*\n;(){}é", "$A", "${A}", "$B", "$PWD", "$TF_FORCE_GPU_ALLOW_GROWTH"])
VALUES = st.lists(PIECES, max_size=6).map("".join)


@given(VALUES, VALUES)
def test_any_value_arrives_as_in_an_image_and_holds_in_a_child(first, second):
    shipped = catalogue.environment("tf1.15-cu10.0")
    environment = replace(shipped, variables=shipped.variables | {"A": first, "B": second})
    assignments = plan_variables(Project(environment), Layout(Path("/an env")))
    script = render("folder-variables.sh.j2", prefix="/an env", assignments=assignments)
    shown = subprocess.run(
        ["/bin/sh", "-uc", f'{script}printf \'%s\\0\' "${{A-}}" "${{B-}}"\n' * 2], env={}, capture_output=True
    )
    expected = all_variables(environment, IN_IMAGE, {})
    assert shown.stdout.decode().split("\0") == [expected["A"], expected["B"]] * 2 + [""], shown.stderr

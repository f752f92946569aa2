import string

import yaml
from hypothesis import given
from hypothesis import strategies as st

from envbuild.manifest.project import load_project
from tests.support.cli import causes_in, envbuild, envbuild_json
from tests.support.projects import initialised, make_project
from tests.support.servers import free_port

FILES = {"requirements.txt": "tensorflow==1.15.4\nsoundfile\n"}


def test_init_needs_no_index_and_gives_a_reason_for_each_choice(tmp_path):
    nowhere = {"ENVBUILD_PYPI_MIRROR": f"http://127.0.0.1:{free_port()}/simple"}
    code, report = envbuild_json("init", make_project(tmp_path, FILES), "--gpu", "RTX 2070", env=nowhere)
    assert code == 0 and report["environment"]["packages"][0] == "tensorflow-gpu==1.15.4"
    assert "not-checked" in causes_in(report, "note")
    assert load_project(str(tmp_path)).environment.name == report["environment"]["name"]
    lines = (tmp_path / "envbuild.yaml").read_text().splitlines()[2:]
    assert all(" # " in line for line in lines if line and line[0] != "#" and line[-1] != ":")


def test_nothing_is_overwritten_unasked(tmp_path):
    make_project(tmp_path, FILES | {"envbuild.yaml": "mine"})
    assert envbuild("init", tmp_path, "--offline").returncode == 2
    assert "tensorflow-gpu" in envbuild("init", tmp_path, "--offline", "--dry-run").stdout
    assert (tmp_path / "envbuild.yaml").read_text() == "mine"
    assert envbuild("init", "--offline", "--force", cwd=tmp_path).returncode == 0
    assert load_project(str(tmp_path)).environment.version == "1.15.4"


def test_a_folder_with_no_framework(tmp_path):
    code, report = envbuild_json("init", make_project(tmp_path, {"requirements.txt": "flask\n"}))
    assert (code, causes_in(report)) == (2, ["no-framework"])
    assert not (tmp_path / "envbuild.yaml").exists()


def test_projects_whose_folders_share_a_name_get_their_own(tmp_path):
    asked = {"a": "torch==2.0.1", "b": "torch==2.1.0", "c": "torch==2.0.1"}
    a, b, c = (
        initialised(tmp_path / parent / "Mön projet!", {"requirements.txt": text}).environment.name
        for parent, text in asked.items()
    )
    assert a == c != b and a.startswith("m-n-projet-")


@given(
    st.text(
        st.characters(exclude_categories=["C", "Z"]) | st.sampled_from(string.punctuation + " "), min_size=1
    )
)
def test_a_projects_text_stays_text_in_the_file(tmp_path_factory, value):
    conda = yaml.safe_dump(
        {"dependencies": ["pytorch=2.0.1"], "variables": {"XLA_FLAGS": value}}, default_style='"'
    )
    files = {"environment.yml": conda, "x\nsetup: [reboot] #.py": "import scipy"}
    done = initialised(tmp_path_factory.mktemp("p"), files)
    assert done.environment.variables["XLA_FLAGS"] == value and done.environment.setup == ()

"""Edits after init: to envbuild.yaml, and to the files that it was made from."""

import os
import re

import pytest

from envbuild.manifest.project import load_project
from tests.support.cli import envbuild
from tests.support.projects import initialised, make_project, messages

REQUIREMENTS = "tensorflow==1.15.4\nsix==1.15.0\nsoundfile\nsklearn\nnvidia-cublas-cu11\n-r more.txt\n"
FILES = {"requirements.txt": REQUIREMENTS, "more.txt": "tqdm>=4\n", "train.py": "import tensorflow, scipy"}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def changes(folder):
    from envbuild.init.drift import manifest_changes

    return "\n".join(manifest_changes(load_project(str(folder))))


def test_force_keeps_the_name_and_additions_and_backs_up_the_rest(tmp_path):
    name = initialised(tmp_path, FILES).environment.name
    path = tmp_path / "envbuild.yaml"
    edit(path, "pip:\n", "variables: {A: '1'}\npip:\n  - attrs\n  - rich  # for tables\n")
    edit(path, "six==1.15.0", "six==1.14.0")
    path.write_text(mine := path.read_text() + "command: [train, 'a b', '']\nsetup: ['echo # hi']\n")
    make_project(tmp_path, {"envbuild.yaml.bak": "older"})
    edit(tmp_path / "requirements.txt", "soundfile", "toml")
    said = envbuild("init", tmp_path, "--force", "--offline").stdout
    found = load_project(str(tmp_path)).environment
    assert (found.name, found.command, found.setup) == (name, ("train", "a b", ""), ("echo # hi",))
    assert {"attrs", "rich", "toml", "six==1.15.0"} <= set(found.pip) and "soundfile" not in found.pip
    assert found.variables["A"] == "1" and "# for tables" in path.read_text()
    assert [(tmp_path / f"envbuild.yaml.bak{end}").read_text() for end in ("", ".2")] == ["older", mine]
    assert re.search(r"envbuild.yaml.bak.2.*six==1.14.0, soundfile", said)
    assert "earlier file is kept" not in messages(initialised(tmp_path, {}, force=True))


def test_force_keeps_a_default_name_and_an_unreadable_file(tmp_path):
    make_project(tmp_path, FILES | {"envbuild.yaml": "framework: torch==2.0.1"})
    name = load_project(str(tmp_path)).environment.name
    assert initialised(tmp_path, {}, force=True).environment.name == name
    initialised(tmp_path, {"envbuild.yaml": b"[\xff"}, force=True)
    assert (tmp_path / "envbuild.yaml.bak.2").read_bytes() == b"[\xff"


def test_force_neither_reads_nor_writes_through_a_link(tmp_path):
    make_project(tmp_path, {"other": (other := "framework: torch==2.0.1\nsetup: [theirs]")})
    (make_project(tmp_path / "p", FILES) / "envbuild.yaml").symlink_to("../other")
    assert initialised(tmp_path / "p", {}, force=True).environment.setup == ()
    assert (tmp_path / "other").read_text() == (tmp_path / "p/envbuild.yaml.bak").read_text() == other


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("requirements.txt", "soundfile", "soundfile\ntoml", "toml is asked for"),
        ("requirements.txt", "1.15.0", "1.15", None),
        ("requirements.txt", "1.15.0", "1.16.0", "six==1.16.0 is asked for, not six==1.15.0"),
        ("requirements.txt", "1.15.4", "1.15.5", "tensorflow==1.15.5 is asked for"),
        ("requirements.txt", "soundfile\n", "", "soundfile is no longer asked for"),
        ("requirements.txt", "\n", "  # a remark\r\n", None),
        ("more.txt", ">=4", ">=4.5", "tqdm>=4.5 is asked for, not tqdm>=4"),
    ],
)
def test_an_edit_to_a_manifest_is_named_until_it_is_taken_over(tmp_path, file, old, new, expected):
    initialised(tmp_path, FILES, gpu="RTX 2070")
    edit(tmp_path / file, old, new)
    if expected:
        assert f": {expected}. Make the same change there, or run: envbuild init --force" in changes(tmp_path)
        initialised(tmp_path, {}, force=True)
    assert not changes(tmp_path)


def test_edits_to_envbuild_yaml_are_no_drift(tmp_path):
    initialised(tmp_path, FILES, gpu="RTX 4090")
    edit(tmp_path / "envbuild.yaml", "tqdm>=4", "tqdm<4")
    assert not changes(tmp_path)
    edit(tmp_path / "requirements.txt", "soundfile", "soundfile\ntoml")
    edit(tmp_path / "envbuild.yaml", "tqdm<4", "tqdm>=4\n  - toml\n")
    assert not changes(tmp_path)


def test_a_file_with_no_checksums_goes_by_times(tmp_path):
    text = re.sub(r"init_read:\n(  .*\n)+", "", initialised(tmp_path, FILES).text)
    make_project(tmp_path, {"envbuild.yaml": text, "requirements.txt": REQUIREMENTS + "toml"})
    os.utime(tmp_path / "envbuild.yaml", (1, 1))
    assert "toml is asked for" in changes(tmp_path)


def test_a_broken_manifest_stops_nothing(tmp_path):
    initialised(tmp_path, FILES)
    (tmp_path / "more.txt").unlink()
    assert "has no file more.txt" in changes(tmp_path)


@pytest.mark.parametrize(
    ("code", "gpu"), [("import tensorflow", None), ("import tensorflow", "H100"), ("tf.contrib", "A100")]
)
def test_the_environment_that_init_reports_is_that_of_the_file(tmp_path, code, gpu):
    """init builds it from the draft, without reading the file back."""
    earlier = "framework: torch\nvariables: {A: 'null', B: ''}\ndebian: [sox]\ncommand: a 'b c'\ncopy: [.]"
    files = FILES | {"train.py": f"import tensorflow as tf\n{code}", "envbuild.yaml": earlier}
    done = initialised(tmp_path, files, gpu=gpu, force=True)
    assert done.environment.command == ("a", "b c") and "sox" in done.environment.debian
    assert done.environment == load_project(str(tmp_path)).environment

"""What holds for every command."""

import pytest
from typer.main import get_command

from envbuild.cli.main import COMMANDS, app
from tests.support.cli import envbuild, envbuild_json


@pytest.mark.parametrize("error", ["RuntimeError: CUDA out of memory.", "ValueError: no such data set"])
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_login_in_a_quoted_line_is_left_out(error, flags):
    log = f"Traceback (most recent call last):\n{error} in https://ada:hunter2@data.example/a\n"
    done = envbuild("diagnose", "-", *flags, input=log)
    assert "https://data.example/a" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr


def test_a_command_whose_options_were_taken_for_ours_is_told_of_the_dashes():
    done = envbuild("run", "tf1.15-cu10.0", "python", "train.py", "--lr", "1")
    assert done.returncode == 2 and "Put -- before" in done.stderr


def test_help_cuts_no_summary_short():
    summaries = envbuild("--help", env={"COLUMNS": "80"}).stdout.partition("Commands:\n")[2].splitlines()
    assert len(summaries) == len(COMMANDS)
    assert not [line for line in summaries if line.endswith("...")]


@pytest.mark.parametrize(
    ("arguments", "key", "empty"),
    [
        (["list", "--gpu", "?"], "environments", []),
        (["show", "nonsense"], "environment", None),
        (["build"], "images", []),
        (["pull"], "images", []),
        (["validate", "./absent"], "device", None),
    ],
)
def test_a_refusal_has_the_keys_of_a_result(arguments, key, empty):
    code, report = envbuild_json(*arguments)
    assert (code, report["ok"], report[key]) == (2, False, empty)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_takes_verbose_and_json(name):
    options = [flag for option in get_command(app).commands[name].params for flag in option.opts]
    assert (options.count("--verbose"), options.count("--json")) == (1, 1)


@pytest.mark.parametrize(
    ("words", "shown"),
    [("--verbose memory", 1), ("memory --verbose", 1), ("--verbose memory --verbose", 1), ("memory", 0)],
)
def test_verbose_shows_once_what_a_subprocess_prints(tmp_path, words, shown):
    (tmp_path / "torch.py").write_text("print('from the child'); raise SystemExit(5)")
    options = "--cells", 8, "--features", 8, "--memory", 4, "--measure"
    done = envbuild(*words.split(), *options, env={"PYTHONPATH": str(tmp_path)})
    assert done.stderr.splitlines().count("from the child") == shown


def test_a_refusal_has_its_keys_after_verbose_too():
    assert envbuild_json("--verbose", "build", "--nonsense")[1]["images"] == []

"""Nothing that init writes or prints holds a project's secrets."""

import pytest

from envbuild.base.errors import BadInput
from tests.support.cli import envbuild
from tests.support.projects import initialised, make_project, messages

SECRET = "s3cretS3cret0s3cret"
TORCH = {"requirements-gpu.txt": "torch==2.0.1\n"}
PRIVATE = f"https://example.com/a-1.tar.gz?private_token={SECRET}"
LEAKS = {
    "conda-variables": ("environment.yml", f"dependencies: [numpy]\nvariables: {{COMET: {SECRET}}}"),
    "conda-channel": ("environment.yml", f"dependencies: ['https://example.com/t/{SECRET}/c::a b c d']"),
    "env": ("Dockerfile", f"FROM a\nENV GITHUB_PAT={SECRET} MYSQL_PWD={SECRET}\nENV OTHER {SECRET}"),
    "env-by-reference": ("Dockerfile", f"FROM a\nARG TOKEN={SECRET}\nENV MPLBACKEND=$TOKEN"),
    "arg-in-address": ("Dockerfile", f"FROM a\nARG KEY={SECRET}\nRUN pip install -i https://a.com/$KEY/ b"),
    "make": ("Dockerfile", f"FROM a\nRUN make all LICENCE={SECRET}"),
    "parameter": ("requirements.txt", f"a @ {PRIVATE}"),
    "unknown-parameter": ("requirements.txt", f"https://example.com/a-1.tar.gz?code={SECRET}"),
    "find-links": ("requirements.txt", f"--find-links https://me:{SECRET * 8}@example.com/wheels"),
    "careless-password": ("requirements.txt", f"git+https://me:{SECRET}#/x@example.com/a/b.git@main"),
    "index-folder": ("requirements.txt", f"--extra-index-url https://example.com/{SECRET}/simple"),
    "malformed": ("requirements.txt", f"a b https://me:{SECRET * 12}@example.com"),
    "pyproject": ("pyproject.toml", f"[project]\ndependencies = ['a @ {PRIVATE}']"),
    "poetry": ("pyproject.toml", f"[tool.poetry.dependencies]\na = {{url = '{PRIVATE}'}}"),
    "override": ("pyproject.toml", f"[tool.uv]\noverride-dependencies = ['a @ {PRIVATE}']"),
    "pipfile": ("Pipfile", f"[packages]\na = {{file = '{PRIVATE}'}}"),
    "pipfile-lock": ("Pipfile.lock", f'{{"default": {{"a": {{"git": "https://a.com/a?t={SECRET}"}}}}}}'),
    "setup-py": ("setup.py", f"from setuptools import setup\nsetup(install_requires=['a @ {PRIVATE}'])"),
    "setup-cfg": ("setup.cfg", f"token = {SECRET}"),
    "cog": ("cog.yaml", f"build: {{python_packages: ['a @ {PRIVATE}']}}"),
}


@pytest.mark.parametrize("case", LEAKS)
def test_a_secret_is_neither_written_nor_shown(tmp_path, case):
    try:
        done = initialised(tmp_path, TORCH | dict([LEAKS[case]]))
        shown = done.text + messages(done)
    except BadInput as error:
        shown = error.message
    assert "s3cret" not in shown
    assert LEAKS[case][0] in shown


def test_harmless_variables_are_carried_over_and_the_rest_are_named(tmp_path):
    dockerfile = """\
        FROM debian
        ARG MB=128
        ENV PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:$MB TORCH_CUDA_ARCH_LIST="7.5 8.6+PTX" MY_DEBUG=1
        ENV TOKENIZERS_PARALLELISM=false CUDA_VISIBLE_DEVICES=0 MYSQL_PWD=1 DATA=/data
        """
    done = initialised(tmp_path, TORCH | {"Dockerfile": dockerfile})
    assert done.environment.variables.items() >= {
        ("PYTORCH_CUDA_ALLOC_CONF", "max_split_size_mb:128"),
        ("TORCH_CUDA_ARCH_LIST", "7.5 8.6+PTX"),
        ("MY_DEBUG", "1"),
        ("TOKENIZERS_PARALLELISM", "false"),
    }
    for name in ("CUDA_VISIBLE_DEVICES", "MYSQL_PWD", "DATA"):
        assert name in messages(done) and name in done.text and name not in done.environment.variables


def test_dry_run_prints_the_very_file(tmp_path):
    addresses = "a @ git+ssh://git@example.com/a/a.git@v1\nb @ https://example.com/b-1.zip?raw=true\n"
    make_project(tmp_path, TORCH | {"requirements.txt": addresses})
    printed = envbuild("init", tmp_path, "--offline", "--dry-run").stdout
    assert envbuild("init", tmp_path, "--offline").returncode == 0
    assert printed.startswith((tmp_path / "envbuild.yaml").read_text())
    assert all(line in printed for line in addresses.splitlines())

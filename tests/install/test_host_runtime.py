"""`--runtime host` on the made-up mirror."""

import os
import subprocess
from pathlib import Path

from tests.support.cli import ENVBUILD, envbuild
from tests.support.mirror import MANIFEST


def on_host(project, script):
    return ["run", str(project), "--cpu", "--runtime", "host", "--", "sh", "-c", script]


def test_a_command_has_the_callers_folder_the_variables_and_a_lasting_home(made_up_project, envbuild_home):
    script = 'echo "$PWD $TF_CUDNN_RESET_RND_GEN_STATE ${PYTHONPATH:-none} $(command -v python)"'
    script += '; echo run >> ~/log; touch "$PYTHONUSERBASE/installed"; sleep 900 & exit 5'
    done = envbuild(*on_host(made_up_project, script), cwd=made_up_project, env={"PYTHONPATH": "/mine"})
    (folder,) = envbuild_home.glob("folders/*/")
    assert (done.returncode, done.stdout) == (5, f"{made_up_project} 1 none {folder}/bin/python\n"), (
        done.stderr
    )

    (folder / "opt/env/lib/libcudnn.so.7").unlink()
    done = envbuild(*on_host(made_up_project, 'cat ~/log "$PYTHONUSERBASE/installed"'), cwd=made_up_project)
    assert (done.returncode, done.stdout) == (0, "run\n"), done.stderr
    assert (folder / "opt/env/lib/libcudnn.so.7").exists()


def test_a_folder_in_use_is_neither_changed_nor_pruned(made_up_project, mirror, envbuild_home):
    mirror.add_wheel("extra", "1")
    prefix = 'echo "$ENVBUILD_PREFIX"'
    command = [*ENVBUILD, *on_host(made_up_project, f"{prefix}; read -r _")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=made_up_project
    ) as first:
        busy = Path(os.fsdecode(first.stdout.readline().strip()))
        (made_up_project / "envbuild.yaml").write_text(MANIFEST + "pip: [extra]\n")
        spare = Path(envbuild(*on_host(made_up_project, prefix), cwd=made_up_project).stdout.strip())
        assert [any(one.glob("opt/env/lib/*/*/extra.py")) for one in (busy, spare)] == [False, True]
        assert envbuild("prune", "made-up").returncode == 0
        assert list(envbuild_home.glob("folders/*/")) == [busy]
    assert envbuild("prune", "made-up").returncode == 0
    assert not list(envbuild_home.glob("folders/*/"))

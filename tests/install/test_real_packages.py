"""Real environments in plain folders, on this host and on a bare Debian 11."""

import json
import math
import os
import shutil
import struct
import subprocess
import sys
import sysconfig
import wave
from pathlib import Path

import pytest

import envbuild as package
from envbuild.base.http import ca_bundle
from envbuild.base.paths import IMAGES, cache_home
from envbuild.fetch.downloads import Downloads
from envbuild.fetch.tools import unpack_python, unpack_tools
from envbuild.model.lock import read_lock
from envbuild.sandbox.bubblewrap import find_bubblewrap
from tests.doctor.failing_driver import failing_driver
from tests.support.cli import causes_in, envbuild, envbuild_json

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600)]


def run(*command, code=0, **variables):
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == code, (done.stdout + done.stderr)[-3000:]
    return done.stdout if not code else done.stdout + done.stderr


@pytest.fixture
def prefix(tmp_path):
    yield tmp_path / "an env"
    shutil.rmtree(tmp_path / "an env", ignore_errors=True)


def test_tensorflow_1_serves_as_a_virtualenv(prefix, tmp_path):
    assert envbuild_json("install", "tf1.15-cu10.0", "--prefix", prefix)[1]["findings"] == []
    python, pip, check = (prefix / "bin" / name for name in ("python", "pip", "envbuild-check"))
    (leak := tmp_path / "home/.local/lib/python3.7/site-packages").mkdir(parents=True)
    (leak / "numpy.py").write_text("raise SystemExit('the wrong numpy')")
    report = json.loads(run(check, "--cpu", "--json", HOME=str(tmp_path / "home")))
    assert (report["ok"], report["device"]) == (True, "cpu")

    tools = "git --version; curl --version; openssl version; command -v openssl tput xz"
    as_child = run(python, "-c", "import os, sys; sys.exit(os.system(sys.argv[1]))", tools)
    assert run("sh", "-c", tools) == as_child == run("sh", "-c", f'. "$0"; {tools}', prefix / "bin/activate")

    run(pip, "install", "cowsay==6.0")
    assert str(prefix / "opt/envbuild/constraints.txt") in run(pip, "install", "tensorflow-cpu", code=1)
    assert envbuild("install", "tf1.15-cu10.0", "--prefix", prefix).returncode == 0
    assert "moo" in run(prefix / "bin/cowsay", "-t", "moo")
    (rival := prefix / "lib/python3.7/site-packages/tensorflow").mkdir()
    (rival / "__init__.py").write_text("__version__ = 'a CPU build'")
    assert run(python, "-c", "import tensorflow; print(tensorflow.__version__)") == "1.15.5\n"
    assert not {"cuda-library-missing", "cudnn-missing"} & set(
        causes_in(envbuild_json("doctor", "--python", python)[1])
    )
    run(python, "-m", "venv", tmp_path / "inner")
    assert "No module named 'cowsay'" in run(tmp_path / "inner/bin/python", "-c", "import cowsay", code=1)

    driver = failing_driver(tmp_path / "driver", [803])
    done = subprocess.run(
        [check, "--json"], env=os.environ | {"LD_LIBRARY_PATH": str(driver)}, capture_output=True
    )
    assert done.returncode == 1 and "driver-not-loaded" in causes_in(json.loads(done.stdout))
    assert (driver / "calls").exists()


def test_pytorch_compiles_with_the_locked_gcc_where_the_host_has_none(prefix, debian_11):
    on_debian_11(debian_11, prefix.parent, f"envbuild install torch2.6-cu12.4 --prefix '{prefix}'")
    report = json.loads(on_debian_11(debian_11, prefix.parent, f"'{prefix}/bin/envbuild-check' --cpu --json"))
    assert report["ok"]
    source = (
        '#include <cstdio>\n#include <string>\nextern "C" int size() { return std::string("four").size(); }'
    )
    (prefix.parent / "size.cpp").write_text(source)
    load = "python -c 'import ctypes; print(ctypes.CDLL(\"./size.so\").size())'"
    script = f". '{prefix}/bin/activate'; g++ -shared -fPIC size.cpp -o size.so; {load}"
    assert on_debian_11(debian_11, prefix.parent, script) == "4\n"


def test_coqui_stt_trains_on_a_debian_11_that_has_none_of_its_libraries(prefix, debian_11, tmp_path):
    rows = ["wav_filename,wav_filesize,transcript"]
    for pitch, transcript in enumerate(("a", "b", "a b", "ba"), 2):
        with wave.open(str(clip := tmp_path / f"{pitch}.wav"), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes(
                struct.pack("<16000h", *(int(8000 * math.sin(pitch * at / 20)) for at in range(16000)))
            )
        rows.append(f"{clip.name},{clip.stat().st_size},{transcript}")
    (tmp_path / "train.csv").write_text("\n".join(rows) + "\n")
    (tmp_path / "alphabet.txt").write_text(" \na\nb\n")
    options = "--train_files train.csv --alphabet_config_path alphabet.txt --checkpoint_dir checkpoints"
    script = f"""
        envbuild install coqui-stt1.4 --prefix '{prefix}'
        . '{prefix}/bin/activate'
        envbuild-check --cpu
        sox 2.wav 2.mp3
        python -c 'import opuslib, pyogg, soundfile; assert pyogg.PYOGG_OPUS_FILE_AVAIL'
        python -c 'import subprocess; subprocess.run(["ls"], check=True)'
        python -m coqui_stt_training.train {options} --epochs 1 --n_hidden 32 --train_batch_size 2
    """
    assert "Epoch 0" in on_debian_11(debian_11, tmp_path, script)
    assert list((tmp_path / "checkpoints").glob("train-*.index"))


def on_debian_11(root, folder, script):
    """As a user who is not root and can make no user namespace. envbuild runs on conda's Python."""
    lock = read_lock(IMAGES / "tf2.15-cu12.2/envbuild.lock")
    python = unpack_python(Downloads(), lock.conda)
    libraries = unpack_tools(Downloads(), [one for one in lock.tools if one.name == "libstdcxx"]) / "lib"
    if python.resolve().name != "python{}.{}".format(*sys.version_info):
        pytest.skip("envbuild's compiled dependencies are installed for another Python")
    code = Path(package.__file__).parents[2], sysconfig.get_path("purelib")
    options = [
        word
        for name in ("usr", "bin", "sbin", "lib", "lib64")
        for word in ("--ro-bind", root / name, f"/{name}")
    ]
    options += "--ro-bind", root / "etc/alternatives", "/etc/alternatives"
    options += "--ro-bind", root / "etc/ld.so.cache", "/etc/ld.so.cache"
    network = "/etc/resolv.conf", "/etc/hosts", "/etc/pip.conf", ca_bundle()
    options += [word for path in network for word in ("--ro-bind-try", path, path)]
    options += "--dev", "/dev", "--ro-bind", "/proc", "/proc", "--tmpfs", "/tmp"
    options += "--bind", cache_home(), cache_home(), "--bind", folder, folder, "--chdir", folder
    options += [word for path in code for word in ("--ro-bind", path, path)]
    options += "--unshare-user", "--disable-userns", "--uid", "4321", "--gid", "4321", "--cap-drop", "ALL"
    paths = f"LD_LIBRARY_PATH={libraries} PYTHONPATH={code[0]}/builder:{code[1]}"
    start = f'envbuild() {{ {paths} {python} -B -m envbuild "$@"; }}\n'
    bubblewrap = find_bubblewrap(overlay=False).command[0]
    variables = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "ENVBUILD_HOME": str(cache_home())}
    return run(bubblewrap, *options, "sh", "-ec", start + script, **variables)

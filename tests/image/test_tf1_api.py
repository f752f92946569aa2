"""The import hook, on a made-up TensorFlow. test_real_training.py tries it on the real one."""

import os
import subprocess
import sys
from pathlib import Path

import envbuild.image
from tests.support.projects import make_project

PACKAGES = {
    "tensorflow/__init__.py": "from tensorflow import compat, train\n__version__, where = '2.4.4', 'two'\n",
    "tensorflow/train.py": "",
    "tensorflow/python/__init__.py": "eager = True\n",
    "tensorflow/compat/__init__.py": "",
    "tensorflow/compat/v1/train.py": "Saver = 'one'\n",
    "tensorflow/compat/v1/__init__.py": """
        from . import train
        where = "one"
        def disable_v2_behavior():
            sys.modules["tensorflow.python"].eager = False
        import sys, tensorflow.python
        """,
    "keras.py": "import tensorflow as tf\n",
}


def passes(folder, script, **variables):
    path = f"{make_project(folder, PACKAGES)}:{Path(envbuild.image.__file__).parent / 'guest'}"
    command = [sys.executable, "-B", "-c", f"import sys, envbuild_tf1_api\n{script}"]
    subprocess.run(command, env=os.environ | variables | {"PYTHONPATH": path}, check=True)


def test_users_get_version_1_and_tensorflows_own_libraries_version_2(tmp_path):
    script = """
assert "tensorflow" not in sys.modules
from tensorflow.train import Saver
import keras, tensorflow as tf, tensorflow.compat.v1 as v1
from tensorflow.python import eager
assert (tf.where, v1.where, keras.tf.where, tf.train.Saver, eager) == ("one", "one", "two", "one", False)
assert tf.__version__ == "2.4.4" and not hasattr(tf, "contrib")
"""
    passes(tmp_path, script)


def test_it_can_be_turned_off(tmp_path):
    passes(tmp_path, "import tensorflow as tf; assert tf.where == 'two'", ENVBUILD_TF1_API="0")

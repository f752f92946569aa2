"""Real frameworks, on the CPU."""

import math
import os
import struct
import wave

import pytest

from tests.support.cli import envbuild
from tests.support.projects import make_project

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(3600), pytest.mark.usefixtures("docker_engine")]

VERSION_1_SCRIPT = """
    import sys
    assert "tensorflow" not in sys.modules

    from tensorflow.train import AdamOptimizer
    import numpy as np
    import tensorflow as tf
    import tensorflow.compat.v1 as v1
    import tensorflow.compat.v2 as v2
    import tensorflow.keras.layers
    from tensorflow import keras, placeholder
    from tensorflow.keras.layers import Dense
    from tensorflow.layers import dense
    from tensorflow.nn import rnn_cell
    from tensorflow.python.framework import ops

    tf.flags.DEFINE_integer("steps", 1, "")

    def main(_):
        assert tf.__version__[0] == "2" and not tf.executing_eagerly()
        assert tf.Session is v1.Session and not hasattr(v2, "Session") and ops.Graph is tf.Graph
        x = placeholder(tf.float32, [None, 5, 3])
        assert x.shape[1].value == 5
        outputs, _ = tf.nn.dynamic_rnn(rnn_cell.LSTMCell(8), x, dtype=tf.float32)
        loss = tf.reduce_mean(tf.square(dense(Dense(4)(tf.layers.dense(outputs, 4)), 1) - 1))
        step = AdamOptimizer(0.02).minimize(loss)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            feed = {x: np.ones((2, 5, 3))}
            losses = [session.run([loss, step], feed)[0] for _ in range(tf.app.flags.FLAGS.steps)]
            tf.train.Saver().save(session, "./model")
        assert losses[-1] < losses[0] / 2, losses

        model = keras.Sequential([tf.keras.layers.Dense(1, input_shape=[2])])
        model.compile("sgd", "mse")
        model.fit(np.ones((4, 2)), np.ones(4), verbose=0)
        regressor = tf.estimator.LinearRegressor([tf.feature_column.numeric_column("x")])
        regressor.train(lambda: ({"x": tf.constant([1.0])}, tf.constant([2.0])), steps=2)

    tf.app.run()
    """


def test_tensorflow_1_code_trains_after_init_for_an_rtx_4090(tmp_path):
    make_project(tmp_path, {"train.py": VERSION_1_SCRIPT})
    assert envbuild("init", "--gpu", "RTX 4090", cwd=tmp_path).returncode == 0
    done = envbuild("run", ".", "--cpu", "--", "python", "train.py", "--steps=30", cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
    assert (tmp_path / "model.index").exists()


def test_coqui_stt_trains_an_epoch_and_the_caller_owns_the_checkpoint(tmp_path):
    rows = ["wav_filename,wav_filesize,transcript"]
    for pitch, transcript in enumerate(("a", "b", "a b", "ba"), 2):
        clip = tmp_path / f"{pitch}.wav"
        with wave.open(str(clip), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            samples = [int(8000 * math.sin(pitch * at / 20)) for at in range(16000)]
            file.writeframes(struct.pack("<16000h", *samples))
        rows.append(f"{clip.name},{clip.stat().st_size},{transcript}")
    make_project(tmp_path, {"train.csv": "\n".join(rows) + "\n", "alphabet.txt": b" \na\nb\n"})
    options = "--train_files train.csv --alphabet_config_path alphabet.txt --checkpoint_dir checkpoints"
    train = f"python -m coqui_stt_training.train {options} --epochs 1 --n_hidden 32 --train_batch_size 2"
    done = envbuild("run", "coqui-stt1.4", "--cpu", "--", "sh", "-c", f"pip check && {train}", cwd=tmp_path)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    assert "Epoch 0" in done.stdout + done.stderr
    written = list((tmp_path / "checkpoints").glob("train-*.index"))
    assert written and {path.stat().st_uid for path in written} == {os.getuid()}

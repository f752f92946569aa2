"""Run by TensorFlow's own Python: takes the probe's LSTM checks down their cuDNN branch, emulated on the CPU.

The arguments are the kinds of batch that the kernel refuses. Prints each check's result and its calls.
"""

import json
import os
import sys
import tempfile

import cudnn_operations as emulated
import tensorflow as tf
from probe import backends, cudnn_log, trials
from probe.worker import Worker

if tf.__version__.startswith("1."):
    from tensorflow.contrib.cudnn_rnn.python.ops.cudnn_rnn_ops import gen_cudnn_rnn_ops as operations

    operations.cudnn_rnn, operations.cudnn_rnnv3 = emulated.rnn, emulated.rnnv3
    operations.cudnn_rnn_canonical_to_params = emulated.canonical_to_params
    operations.cudnn_rnn_params_to_canonical = emulated.params_to_canonical
    on_device = tf.device
    tf.device = lambda name: on_device("/cpu:0")
else:
    from tensorflow.python.eager import context
    from tensorflow.python.ops import gen_cudnn_rnn_ops as operations

    # Each release of Keras reaches the operations, and asks for a GPU, in one of these ways.
    operations.cudnn_rnn, operations.cudnn_rnnv3 = emulated.rnn, emulated.rnnv3
    for module in (operations, tf.raw_ops, tf.compat.v2.raw_ops):
        module.CudnnRNN, module.CudnnRNNV3 = emulated.rnn, emulated.rnnv3
    for config in (tf.config, tf.config.experimental, tf.compat.v2.config):
        config.list_logical_devices = lambda kind: [kind]
    context.num_gpus = lambda: 1

emulated.REFUSED.update(sys.argv[1:])
trials.FIELD_UNITS = 48
worker = Worker({"cudnn_logs": True, "environment": None})
worker.backend = backends.load("tensorflow", "7.5")
worker.describe = lambda: {"framework": {"cudnn": None}}
if tf.__version__.startswith("2."):  # TensorFlow 1 asks its session for the GPU.
    worker.backend.start()

results = {}
with tempfile.TemporaryDirectory() as folder:
    os.environ.update(cudnn_log.variables(os.path.join(folder, "log")))
    for check in worker.backend.checks():
        if check.startswith("lstm"):
            emulated.CALLS.clear()
            results[check] = dict(worker.take(check), calls=len(emulated.CALLS))
print(json.dumps(results))

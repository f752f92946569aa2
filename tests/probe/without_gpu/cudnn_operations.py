"""TensorFlow's cuDNN operations, emulated on the CPU by what cuDNN's and TensorFlow's references promise.

They share no code with the probe's reference. They take only the shapes that the real kernels take, put NaN
where those leave memory unwritten, and log the calls that the real kernels make.
"""

# ruff: noqa: B905

import os

import numpy as np
import tensorflow as tf

REFUSED = set()  # Of "padded", for which the kernel then raises as the real one does for a bad input.
CALLS = []


def _log(*names):
    CALLS.extend(names)
    with open(os.environ["CUDNN_LOGDEST_DBG"], "a") as log:
        log.writelines(f"I! CuDNN (v7605) function cudnn{name}() called:\n" for name in names)


def _regions(units, inputs):
    """The input's four matrices, the state's four, and eight biases. Gates: input, forget, cell, output."""
    return [(units, inputs)] * 4 + [(units, units)] * 4 + [(units,)] * 8


def _unpack(params, units, inputs):
    shapes = _regions(units, inputs)
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    assert params.shape == (ends[-1],)
    return [part.reshape(shapes[at]) for at, part in enumerate(np.split(params, ends[:-1]))]


def _sequence(x, h, c, parts):
    """One sequence. Returns its outputs, its last state, and a function that gives the gradients."""
    w, r, b = np.vstack(parts[:4]), np.vstack(parts[4:8]), np.hstack(parts[8:12]) + np.hstack(parts[12:])
    steps, y = [], []
    for frame in x:
        z = (w @ frame + r @ h + b).reshape(4, -1)
        gates = 1 / (1 + np.exp(-z))
        gates[2] = np.tanh(z[2])
        steps.append((frame, h, c, gates))
        c = gates[1] * c + gates[0] * gates[2]
        h = gates[3] * np.tanh(c)
        y.append(h)

    def backward(dy, dh, dc):
        dx, dw, dr, db = np.zeros_like(x), np.zeros_like(w), np.zeros_like(r), np.zeros_like(b)
        for t, (frame, h, c, (i, f, g, o)) in reversed(list(enumerate(steps))):
            squashed = np.tanh(f * c + i * g)
            dh = dh + dy[t]
            dc = dc + dh * o * (1 - squashed**2)
            slopes = np.hstack([i * (1 - i), f * (1 - f), 1 - g**2, o * (1 - o)])
            dz = np.hstack([dc * g, dc * c, dc * i, dh * squashed]) * slopes
            dw, dr, db = dw + np.outer(dz, frame), dr + np.outer(dz, h), db + dz
            dx[t], dh, dc = dz @ w, dz @ r, dc * f
        return dx, np.hstack([dw.ravel(), dr.ravel(), db, db])

    return np.array(y), h, c, backward


def _run(x, h, c, params, lengths):
    assert h.shape == c.shape == (1, x.shape[1], h.shape[2]) and lengths.shape == (x.shape[1],)
    x, h, c, params = (one.astype("float64") for one in (x, h, c, params))
    parts = _unpack(params, h.shape[2], x.shape[2])
    return [_sequence(x[:length, at], h[0, at], c[0, at], parts) for at, length in enumerate(lengths)]


def _padded(sequences, like):
    whole = np.full((*like.shape[:2], sequences[0].shape[1]), np.nan, like.dtype)
    for at, sequence in enumerate(sequences):
        whole[: len(sequence), at] = sequence
    return whole


def _in_numpy(function, inputs, dtypes):
    call = getattr(tf, "numpy_function", None) or tf.py_func
    return call(function, list(inputs), dtypes)


def rnnv3(input, input_h, input_c, params, sequence_lengths, is_training=True, time_major=True, **options):
    assert options in ({}, {"rnn_mode": "lstm"}) and sequence_lengths.dtype == tf.int32
    assert input.dtype == input_h.dtype == input_c.dtype == params.dtype
    if "padded" in REFUSED and min(sequence_lengths) != max(sequence_lengths):
        raise tf.errors.InvalidArgumentError(None, None, "The emulation refuses padding.")

    def by_time(tensor):
        """With time_major=False the state's first two axes are swapped too."""
        return tensor if time_major else tf.transpose(tensor, [1, 0, 2])

    def forward(x, *others):
        _log("RNNForwardTrainingEx" if is_training else "RNNForwardInferenceEx")
        y, h, c, _ = zip(*_run(x, *others))
        return _padded(y, x), np.array([h], x.dtype), np.array([c], x.dtype)

    def backward(dy, dh, dc, x, *others):
        _log("RNNBackwardDataEx", "RNNBackwardWeightsEx")
        dx, dparams = zip(
            *(one[3](dy[:, at], dh[0, at], dc[0, at]) for at, one in enumerate(_run(x, *others)))
        )
        return _padded(dx, x), sum(dparams).astype(x.dtype)

    @tf.custom_gradient
    def layer(x, params):
        inputs = x, by_time(input_h), by_time(input_c), params, sequence_lengths

        def gradients(*of_outputs):
            assert is_training
            return _in_numpy(backward, (*of_outputs, *inputs), [x.dtype] * 2)

        return _in_numpy(forward, inputs, [x.dtype] * 3), gradients

    return (*map(by_time, layer(by_time(input), params)), None, None)


def rnn(input, input_h, input_c, params, **options):
    lengths = tf.fill([tf.shape(input)[1]], tf.shape(input)[0])
    return rnnv3(input, input_h, input_c, params, lengths, **options)[:4]


def canonical_to_params(num_layers, num_units, input_size, weights, biases):
    def pack(layers, units, inputs, *parts):
        assert layers == 1 and [part.shape for part in parts] == _regions(units, inputs)
        return np.hstack([part.ravel() for part in parts])

    return _in_numpy(pack, (num_layers, num_units, input_size, *weights, *biases), weights[0].dtype)


def params_to_canonical(num_layers, num_units, input_size, params, num_params):
    parts = _in_numpy(_unpack, (params, num_units, input_size), [params.dtype] * 2 * num_params)
    return parts[:num_params], parts[num_params:]

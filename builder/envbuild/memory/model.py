"""A network's shape, and what training it keeps on the GPU."""

from collections.abc import Callable
from dataclasses import dataclass, replace

FLOAT = 4


@dataclass(frozen=True)
class Topology:
    layers: int
    cells: int  # In each direction.
    features: int
    bidirectional: bool
    outputs: int
    labels: int  # In the longest transcript, for CTC.

    @property
    def directions(self) -> int:
        return 2 if self.bidirectional else 1

    @property
    def width(self) -> int:
        """Of a layer's output."""
        return self.directions * self.cells

    @property
    def inputs(self) -> list[int]:
        """The width of each layer's input."""
        return [self.features] + [self.width] * (self.layers - 1)

    @property
    def lstm_weights(self) -> int:
        return sum(self.directions * 4 * self.cells * (width + self.cells + 2) for width in self.inputs)

    @property
    def weights(self) -> int:
        return self.lstm_weights + (self.width + 1) * self.outputs


@dataclass(frozen=True)
class Use:
    what: str
    fixed_bytes: int = 0
    bytes_per_frame: int = 0

    def at(self, frames: int) -> int:
        return self.fixed_bytes + self.bytes_per_frame * frames


_PITCH = 512  # cudaMallocPitch starts each row of a matrix at a multiple of this.
_LIBRARY_SCRATCH = 128 << 20  # What cuBLAS and cuDNN take whatever the batch.
_DEEPSPEECH_WINDOW = 19  # A frame, and nine on each side of it.


@dataclass(frozen=True)
class Toolkit:
    uses: Callable[[Topology], list[Use]]
    setting: str  # With {frames} or {batch}.
    sequence_frames: int  # A usual longest sequence.


def _row(columns: int) -> int:
    return -(-columns * FLOAT // _PITCH) * _PITCH


def _eesen(net: Topology) -> list[Use]:
    """Every buffer is a member of its layer or of the net, so all stay allocated for the whole batch."""
    # Seven blocks: four gates, the cell, its tanh and the output.
    states = net.layers * net.directions * _row(7 * net.cells)
    between = sum(map(_row, (*net.inputs, net.width)))
    return [
        Use("weights and their updates", 2 * net.weights * FLOAT),
        Use("gates and states", 0, states),
        Use("their derivatives", 0, states),
        Use("layers' inputs and their derivatives", 0, 2 * between),
        Use("copies of the batch and of one layer's output", 0, _row(net.features) + _row(net.width)),
        Use("output layer and CTC", 0, 9 * _row(net.outputs) + 2 * _row(2 * net.labels + 1)),
    ]


def _kaldi(net: Topology) -> list[Use]:
    """nnet3's fast-lstm-layer: one affine component, the nonlinearity, and truncation."""
    cells = net.cells
    affine_inputs = [_row(width + cells) for width in net.inputs]
    gathered = [row + _row(4 * cells) for row in affine_inputs]
    states = net.layers * (_row(5 * cells) + _row(2 * cells))
    return [
        Use("weights and their updates", 2 * net.weights * FLOAT),
        Use("layers' inputs", 0, net.directions * sum(affine_inputs) + _row(net.width)),
        Use("gates and states", 0, net.directions * states),
        Use("inputs and derivatives, gathered for the update", 0, net.directions * sum(gathered)),
        Use("natural gradient's copy of one layer", 0, max(gathered)),
        Use("output layer", 0, 4 * _row(net.outputs)),
    ]


def _cudnn_reserve(net: Topology) -> Use:
    """Four gates and the cell of each layer, and the outputs between layers."""
    return Use("cuDNN's reserve: gates and states", 0, (6 * net.layers - 1) * net.width * FLOAT)


def _cudnn_workspace(net: Topology) -> Use:
    """cuDNN is closed, so this is what version 9 was seen to ask for. It serves one layer at a time."""
    per_frame = (14 if net.bidirectional else 5) * net.cells + net.features
    return Use("cuDNN's workspace", net.lstm_weights * FLOAT + _LIBRARY_SCRATCH, per_frame * FLOAT)


def _deepspeech(given: Topology) -> list[Use]:
    """Its shape is fixed: three dense layers, one LSTM and a fourth dense layer, all n_hidden wide."""
    hidden, window = given.cells, _DEEPSPEECH_WINDOW * given.features
    lstm = replace(given, layers=1, features=hidden, bidirectional=False)
    dense_weights = hidden * (window + 3 * hidden + given.outputs)
    return [
        # The dense layers' own variables, and Adam's for them, are kept on the host.
        Use("dense weights and their gradients", 2 * dense_weights * FLOAT),
        Use("LSTM's weights, gradients and Adam's moments", 4 * lstm.lstm_weights * FLOAT),
        Use("windows of features, and their transpose", 0, 2 * window * FLOAT),
        Use("dense layers: ReLU, clip, dropout's mask and output", 0, 4 * 4 * hidden * FLOAT),
        _cudnn_reserve(lstm),
        _cudnn_workspace(lstm),
        Use("LSTM's output, its two gradients, and the logits", 0, (3 * hidden + 2 * given.outputs) * FLOAT),
    ]


def _pytorch(net: Topology) -> list[Use]:
    """nn.LSTM and nn.Linear, trained with Adam."""
    workspace = _cudnn_workspace(net)
    loss = 3 * net.outputs * FLOAT  # Log-softmax and two gradients, all freed before cuDNN works again.
    return [
        Use("weights, gradients and Adam's moments", 4 * net.weights * FLOAT),
        Use("the batch and its gradient", 0, 2 * net.features * FLOAT),
        _cudnn_reserve(net),
        Use("LSTM's output and its gradient, and the scores", 0, (2 * net.width + net.outputs) * FLOAT),
        Use("cuDNN's workspace, or the loss", workspace.fixed_bytes, max(workspace.bytes_per_frame, loss)),
    ]


TOOLKITS = {
    "eesen": Toolkit(
        _eesen, "--frame-num-limit {frames} (--frame-limit for train-ctc-parallel itself)", 1500
    ),
    "kaldi": Toolkit(_kaldi, "--trainer.num-chunk-per-minibatch {batch}", 200),
    "deepspeech": Toolkit(_deepspeech, "--train_batch_size {batch}", 750),
    "pytorch": Toolkit(_pytorch, "batch_size={batch}", 1500),
}

from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import anchorjax as aj
from anchorjax.frameworks.common.source import Source
from experiments.training.layers import read_layers, yolov3
from experiments.training.network import forward
from experiments.training.weights import read_weights, starting_weights

CFG = """[net]
[convolutional] \n filters=4 \n size=3 \n pad=1 \n batch_normalize=1 \n activation=leaky
[convolutional] \n filters=4 \n size=3 \n pad=1 \n groups=4 \n stride=2 \n activation=linear
[maxpool] \n size=2 \n stride=1
[dropout]
[shortcut] \n from=-3
[upsample]
[route] \n layers=-1,0
[convolutional] \n filters=6 \n groups=2 \n activation=linear
[yolo] \n classes=1
"""
SHAPES = [(4, 4), (4, 3, 3, 3), (4,), (4, 3, 3), (6,), (2, 3, 4)]  # Of the numbers in its weights file.


def layers_of(text, classes=None):
    return read_layers(Source(Path("a.cfg"), text), classes)


def write_weights(path, arrays, header=(0, 2, 0, 0, 0)):
    path.write_bytes(np.int32(header).tobytes() + b"".join(np.float32(array).tobytes() for array in arrays))
    return path


def head_shapes(layers, weights, images):
    heads, _ = jax.eval_shape(partial(forward, layers), weights, np.zeros(images, np.float32))
    return [head.shape for head in heads]


def test_full_size_has_the_published_layers_outputs_and_parameters():
    weights = starting_weights(layers := yolov3(20), 0)
    assert head_shapes(layers, weights, (1, 416, 416, 3)) == [(1, side, side, 75) for side in (13, 26, 52)]
    assert round(sum(leaf.size for leaf in jax.tree.leaves(weights.convolutions)) / 1e6, 1) == 61.6
    assert (len(layers), len(weights.convolutions), len(weights.moments)) == (107, 75, 72)


@pytest.mark.parametrize(("width", "depth"), [(0.01, 0), (0.3, 0.6)])
def test_a_scaled_network_keeps_its_strides(width, depth):
    layers = yolov3(2, width, depth)
    shapes = head_shapes(layers, starting_weights(layers, 0), (2, 64, 96, 3))
    assert shapes == [(2, 2, 3, 21), (2, 4, 6, 21), (2, 8, 12, 21)]


@pytest.mark.parametrize(("training", "header"), [(False, (0, 2, 0, 0, 0)), (True, (0, 1, 0, 0))])
def test_every_kind_of_layer_against_numpy(training, header, tmp_path):
    def windows(x, size, ends, fill=0):
        padded = np.pad(x, ((0, 0), ends, ends, (0, 0)), constant_values=fill)
        return sliding_window_view(padded, (size, size), axis=(1, 2))

    rng = np.random.default_rng(0)
    arrays, images = [rng.normal(size=shape) for shape in SHAPES], rng.random((2, 4, 6, 3), np.float32)
    arrays[0][3] **= 2
    (shift, scale, mean, variance), kernel, deep_shift, deep_kernel, last_shift, last_kernel = arrays
    x = np.einsum("nyxcij,ocij->nyxo", windows(images, 3, (1, 1)), kernel)
    mean, variance = (x.mean((0, 1, 2)), x.var((0, 1, 2))) if training else (mean, variance)
    x = (x - mean) / np.sqrt(variance + 1e-5) * scale + shift
    first = np.where(x > 0, x, x / 10)
    x = np.einsum("nyxcij,cij->nyxc", windows(first, 3, (1, 1))[:, ::2, ::2], deep_kernel) + deep_shift
    x = (x + windows(x, 2, (0, 1), -np.inf).max((-2, -1))).repeat(2, 1).repeat(2, 2)
    expected = np.concatenate([x @ last_kernel[0].T, first @ last_kernel[1].T], axis=-1) + last_shift

    weights = read_weights(write_weights(tmp_path / "a.weights", arrays, header), layers := layers_of(CFG))
    with jax.default_matmul_precision("highest"):
        (head,), _ = jax.jit(partial(forward, layers, training=training))(weights, images)
    np.testing.assert_allclose(head, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("arrays", "kept"), [(2, [0]), (6, [0, 1])])
def test_pretrained_layers_are_kept_and_the_heads_are_new(arrays, kept, tmp_path):
    path = write_weights(tmp_path / "a.weights", [np.full(shape, 7) for shape in SHAPES[:arrays]])
    weights = starting_weights(layers_of(CFG, classes=3), 0, read_weights(path, layers_of(CFG)))
    assert [index for index, own in weights.convolutions.items() if (own.kernel == 7).all()] == kept
    assert (weights.moments[0] == 7).all() and weights.convolutions[7].shift.tolist() == [0] * 4 + [-5] + [
        0
    ] * 3


@pytest.mark.parametrize("shapes", [[], SHAPES[:3], [*SHAPES, 1]])
def test_weights_of_another_network_are_refused(shapes, tmp_path):
    with pytest.raises(aj.InputError, match="does not hold the weights of this cfg"):
        read_weights(write_weights(tmp_path / "a.weights", map(np.ones, shapes)), layers_of(CFG))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("leaky", "mish", "line 7: the trainer has no activation .mish"),
        ("[dropout]", "[sam]", "no layer .sam"),
        ("layers=-1,0", "layers=-1 \n groups=2", "no groups in a .route"),
        ("from=-3", "from=9", "not before this one"),
        ("filters=4 \n size=3 \n pad=1 \n groups=4", "filters=4 \n groups=3", "groups must divide"),
        ("[net]", "[net] \n channels=1", "channels=3"),
    ],
)
def test_what_the_network_cannot_compute_is_refused(old, new, message):
    with pytest.raises(aj.InputError, match=message):
        layers_of(CFG.replace(old, new))

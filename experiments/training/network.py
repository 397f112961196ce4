"""The forward pass through a list of Darknet's layers."""

from itertools import product

import jax
import jax.numpy as jnp
from jax import Array

from experiments.training.layers import Layer, Layers
from experiments.training.weights import Convolution, Weights

_EPSILON = 1e-5  # Darknet adds it to each variance.


def forward(
    layers: Layers, weights: Weights, images: Array, *, training: bool = False
) -> tuple[list[Array], dict[int, Array]]:
    """Return each head's (N, H, W, A × (5 + classes)) logits in the cfg's order, and the moments used.

    Args:
        layers: The network. Its dropout layers drop nothing.
        weights: Its weights.
        images: (N, H, W, 3) RGB from 0 to 1. The convolutions run in their precision.
        training: Whether to normalise by the batch's own moments, and not by those of the weights.
    """
    outputs, moments = [images], {}
    for index, layer in enumerate(layers):
        x, *others = (outputs[place] for place in layer.inputs)
        match layer.kind:
            case "convolutional":
                own = weights.convolutions[index]
                x = _convolve(x.astype(images.dtype), own.kernel.astype(images.dtype), layer)
                if layer.normalised:
                    moments[index] = _moments_of(x) if training else weights.moments[index]
                x = _scale_and_shift(x, own, moments.get(index))
            case "maxpool":
                window, strides = ((1, side, side, 1) for side in (layer.size, layer.stride))
                x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, strides, _padding(layer))
            case "upsample":
                x = x.repeat(layer.stride, 1).repeat(layer.stride, 2)
            case "route":
                x = jnp.concatenate([x, *others], axis=-1)
            case "shortcut":
                x = sum(others, x)
        outputs.append(x if layer.slope == 1 else jax.nn.leaky_relu(x, layer.slope))
    return [x for x, layer in zip(outputs[1:], layers, strict=True) if layer.kind == "yolo"], moments


def _padding(layer: Layer) -> list[tuple[int, int]]:
    ends = (layer.padding // 2, layer.padding - layer.padding // 2)
    return [(0, 0), ends, ends, (0, 0)]


def _convolve(x: Array, kernel: Array, layer: Layer) -> Array:
    if layer.groups == x.shape[-1] == layer.channels and jax.default_backend() == "cpu":
        return _depthwise(jnp.pad(x, _padding(layer)), kernel, layer.stride)
    layout, strides = ("NHWC", "HWIO", "NHWC"), (layer.stride,) * 2
    y = jax.lax.conv_general_dilated(
        x, kernel, strides, _padding(layer)[1:3], None, None, layout, layer.groups
    )
    return y.astype(jnp.float32)


def _depthwise(padded: Array, kernel: Array, stride: int) -> Array:
    """Add shifted copies. On a CPU, that trains about 25 times as fast as a grouped convolution."""
    rows, columns = (side - len(kernel) + 1 for side in padded.shape[1:3])
    return sum(
        padded[:, y : y + rows : stride, x : x + columns : stride] * kernel[y : y + 1, x : x + 1]
        for y, x in product(range(len(kernel)), repeat=2)
    )


def _moments_of(x: Array) -> Array:
    mean = x.mean(axis=(0, 1, 2))
    return jnp.stack([mean, jnp.maximum((x * x).mean(axis=(0, 1, 2)) - mean**2, 0)])


def _scale_and_shift(x: Array, own: Convolution, moments: Array | None) -> Array:
    if moments is None:
        return x + own.shift[None, None, None]
    gain = own.scale * jax.lax.rsqrt(moments[1] + _EPSILON)
    return x * gain[None, None, None] + (own.shift - moments[0] * gain)[None, None, None]

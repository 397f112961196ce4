"""A network's weights: drawn at random, or read from a Darknet file."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import anchorjax as aj
from anchorjax.base.files import naming
from experiments.training.layers import Layers, channels_into

_OBJECT_LOGIT = -5.0  # Nearly every slot is empty, so the heads start by saying so.


class Convolution(NamedTuple):
    """A (size, size, inputs of a group, outputs) kernel, and each output's shift and any scale."""

    kernel: Any
    shift: Any
    scale: Any = None


class Weights(NamedTuple):
    """By the layer's index: what is trained, and the (2, channels) mean and variance that normalise it."""

    convolutions: dict[int, Convolution]
    moments: dict[int, Any]


def _kernel_shapes(layers: Layers) -> Iterator[tuple[int, tuple[int, int, int, int]]]:
    for index, layer in enumerate(layers):
        if layer.kind == "convolutional":
            yield (
                index,
                (layer.size, layer.size, channels_into(layers, index) // layer.groups, layer.channels),
            )


def starting_weights(layers: Layers, seed: int, pretrained: Weights | None = None) -> Weights:
    """Return the pretrained weights, with random ones for the heads and for the layers that they lack."""
    rng, weights = np.random.default_rng(seed), Weights({}, {})
    known, masks = (
        pretrained or Weights({}, {}),
        {x - 1: head.mask for x, head in enumerate(layers) if head.mask},
    )
    for index, shape in _kernel_shapes(layers):
        noise, shift = rng.standard_normal(shape, np.float32), np.zeros(shape[-1], np.float32)
        scale = np.ones_like(shift) if layers[index].normalised else None
        if index in masks:
            shift.reshape(len(masks[index]), -1)[:, 4] = _OBJECT_LOGIT
        is_known = index in known.convolutions and index not in masks
        drawn = Convolution(noise * (0.01 if index in masks else math.prod(shape[:3]) ** -0.5), shift, scale)
        weights.convolutions[index] = known.convolutions[index] if is_known else drawn
        if layers[index].normalised:
            weights.moments[index] = (
                known.moments[index] if is_known else np.zeros((2, shape[-1]), np.float32)
            )
    return weights


def read_weights(path: Path, layers: Layers) -> Weights:
    """Read a `.weights` file. It may hold only the first layers, as darknet53.conv.74 does.

    Raises:
        InputError: It cannot be read, or its length does not fit the layers.
    """
    with naming(str(path)):
        numbers = np.fromfile(path, "<f4")
    # After the version's three numbers comes a count of images, which has 64 bits since version 0.2.
    is_long = tuple(numbers[:2].view("<i4")) >= (0, 2)
    numbers, weights = numbers[4 + is_long :], Weights({}, {})
    for index, shape in _kernel_shapes(layers):
        start = shape[-1] * (4 if layers[index].normalised else 1)
        if len(numbers) < (end := start + math.prod(shape)):
            break
        vectors, kernel, numbers = np.split(numbers, [start, end])
        vectors, kernel = vectors.reshape(-1, shape[-1]), kernel.reshape(shape[::-1]).transpose(2, 3, 1, 0)
        weights.convolutions[index] = Convolution(kernel, *vectors[:2])
        if layers[index].normalised:
            weights.moments[index] = vectors[2:]
    if len(numbers) or not weights.convolutions:
        raise aj.InputError(
            f"{path} does not hold the weights of this cfg: its length does not fit the layers. Give the cfg "
            "that it was trained with, with its own classes. The trainer makes new heads for yours"
        )
    return weights

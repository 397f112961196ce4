"""YOLOv3 in Equinox: Darknet-53 and its three-level pyramid, with adjustable width and depth."""

from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

STRIDES = (8, 16, 32)
ANCHORS_PER_LEVEL = 3
_STAGES = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))  # Channels, and residual blocks.
_OBJECT_LOGIT = -5.0  # Nearly every slot is empty, so the heads start by saying so.


class Moments:
    """The statistics of batch normalisation, layer by layer, for one pass through the network.

    Attributes:
        used: The (2, channels) mean and variance that each layer used: those `given`, or else the batch's.
    """

    def __init__(self, given: Sequence[Array] | None) -> None:
        self.given = given
        self.used: list[Array] = []

    def of(self, x: Array) -> Array:
        """Return the next layer's mean and variance."""
        if self.given is None:
            mean = x.mean(axis=(0, 1, 2))
            self.used.append(jnp.stack([mean, jnp.maximum((x * x).mean(axis=(0, 1, 2)) - mean**2, 0)]))
        else:
            self.used.append(self.given[len(self.used)])
        return self.used[-1]


def _convolve(x: Array, kernel: Array, stride: int = 1) -> Array:
    padding, layout = [(len(kernel) // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
    y = jax.lax.conv_general_dilated(x, kernel.astype(x.dtype), (stride, stride), padding, None, None, layout)
    return y.astype(jnp.float32)


def _per_channel(values: Array) -> Array:
    return values[None, None, None]


class Unit(eqx.Module):
    """A convolution, batch normalisation and LeakyReLU."""

    kernel: Array
    scale: Array
    shift: Array
    stride: int = eqx.field(static=True)

    def __init__(
        self, rng: np.random.Generator, inputs: int, outputs: int, side: int, stride: int = 1
    ) -> None:
        noise = rng.standard_normal((side, side, inputs, outputs), np.float32)
        self.kernel = noise / (side * inputs**0.5)
        self.scale, self.shift = np.ones(outputs, np.float32), np.zeros(outputs, np.float32)
        self.stride = stride

    def __call__(self, x: Array, moments: Moments) -> Array:
        """Map (N, H, W, inputs) to (N, H / stride, W / stride, outputs)."""
        y = _convolve(x, self.kernel, self.stride)
        mean, variance = moments.of(y)
        gain = self.scale * jax.lax.rsqrt(variance + 1e-5)
        y = y * _per_channel(gain) + _per_channel(self.shift - mean * gain)
        return jax.nn.leaky_relu(y, 0.1).astype(x.dtype)


class Stage(eqx.Module):
    """A strided convolution in place of pooling, then residual blocks."""

    down: Unit
    blocks: list[tuple[Unit, Unit]]

    def __init__(self, rng: np.random.Generator, inputs: int, outputs: int, blocks: int) -> None:
        half = outputs // 2
        self.down = Unit(rng, inputs, outputs, 3, stride=2)
        self.blocks = [(Unit(rng, outputs, half, 1), Unit(rng, half, outputs, 3)) for _ in range(blocks)]

    def __call__(self, x: Array, moments: Moments) -> Array:
        """Halve the grid."""
        x = self.down(x, moments)
        for squeeze, expand in self.blocks:
            x += expand(squeeze(x, moments), moments)
        return x


class Branch(eqx.Module):
    """One level of the pyramid. All but the coarsest take in the features of the level above."""

    lateral: Unit | None
    trunk: list[Unit]
    widen: Unit
    kernel: Array
    bias: Array

    def __init__(self, rng: np.random.Generator, inputs: int, above: int, pairs: int, classes: int) -> None:
        half = inputs // 2
        self.lateral = Unit(rng, above, half, 1) if above else None
        self.trunk = [Unit(rng, inputs + (half if above else 0), half, 1)]
        for _ in range(pairs):
            self.trunk += [Unit(rng, half, inputs, 3), Unit(rng, inputs, half, 1)]
        self.widen = Unit(rng, half, inputs, 3)
        self.bias = np.tile(np.float32([0, 0, 0, 0, _OBJECT_LOGIT, *[0] * classes]), ANCHORS_PER_LEVEL)
        self.kernel = 0.01 * rng.standard_normal((1, 1, inputs, len(self.bias)), np.float32)

    def __call__(self, x: Array, above: Array | None, moments: Moments) -> tuple[Array, Array]:
        """Return the level's logits, and its features for the level below."""
        if self.lateral is not None:
            x = jnp.concatenate([self.lateral(above, moments).repeat(2, 1).repeat(2, 2), x], axis=-1)
        for unit in self.trunk:
            x = unit(x, moments)
        return _convolve(self.widen(x, moments), self.kernel) + _per_channel(self.bias), x


class YoloV3(eqx.Module):
    """The network of Redmon and Farhadi (arXiv 1804.02767), when `width` and `depth` are 1.

    `width` multiplies the channels, and `depth` each count of layers that keep their grid. Counts are
    rounded, so a shallow network has no such layer on the finest grids, where they cost the most.
    Weights are drawn on the host, so that building a network compiles nothing.
    """

    stem: Unit | None
    stages: list[Stage]
    branches: list[Branch]

    def __init__(self, classes: int, *, width: float = 1.0, depth: float = 1.0, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        channels = [max(2 * round(full * width / 2), 2) for full in (32, *(full for full, _ in _STAGES))]
        self.stem = Unit(rng, 3, channels[0], 3) if round(depth) else None
        channels[0] = channels[0] if self.stem else 3
        self.stages = [
            Stage(rng, inputs, outputs, round(blocks * depth))
            for inputs, outputs, (_, blocks) in zip(channels[:-1], channels[1:], _STAGES, strict=True)
        ]
        aboves = (0, channels[-1] // 2, channels[-2] // 2)
        self.branches = [
            Branch(rng, inputs, above, round(2 * depth), classes)
            for inputs, above in zip(channels[:-4:-1], aboves, strict=True)
        ]

    def __call__(
        self, images: Array, given: Sequence[Array] | None = None
    ) -> tuple[list[Array], list[Array]]:
        """Return the (N, H, W, 3 × (5 + classes)) logits, finest level first, and the moments that it used.

        Args:
            images: (N, H, W, 3), with sides that 32 divides. The convolutions run in their precision.
            given: Each layer's moments, for inference. Without them the batch's own are used.
        """
        moments = Moments(given)
        features = [self.stem(images, moments) if self.stem else images]
        for stage in self.stages:
            features.append(stage(features[-1], moments))
        heads, above = [], None
        for branch in self.branches:
            head, above = branch(features.pop(), above, moments)
            heads.append(head)
        return heads[::-1], moments.used

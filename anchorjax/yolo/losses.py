"""What the YOLO losses share: their result, the check of their heads, and cross-entropy."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.base.arguments import FARTHEST
from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_array, as_float, require_labels
from anchorjax.yolo.coding import Style
from anchorjax.yolo.records import LevelTargets, Targets


class Loss(NamedTuple):
    """A loss, and the three weighted parts that add up to it. All are scalars."""

    total: Array
    box: Array
    objectness: Array
    classes: Array


def checked_heads(heads: Any, targets: Targets) -> tuple[Array, ...]:
    """Return the heads as arrays, once their shapes and classes are known to fit the targets."""
    arrays = tuple(as_array(head, "a head") for head in (heads if isinstance(heads, Sequence) else [heads]))
    if len(arrays) != len(targets.levels):
        raise InputError(f"the targets have {len(targets.levels)} levels; got {len(arrays)} heads")
    counts = {_count_classes(*pair, targets.batch_shape) for pair in zip(arrays, targets.levels, strict=True)}
    if len(counts) > 1:
        raise InputError(f"all heads must have the same number of classes; got {sorted(counts)}")
    require_labels(targets.labels, targets.usable, first=0, count=max(counts.pop(), 1))
    return arrays


def _count_classes(head: Array, level: LevelTargets, batch_shape: tuple[int, ...]) -> int:
    cells, anchors = (*batch_shape, *level.grid.shape_wh[::-1]), level.anchors.shape[-2]
    channels = math.prod(head.shape[len(cells) :]) // anchors
    if channels < 5 or head.shape not in ((*cells, anchors, channels), (*cells, anchors * channels)):
        start = ", ".join(map(str, cells))
        raise InputError(
            f"the head at stride {level.grid.stride_xy[0]:g} must have shape ({start}, {anchors}, 5 + C) "
            f"or ({start}, {anchors} × (5 + C)); got {head.shape}"
        )
    return channels - 5


def by_slot(head: Array, level: LevelTargets) -> Array:
    """Return a head as (..., H, W, A, 5 + C)."""
    return as_float(head).reshape(*head.shape[: level.anchors.ndim], level.anchors.shape[-2], -1)


def bounded(logits: Array) -> Array:
    """Return logits within a range whose squares are finite."""
    return jnp.clip(logits, -FARTHEST, FARTHEST)


@jax.custom_jvp
def softplus(logits: Array) -> Array:
    """Return ln(1 + eˣ) without `log1p`, which is slow on a CPU."""
    small = jnp.exp(-jnp.abs(logits))
    series = small * (1 - small * (1 / 2 - small / 3))  # Where 1 + small would lose digits.
    return jnp.maximum(logits, 0) + jnp.where(small < 0.01, series, jnp.log(1 + small))


softplus.defjvps(lambda tangent, _, logits: tangent * jax.nn.sigmoid(logits))


def cross_entropy(logits: Array, target: Array) -> Array:
    """Return the binary cross-entropy of each logit."""
    return softplus(logits) - target * logits


def class_loss(logits: Array, target: Array, style: Style) -> Array:
    """Return the cross-entropy over the last axis: of a softmax or of sigmoids, as the style has it."""
    losses = -target * jax.nn.log_softmax(logits) if style.region else cross_entropy(logits, target)
    return losses.sum(axis=-1)

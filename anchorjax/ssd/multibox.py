"""SSD's loss, with hard-negative mining."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.base.arguments import FARTHEST
from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_array, as_float, require_labels
from anchorjax.ssd.matching import Targets


class Loss(NamedTuple):
    """A loss, and the two parts that add up to it. All are scalars."""

    total: Array
    box: Array
    classes: Array


def loss(offsets: Any, logits: Any, targets: Targets, *, negative_ratio: Any = 3.0) -> Loss:
    """Return the multibox loss, divided by the number of matched priors in the batch.

    Matched priors cost smooth L1 on their offsets and softmax cross-entropy on their class. Of the others,
    only those of each image with the highest cross-entropy count. This is torchvision's loss.

    Args:
        offsets: (..., P, 4) predicted x, y, w, h.
        logits: (..., P, C) with the background as class 0.
        targets: From `targets`.
        negative_ratio: How many background priors count for each matched one.
    """
    offsets, logits = as_array(offsets, "offsets"), as_array(logits, "logits")
    if offsets.shape != targets.offsets.shape or logits.shape[:-1] != targets.labels.shape:
        start = ", ".join(map(str, targets.labels.shape))
        raise InputError(
            f"offsets and logits must have shapes ({start}, 4) and ({start}, C), as the targets do; "
            f"got {offsets.shape} and {logits.shape}"
        )
    require_labels(targets.labels, True, first=0, count=logits.shape[-1])
    return _loss(offsets, logits, targets, negative_ratio)


@jax.jit
def _loss(offsets: Array, logits: Array, targets: Targets, negative_ratio: Array) -> Loss:
    matched = targets.box_index >= 0
    error = jnp.minimum(jnp.abs(as_float(offsets) - targets.offsets), FARTHEST)
    smooth = jnp.where(error < 1, error**2 / 2, error - 0.5)
    entropy = _cross_entropy(jnp.clip(as_float(logits), -FARTHEST, FARTHEST), targets.labels)
    wanted = jnp.ceil(negative_ratio * matched.sum(axis=-1, keepdims=True))
    weights = jnp.where(matched, 1, _hardest(jax.lax.stop_gradient(entropy), ~matched, wanted))
    count = jnp.maximum(matched.sum(), 1)
    box, classes = jnp.where(matched[..., None], smooth, 0).sum() / count, (weights * entropy).sum() / count
    return Loss(box + classes, box, classes)


def _cross_entropy(logits: Array, labels: Array) -> Array:
    return jax.nn.logsumexp(logits, axis=-1) - jnp.take_along_axis(logits, labels[..., None], axis=-1)[..., 0]


def _hardest(entropy: Array, eligible: Array, wanted: Array) -> Array:
    """Return a weight of 1 for the `wanted` highest of each row. Those that tie at the cut share its rest.

    The cut is found bit by bit, since floats above 0 are ordered as their bits are. That outruns a sort.
    """
    bits = jax.lax.bitcast_convert_type(jnp.abs(entropy).astype(jnp.float32), jnp.int32)
    bits = jnp.where(eligible, bits, -1)

    def count(chosen: Array) -> Array:
        return chosen.sum(axis=-1, keepdims=True, dtype=jnp.float32)

    def try_bit(step: Array, cut: Array) -> Array:
        raised = cut | (jnp.int32(1 << 30) >> step.astype(jnp.int32))
        return jnp.where(count(bits >= raised) >= wanted, raised, cut)

    cut = jax.lax.fori_loop(0, 31, try_bit, jnp.zeros(wanted.shape, jnp.int32))
    share = jnp.minimum((wanted - count(bits > cut)) / jnp.maximum(count(bits == cut), 1), 1)
    return jnp.where(bits == cut, share, bits > cut)

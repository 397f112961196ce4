"""Class-aware non-maximum suppression with a result of fixed size."""

from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_boxes, as_float, per_box
from anchorjax.ops.geometry import exceeds, iou_of
from anchorjax.ops.loops import first_largest, loop_over_images


class Detections(NamedTuple):
    """The boxes that were kept, best first, padded to a fixed number M.

    Attributes:
        boxes: (..., M, 4) corners; 0 in the padding.
        scores: (..., M); 0 in the padding.
        labels: (..., M) classes; -1 in the padding.
        indices: (..., M) the place of each among the candidates; -1 in the padding.
        mask: (..., M) true for a detection, false in the padding.
    """

    boxes: Array
    scores: Array
    labels: Array
    indices: Array
    mask: Array


def nms(
    boxes: Any,
    scores: Any,
    labels: Any = None,
    *,
    mask: Any = None,
    iou_threshold: Any = 0.45,
    score_threshold: Any = -jnp.inf,
    max_detections: int = 300,
) -> Detections:
    """Keep the best box, drop those of its class that overlap it, and repeat.

    The result is the start of what torchvision's `batched_nms` gives. Of equal scores the first wins.

    Args:
        boxes: (..., N, 4) corners.
        scores: (..., N).
        labels: (..., N) classes. Without them any box can suppress any other.
        mask: (..., N) false for padding.
        iou_threshold: A box is dropped when its IoU with a kept one is above this.
        score_threshold: Only boxes that score above this take part.
        max_detections: The size of the result. Static under `jit`.

    >>> found = nms([[0, 0, 9, 9], [0, 0, 9, 8], [0, 0, 9, 8]], [0.8, 0.9, 0.7], [0, 0, 1], max_detections=3)
    >>> found.indices.tolist()
    [1, 2, -1]
    """
    boxes = as_boxes(boxes)
    columns = per_box(scores, "scores", boxes), per_box(labels, "labels", boxes, 0)
    mask = per_box(mask, "mask", boxes, True)
    return _nms(boxes, *columns, mask, iou_threshold, score_threshold, as_size(max_detections))


def as_size(max_detections: object) -> int:
    """Return the length of a result, once it is known to be one."""
    if not isinstance(max_detections, Integral) or max_detections < 1:
        raise InputError(f"max_detections must be a whole number above 0; got {max_detections!r}")
    return int(max_detections)


@partial(jax.jit, static_argnames="size")
def _nms(
    boxes: Array, scores: Array, labels: Array, mask: Array, iou_limit: Array, floor: Array, size: int
) -> Detections:
    def one_image(boxes: Array, scores: Array, labels: Array, mask: Array) -> Detections:
        indices = jnp.full(size, -1)
        if len(boxes):
            alive = jnp.where(mask & (scores > floor), scores, -jnp.inf)
            indices = _greedy(*jax.lax.stop_gradient((boxes, alive, labels, iou_limit)), indices)
        return Detections(
            _take(boxes, indices, 0),
            _take(scores, indices, 0),
            _take(labels, indices, -1),
            indices,
            indices >= 0,
        )

    each = loop_over_images(one_image, boxes.ndim - 2)
    return each(as_float(boxes), as_float(scores), labels.astype(jnp.int32), mask.astype(bool))


def _take(values: Array, indices: Array, padding: int) -> Array:
    if not len(values):
        return jnp.full((*indices.shape, *values.shape[1:]), padding, values.dtype)
    return values.at[indices].get(mode="fill", fill_value=padding, wrap_negative_indices=False)


def _greedy(boxes: Array, alive: Array, labels: Array, iou_limit: Array, kept: Array) -> Array:
    """Fill `kept` with indices. A box that is out of the running has the score -inf in `alive`."""
    corners = boxes.T

    def unfinished(state: tuple[Array, ...]) -> Array:
        count, _, _, score, _ = state
        return (count < len(kept)) & (score > -jnp.inf)

    def keep_best(state: tuple[Array, ...]) -> tuple[Array, ...]:
        count, kept, alive, _, best = state
        rival = exceeds(iou_of(corners.T, boxes[best]), iou_limit) & (labels == labels[best])
        alive = jnp.where(rival | (jnp.arange(len(alive)) == best), -jnp.inf, alive)
        return count + 1, kept.at[count].set(best), alive, *first_largest(alive)

    start: tuple[Array, ...] = (jnp.array(0), kept, alive, *first_largest(alive))
    return jax.lax.while_loop(unfinished, keep_best, start)[1]

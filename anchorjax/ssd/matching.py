"""Which box each prior trains on."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_array, as_boxes, as_float, per_box, require_labels
from anchorjax.ops.geometry import convert_boxes, iou_of, reaches
from anchorjax.ops.loops import first_largest, loop_over_images, over_images
from anchorjax.ops.padding import usable_boxes, used_length
from anchorjax.ssd.coding import as_scaling, encode
from anchorjax.ssd.parameters import PRIOR_SCALING

FORCED = 2.0  # Stands in for the IoU of a forced match, which no other box can then beat.


class Targets(NamedTuple):
    """What each of P priors should predict.

    Attributes:
        box_index: (..., P) the box that it trains on, or -1 for the background.
        labels: (..., P) that box's class, or 0.
        offsets: (..., P, 4) that box as x, y, w, h offsets, or 0.
        unmatched: (..., N) boxes that are not padding, and that no prior trains on.
    """

    box_index: Array
    labels: Array
    offsets: Array
    unmatched: Array


def match(
    boxes: Any, priors: Any, *, mask: Any = None, threshold: Any = 0.5, force_best: bool = True
) -> Array:
    """Return the (..., P) index of the box that each prior trains on, or -1 for the background.

    A prior takes the box that it overlaps most, if their IoU reaches the threshold. A box without area is
    never taken.

    Args:
        boxes: (..., N, 4) normalised corners.
        priors: (P, 4) normalised cx, cy, w, h.
        mask: (..., N) false for padding.
        threshold: The least IoU of a match.
        force_best: Each box also takes the prior that it overlaps most, as in torchvision; of two that want
            the same prior, the later gets it. SSD-Tensorflow forces nothing. Static under `jit`.

    >>> priors = [[0.25, 0.5, 0.5, 1.0], [0.75, 0.5, 0.5, 1.0]]
    >>> match([[0.6, 0.4, 0.7, 0.6]], priors).tolist()
    [-1, 0]
    >>> match([[0.6, 0.4, 0.7, 0.6]], priors, force_best=False).tolist()
    [-1, -1]
    """
    boxes = as_boxes(boxes)
    return _match(boxes, per_box(mask, "mask", boxes, True), as_priors(priors), threshold, force_best)


def targets(
    boxes: Any,
    labels: Any,
    priors: Any,
    prior_scaling: Any = PRIOR_SCALING,
    *,
    mask: Any = None,
    threshold: Any = 0.5,
    force_best: bool = True,
) -> Targets:
    """Match boxes to priors and encode them, as `match` and `encode` do.

    `labels` has shape (..., N) and starts at 1, since class 0 is the background.
    """
    boxes = as_boxes(boxes)
    labels, mask = per_box(labels, "labels", boxes), per_box(mask, "mask", boxes, True)
    require_labels(labels, mask, first=1)
    return _targets(boxes, labels, mask, as_priors(priors), as_scaling(prior_scaling), threshold, force_best)


def as_priors(priors: Any) -> Any:
    """Return (P, 4) priors, once they are known to have that shape."""
    array = as_array(priors, "priors")
    if array.ndim != 2 or array.shape[1] != 4 or not len(array):
        raise InputError(f"priors must have shape (P, 4); got {array.shape}")
    return array


@partial(jax.jit, static_argnames="force_best")
def _match(boxes: Array, mask: Array, priors: Array, threshold: Array, force_best: bool) -> Array:
    boxes, priors = jax.lax.stop_gradient((as_float(boxes), convert_boxes(priors, "cxcywh", "xyxy")))
    one_image = partial(_match_image, corners=priors.T, threshold=threshold, force_best=force_best)
    return loop_over_images(one_image, boxes.ndim - 2)(*usable_boxes(boxes, mask))


def _match_image(boxes: Array, usable: Array, corners: Array, threshold: Array, force_best: bool) -> Array:
    """Offer the boxes to the priors one at a time, so that no (N, P) matrix is ever held."""
    places = jnp.arange(corners.shape[1])

    def offer(box: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        best, chosen = state
        iou = jnp.where(usable[box], iou_of(corners.T, boxes[box]), 0)
        if force_best:
            largest, place = first_largest(iou)
            iou = jnp.where((places == place) & (largest > 0), FORCED, iou)
        return jnp.maximum(best, iou), jnp.where((iou > best) | (iou == FORCED), box, chosen)

    best, chosen = jnp.zeros_like(corners[0]), jnp.full_like(places, -1)
    if len(boxes):
        best, chosen = jax.lax.fori_loop(0, used_length(usable), offer, (best, chosen))
    return jnp.where(reaches(best, threshold), chosen, -1)


@partial(jax.jit, static_argnames="force_best")
def _targets(
    boxes: Array,
    labels: Array,
    mask: Array,
    priors: Array,
    scaling: Array,
    threshold: Array,
    force_best: bool,
) -> Targets:
    def one_image(boxes: Array, labels: Array, mask: Array, box_index: Array) -> Targets:
        # The background has the index -1, which reaches the row that is appended here.
        boxes = jnp.concatenate([usable_boxes(boxes, mask)[0], jnp.zeros((1, 4))])
        offsets = jnp.where(box_index[:, None] >= 0, encode(boxes[box_index], priors, scaling), 0)
        taken = jnp.zeros(len(boxes), bool).at[box_index].set(True)[:-1]
        return Targets(box_index, jnp.append(labels, 0)[box_index], offsets, mask & ~taken)

    box_index = _match(boxes, mask, priors, threshold, force_best)
    each = over_images(one_image, boxes.ndim - 2)
    return each(as_float(boxes), labels.astype(jnp.int32), mask.astype(bool), box_index)

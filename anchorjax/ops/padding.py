"""Batches in which each image has a row of boxes, padded to one length."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.base.arguments import FARTHEST
from anchorjax.base.errors import InputError


class Padded(NamedTuple):
    """(images, N, 4) boxes, their (images, N) labels, and a mask that is true for the real ones."""

    boxes: np.ndarray
    labels: np.ndarray
    mask: np.ndarray


def pad(boxes: Any, labels: Any, image_index: Any, *, images: int = 0, length: int = 1) -> Padded:
    """Sort a flat list of boxes into one row per image, on the host. No box is dropped.

    Args:
        boxes: (boxes, 4), in any layout.
        labels: (boxes,) classes.
        image_index: (boxes,) the row of each box, from 0.
        images: The least number of rows, for sets whose last images are empty.
        length: The least length of a row. One length for all batches means one compilation.

    >>> pad([[0, 0, 2, 2], [1, 1, 3, 3], [0, 0, 5, 5]], [7, 8, 9], [1, 0, 1]).labels.tolist()
    [[8, 0], [7, 9]]
    """
    corners, classes = np.asarray(boxes, np.float32), np.asarray(labels, np.int32)
    rows = np.asarray(image_index, np.intp)
    corners = corners if corners.size else corners.reshape(0, 4)
    if not corners.shape == (*classes.shape, 4) == (rows.size, 4) == (*rows.shape, 4) or np.any(rows < 0):
        raise InputError(
            "boxes, labels and image_index must have shapes (N, 4), (N,) and (N,), with no index below 0; "
            f"got {corners.shape}, {classes.shape} and {rows.shape}"
        )
    counts = np.bincount(rows, minlength=images)
    mask = np.arange(counts.max(initial=length)) < counts[:, None]
    padded = Padded(np.zeros((*mask.shape, 4), np.float32), np.zeros(mask.shape, np.int32), mask)
    order = np.argsort(rows, kind="stable")
    padded.boxes[mask], padded.labels[mask] = corners[order], classes[order]
    return padded


def usable_boxes(boxes_xyxy: Array, mask: Array) -> tuple[Array, Array]:
    """Return the boxes, with a unit box for each that is masked, empty or not finite, and which are real."""
    x0, y0, x1, y1 = jnp.unstack(boxes_xyxy, axis=-1)
    inside = (x0 > -FARTHEST) & (y0 > -FARTHEST) & (x1 < FARTHEST) & (y1 < FARTHEST)
    usable = mask.astype(bool) & inside & (x1 > x0) & (y1 > y0)
    unit = jnp.broadcast_to(jnp.array([0, 0, 1, 1], boxes_xyxy.dtype), boxes_xyxy.shape)
    return jnp.where(usable[..., None], boxes_xyxy, unit), usable


def used_length(mask: Array) -> Array:
    """Return how far into one image's row the last real box lies, so that loops can skip the padding."""
    return jnp.max(jnp.where(mask, jnp.arange(1, len(mask) + 1), 0), initial=0)

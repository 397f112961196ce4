"""From decoded levels to detections in the original image."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.errors import InputError
from anchorjax.kernels.arguments import as_array, as_boxes, as_float, require_positive
from anchorjax.kernels.suppression import Detections, nms
from anchorjax.resize import Resize, Size, parse_size
from anchorjax.yolo.coding import Decoded


def detect(
    levels: Decoded | Sequence[Decoded],
    *,
    score_threshold: Any = 0.25,
    iou_threshold: Any = 0.45,
    max_detections: int = 300,
) -> Detections:
    """Give each slot of the decoded levels its best class, and run `nms` over them all.

    The result's `indices` count slots by level, row, column and anchor.
    """
    levels = (levels,) if isinstance(levels, Decoded) else tuple(levels)
    if len({(level.scores.shape[:-4], level.scores.shape[-1]) for level in levels}) != 1:
        shapes = [level.scores.shape for level in levels]
        raise InputError(f"the levels must share their batch axes and classes; got scores of shapes {shapes}")
    limits = {"score_threshold": score_threshold, "iou_threshold": iou_threshold}
    return nms(*_candidates(levels), **limits, max_detections=max_detections)


@jax.jit
def _candidates(levels: tuple[Decoded, ...]) -> tuple[Array, ...]:
    batch_shape = levels[0].objectness.shape[:-3]

    def flat(level: Decoded) -> tuple[Array, ...]:
        scores = level.scores if level.scores.shape[-1] else level.objectness[..., None]
        scores = scores.reshape(*batch_shape, -1, scores.shape[-1])
        return level.boxes.reshape(*batch_shape, -1, 4), scores.max(axis=-1), scores.argmax(axis=-1)

    return tuple(jnp.concatenate(parts, len(batch_shape)) for parts in zip(*map(flat, levels), strict=True))


def to_image(boxes: Any, image_size_wh: Any, size: Size, resize: str = "letterbox") -> Array:
    """Map boxes from the network's input back to the original image, and clip them to it.

    Args:
        boxes: (..., N, 4) corners in input pixels.
        image_size_wh: The original width and height: (2,), or (..., 2) for each image.
        size: The input: 640, or (width, height). Static under `jit`, as is `resize`.
        resize: `"letterbox"` (centred, with the padding on both sides), `"stretch"`, `"short-side"` or
            `"none"`.

    >>> to_image([[0, 140, 320, 320]], (1280, 720), 640).tolist()
    [[0.0, 0.0, 640.0, 360.0]]
    """
    boxes, image_wh = as_boxes(boxes), as_array(image_size_wh, "image_size_wh")
    if image_wh.shape not in ((2,), per_image := (*boxes.shape[:-2], 2)):
        raise InputError(f"image_size_wh must have shape (2,) or {per_image}; got {image_wh.shape}")
    require_positive(image_wh, "image_size_wh")
    return _to_image(boxes, image_wh, Resize(resize, parse_size(size)))


@partial(jax.jit, static_argnames="resize")
def _to_image(boxes: Array, image_wh: Array, resize: Resize) -> Array:
    image = jnp.broadcast_to(as_float(image_wh), (*boxes.shape[:-2], 2)).reshape(-1, 2)
    scale = resize.image_scale(image)
    image, scale, margin = (
        jnp.tile(each, 2)[:, None] for each in (image, scale, resize.margin(image * scale))
    )
    corners = as_float(boxes).reshape(len(image), *boxes.shape[-2:])
    return jnp.clip((corners - margin) / scale, 0, image).reshape(boxes.shape)

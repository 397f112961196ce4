"""From decoded levels to detections in the original image."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize, Size, parse_size
from anchorjax.ops.arguments import as_array, as_boxes, as_float, require_positive
from anchorjax.ops.loops import over_images
from anchorjax.ops.suppression import Detections, as_size, nms
from anchorjax.yolo.coding import Decoded

_FEW = 256  # Slots of one level.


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
    return _detect(levels, score_threshold, iou_threshold, as_size(max_detections))


class _Slots(NamedTuple):
    """One level's (..., N, 4) boxes, (..., N, C) scores, (..., N) best scores and (..., N) numbers."""

    boxes: Array
    scores: Array
    best: Array
    numbers: Array

    @classmethod
    def of(cls, level: Decoded, first: int) -> _Slots:
        """Return a level's slots, numbered from `first`. Without classes, objectness is the score."""
        scores = level.scores if level.scores.shape[-1] else level.objectness[..., None]
        shape = (*scores.shape[:-4], math.prod(scores.shape[-4:-1]))
        scores = scores.reshape(*shape, scores.shape[-1])
        numbers = jnp.broadcast_to(first + jnp.arange(shape[-1]), shape)
        return cls(level.boxes.reshape(*shape, 4), scores, scores.max(axis=-1), numbers)

    def shortlisted(self, floor: Array) -> _Slots:
        """Return the best slots. Of equal ones the first stays first."""
        passing = jnp.where(self.best > floor, self.best, -jnp.inf)
        _, rows = jax.lax.top_k(passing, min(_FEW, passing.shape[-1]))
        each = over_images(lambda column, rows: column[rows], rows.ndim - 1)
        return _Slots(*(each(column, rows) for column in self))


@partial(jax.jit, static_argnames="size")
def _detect(levels: tuple[Decoded, ...], floor: Array, iou_limit: Array, size: int) -> Detections:
    *firsts, total = accumulate((math.prod(level.objectness.shape[-3:]) for level in levels), initial=0)
    slots = list(map(_Slots.of, levels, firsts, strict=True))

    def among(slots: list[_Slots]) -> Detections:
        columns = zip(*((s.boxes, s.best, s.scores.argmax(axis=-1), s.numbers) for s in slots), strict=True)
        *candidates, numbers = (jnp.concatenate(column, slots[0].best.ndim - 1) for column in columns)
        found = nms(*candidates, score_threshold=floor, iou_threshold=iou_limit, max_detections=size)
        indices = jnp.take_along_axis(numbers, found.indices, axis=-1)
        return found._replace(indices=jnp.where(found.mask, indices, -1))

    def among_few() -> Detections:
        # A trained head passes few slots, and a CPU pays for each one in every round of suppression.
        few = jnp.stack([(level.best > floor).sum(axis=-1) <= _FEW for level in slots]).all()
        return jax.lax.cond(few, lambda: among([s.shortlisted(floor) for s in slots]), lambda: among(slots))

    if total <= 2 * _FEW * len(slots):
        return among(slots)
    return jax.lax.platform_dependent(cpu=among_few, default=lambda: among(slots))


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

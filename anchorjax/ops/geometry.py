"""Box layouts, and the ways in which two boxes can match.

Every function works under `jit`, `vmap` and `grad`. A box with no area matches nothing, with a finite
gradient. The `*_of` functions hold the formulas and broadcast; the others vmap them over all pairs.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from jaxtyping import Float

from anchorjax.base.errors import require_choice
from anchorjax.base.grid import Grid
from anchorjax.ops.arguments import as_pairs, as_rows

LAYOUTS = ("xyxy", "xywh", "cxcywh")

# A float32 holds the product of any two sides in this range.
SMALLEST_SIDE, LARGEST_SIDE = 1e-18, 1e18
LARGEST_LOG_SIZE = 20.0  # 5e8 anchors wide: past any real box, and its area is still finite.
_DIVISION_ERROR = 2.0**-21  # Four units in the last place of a float32; CUDA promises two.


def namespace(*arrays: Any) -> Any:
    """Return NumPy if all the arrays are its own, so that nothing is compiled; and else JAX's."""
    return np if all(isinstance(array, np.ndarray) for array in arrays) else jnp


@jax.custom_jvp
def _traced_divide(numerator: Any, denominator: Any) -> Any:
    return numerator / jnp.where(denominator > SMALLEST_SIDE**2 / 2, denominator, jnp.inf)


def safe_divide(numerator: Any, denominator: Any) -> Any:
    """Divide by a number that is not negative; where it is zero, the value and the gradient are zero."""
    if namespace(numerator, denominator) is np:  # Only sizes above zero come this way.
        return numerator / (denominator + SMALLEST_SIDE**2 / 1e2)
    return _traced_divide(numerator, denominator)


@_traced_divide.defjvp
def _safe_divide_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    # The usual rule squares the denominator, which leaves float32's range long before the quotient does.
    quotient = safe_divide(*primals)
    inverse = safe_divide(jnp.ones_like(primals[1]), primals[1])
    return quotient, (tangents[0] - quotient * tangents[1]) * inverse


def reaches(match: Any, threshold: Any) -> Any:
    """Return whether a match is at least the threshold. A tie stays one on a GPU, which divides inexactly."""
    return match >= threshold * (1 - _DIVISION_ERROR)


def exceeds(match: Any, threshold: Any) -> Any:
    """Return whether a match is above the threshold, by more than a GPU's error in dividing."""
    return match > threshold * (1 + _DIVISION_ERROR)


def convert_boxes(boxes: object, source: str, target: str) -> Float[Array, "*batch 4"]:
    """Convert boxes of shape (..., 4) from one layout to another.

    The layouts are `"xyxy"` (two corners), `"xywh"` (top left corner and size) and `"cxcywh"` (centre and
    size).

    >>> convert_boxes([10, 20, 30, 60], "xyxy", "cxcywh").tolist()
    [20.0, 40.0, 20.0, 40.0]
    """
    require_choice("source", source, LAYOUTS)
    require_choice("target", target, LAYOUTS)
    array = as_rows(boxes, "boxes", 4)
    return jnp.asarray(array) if source == target else _convert(array, source, target)


@partial(jax.jit, static_argnums=(1, 2))
def _convert(array: Array, source: str, target: str) -> Array:
    first, second = array[..., None, :2], array[..., None, 2:]
    size = second - first if source == "xyxy" else second
    corner = first - size / 2 if source == "cxcywh" else first
    halves = {"xyxy": (corner, corner + size), "xywh": (corner, size), "cxcywh": (corner + size / 2, size)}
    # Chosen and not joined, which a CPU does at the speed of a copy.
    is_first = jax.lax.broadcasted_iota(jnp.int32, (*array.shape[:-1], 2, 2), array.ndim - 1) == 0
    return jnp.where(is_first, *halves[target]).reshape(array.shape)


def iou_of_areas(overlap: Any, area: Any, other_area: Any) -> Any:
    """Return the IoU of two regions from their areas and that of their overlap."""
    return safe_divide(overlap, area + other_area - overlap)


def iou_of(boxes_xyxy: Float[Array, "*a 4"], others_xyxy: Float[Array, "*b 4"]) -> Float[Array, "..."]:
    """Return the IoU of each box with its counterpart."""
    x0, y0, x1, y1 = jnp.unstack(boxes_xyxy, axis=-1)
    u0, v0, u1, v1 = jnp.unstack(others_xyxy, axis=-1)
    overlap = _area(jnp.maximum(x0, u0), jnp.maximum(y0, v0), jnp.minimum(x1, u1), jnp.minimum(y1, v1))
    return iou_of_areas(overlap, _area(x0, y0, x1, y1), _area(u0, v0, u1, v1))


def shape_iou_of(w: Any, h: Any, anchor_w: Any, anchor_h: Any) -> Any:
    """Return the IoU of sizes and anchors that share a centre. Sides must not be negative."""
    xp = namespace(w, anchor_w)
    return iou_of_areas(xp.minimum(w, anchor_w) * xp.minimum(h, anchor_h), w * h, anchor_w * anchor_h)


def side_ratio_of(w: Any, h: Any, anchor_w: Any, anchor_h: Any) -> Any:
    """Return the least of w/aw, aw/w, h/ah and ah/h. Sides must not be negative."""
    xp = namespace(w, anchor_w)
    across = safe_divide(xp.minimum(w, anchor_w), xp.maximum(w, anchor_w))
    down = safe_divide(xp.minimum(h, anchor_h), xp.maximum(h, anchor_h))
    return xp.minimum(across, down)


def distance_to_grid(centre: Any, stride: Any, offset: Any, cells: Any) -> Any:
    """Return how far a coordinate is from the nearest (c + offset) × stride, for c from 0 to `cells` - 1."""
    return abs(centre - ((centre / stride - offset).round().clip(0, cells - 1) + offset) * stride)


def placed_iou_of(w: Any, h: Any, dx: Any, dy: Any, anchor_w: Any, anchor_h: Any) -> Any:
    """Return the IoU of sizes and anchors whose centres are dx and dy apart. Nothing may be negative."""
    xp = namespace(w, dx, anchor_w)
    across = xp.maximum(xp.minimum(xp.minimum(w, anchor_w), (w + anchor_w) / 2 - dx), 0)
    down = xp.maximum(xp.minimum(xp.minimum(h, anchor_h), (h + anchor_h) / 2 - dy), 0)
    return iou_of_areas(across * down, w * h, anchor_w * anchor_h)


def pairwise_iou(boxes_xyxy: object, others_xyxy: object) -> Float[Array, "boxes others"]:
    """Return the (N, M) IoU of each of (N, 4) boxes with each of (M, 4) others, all given by their corners.

    >>> pairwise_iou([[0, 0, 2, 2]], [[0, 0, 2, 1], [5, 5, 6, 6]]).tolist()
    [[0.5, 0.0]]
    """
    boxes, others = as_rows(boxes_xyxy, "boxes", 4, ndim=2), as_rows(others_xyxy, "others", 4, ndim=2)
    return _all_ious(boxes, others)


def shape_iou(wh: object, anchors_wh: object) -> Float[Array, "boxes anchors"]:
    """Return the (N, k) IoU of (N, 2) sizes with (k, 2) anchors, as if they shared a centre.

    This is the match of YOLOv2, v3 and v4.

    >>> shape_iou([[10, 20]], [[10, 10], [20, 40]]).tolist()
    [[0.5, 0.25]]
    """
    return _all_pairs(shape_iou_of, as_pairs(wh, "wh"), as_pairs(anchors_wh, "anchors"))


def side_ratio(wh: object, anchors_wh: object) -> Float[Array, "boxes anchors"]:
    """Return the (N, k) least of w/aw, aw/w, h/ah and ah/h, for (N, 2) sizes and (k, 2) anchors.

    This is the match of YOLOv5 and v7, which train every anchor with a ratio above 1/4.

    >>> side_ratio([[10, 20]], [[10, 10], [20, 80]]).tolist()
    [[0.5, 0.25]]
    """
    return _all_pairs(side_ratio_of, as_pairs(wh, "wh"), as_pairs(anchors_wh, "anchors"))


def placed_iou(boxes_xyxy: object, anchors_wh: object, grid: Grid) -> Float[Array, "boxes anchors"]:
    """Return the (N, k) IoU of (N, 4) boxes with (k, 2) anchors, each in the best of all its cells on a grid.

    Overlap only falls as centres move apart, on each axis, so the best cell is the nearest. This is the match
    of SSD, RetinaNet and Faster R-CNN.

    >>> placed_iou([[0, 0, 8, 8], [4, 0, 12, 8]], [[8, 8]], Grid((4, 4), (8, 8), 0.5)).tolist()
    [[1.0], [0.33...]]
    """
    return _all_placed(as_rows(boxes_xyxy, "boxes", 4, ndim=2), as_pairs(anchors_wh, "anchors"), grid)


def sides_of(wh: Array) -> tuple[Array, Array]:
    """Return the widths and the heights of (N, 2) sizes, within the range that the formulas accept."""
    return jnp.clip(wh[:, 0], 0, LARGEST_SIDE), jnp.clip(wh[:, 1], 0, LARGEST_SIDE)


@jax.jit
def _all_ious(boxes_xyxy: Array, others_xyxy: Array) -> Array:
    return jax.vmap(iou_of, in_axes=(0, None))(boxes_xyxy, others_xyxy)


@partial(jax.jit, static_argnums=0)
def _all_pairs(formula: Callable[..., Array], wh: Array, anchors_wh: Array) -> Array:
    return jax.vmap(formula, in_axes=(0, 0, None, None))(*sides_of(wh), *sides_of(anchors_wh))


@jax.jit
def _all_placed(boxes_xyxy: Array, anchors_wh: Array, grid: Grid) -> Array:
    boxes = convert_boxes(boxes_xyxy, "xyxy", "cxcywh")
    dx, dy = (distance_to_grid(boxes[:, i], grid.stride_xy[i], grid.offset, grid.shape_wh[i]) for i in (0, 1))
    each_box = jax.vmap(placed_iou_of, in_axes=(0, 0, 0, 0, None, None))
    return each_box(*sides_of(boxes[:, 2:]), dx, dy, *sides_of(anchors_wh))


def _area(x0: Array, y0: Array, x1: Array, y1: Array) -> Array:
    return jnp.clip(x1 - x0, 0, LARGEST_SIDE) * jnp.clip(y1 - y0, 0, LARGEST_SIDE)

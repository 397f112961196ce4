"""Which slots a box trains, by Darknet's rule and by YOLOv5's."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.base.errors import InputError
from anchorjax.base.grid import Grid, make_grid, positive_numbers
from anchorjax.base.resize import Size, parse_size
from anchorjax.ops.arguments import as_array, as_boxes, as_float, per_box, require_labels
from anchorjax.ops.geometry import exceeds, shape_iou_of, side_ratio_of
from anchorjax.ops.loops import over_images
from anchorjax.ops.padding import usable_boxes
from anchorjax.yolo.coding import Style, as_anchors, choose_style, in_own_unit
from anchorjax.yolo.records import LevelTargets, Targets

# A centre moved by these lies in its own cell, then in the one to the left, above, to the right and below.
NEIGHBOUR_SHIFTS = ((0.0, 0.0), (-0.5, 0.0), (0.0, -0.5), (0.5, 0.0), (0.0, 0.5))


class _Level(NamedTuple):
    grid: Grid
    style: Style
    anchor_mask: tuple[int, ...]


def encode(
    boxes: Any,
    labels: Any,
    anchors: Any,
    strides: Any,
    size: Size,
    style: str = "v3",
    *,
    mask: Any = None,
    anchor_masks: Any = None,
    iou_thresh: Any = 1.0,
    anchor_t: Any = 4.0,
    scale_x_y: Any = None,
    new_coords: bool | None = None,
    anchor_unit: str | None = None,
) -> Targets:
    """Assign boxes to the slots of every level.

    Under Darknet's rule (v2, v3, v4) a box trains the anchor with the best shape IoU, in the cell of its
    centre. Under YOLOv5's (v5, v7) it trains every anchor whose sides are within `anchor_t` times its own,
    in that cell and in the nearest neighbour on each axis. A box without area trains nothing.

    Args:
        boxes: (..., N, 4) corners in input pixels.
        labels: (..., N) classes, from 0.
        anchors: (levels, A, 2) in the order of `strides`, or (k, 2) with the finest level's first, as `fit`
            gives them. Input pixels; cells for `"v2"`.
        strides: Pixels per cell on each level, in the order of the heads. Static under `jit`, as are
            `size`, `style`, `anchor_masks`, `scale_x_y` and `new_coords`.
        size: The input: 640, or (width, height).
        style: `"v2"`, `"v3"`, `"v4"`, `"v5"` or `"v7"`.
        mask: (..., N) false for padding.
        anchor_masks: Darknet's `mask` for each level: which of the k anchors it has.
        iou_thresh: Under Darknet's rule, any other anchor with a shape IoU above this is trained too.
        anchor_t: The limit of YOLOv5's rule.
        scale_x_y: As in `decode`: one number, or one for each level.
        new_coords: As in `decode`.
        anchor_unit: As in `decode`.

    >>> targets = encode([[40, 8, 60, 28]], [0], [[8, 8], [24, 24]], [8, 16], 64)
    >>> targets.levels[1].cells.tolist(), [bool(level.claims.any()) for level in targets.levels]
    ([[[3, 1]]], [False, True])
    """
    boxes = as_boxes(boxes)
    labels, mask = per_box(labels, "labels", boxes), per_box(mask, "mask", boxes, True)
    require_labels(labels, mask, first=0)
    strides = positive_numbers(strides, "strides")
    anchors, masks = _share_anchors(as_array(anchors, "anchors"), strides, anchor_masks)
    styles = _level_styles(style, len(strides), scale_x_y, new_coords)
    width, height = parse_size(size)
    anchors = in_own_unit(
        anchors, anchor_unit, styles[0], strides[0], (width / strides[0], height / strides[0])
    )
    grids = (make_grid((width / stride, height / stride), (stride, stride), 0.5) for stride in strides)
    levels = tuple(map(_Level, grids, styles, masks, strict=True))
    return _encode(boxes, labels, mask, anchors, anchor_t if styles[0].by_ratio else iou_thresh, levels)


def _level_styles(name: str, levels: int, scale_x_y: Any, new_coords: bool | None) -> list[Style]:
    if name == "v2" and levels > 1:
        raise InputError(f"style v2 has one level, whose cells are its anchors' unit; got {levels} strides")
    scales = [None] if scale_x_y is None else positive_numbers(scale_x_y, "scale_x_y", lengths=(1, levels))
    return [choose_style(name, scale, new_coords) for scale in scales] * (levels // len(scales))


def _share_anchors(anchors: Any, strides: tuple[float, ...], masks: Any) -> tuple[Any, list[tuple[int, ...]]]:
    """Return the (k, 2) anchors, and the indices of those that each level has."""
    by_level = anchors.ndim == 3 and anchors.shape[::2] == (len(strides), 2)
    if not strides or (anchors.ndim != 2 and not by_level):
        raise InputError(
            f"anchors for {len(strides)} strides must have shape ({len(strides)}, A, 2) or (k, 2); "
            f"got {anchors.shape}"
        )
    flat = as_anchors(anchors.reshape(-1, 2) if by_level else anchors)
    if masks is not None:
        return flat, _checked_masks(masks, len(strides), len(flat))
    if len(flat) % len(strides):
        raise InputError(f"{len(strides)} levels cannot share {len(flat)} anchors evenly; give anchor_masks")
    shares = np.arange(len(flat)).reshape(len(strides), -1)
    if not by_level:
        shares = shares[np.argsort(np.argsort(strides, kind="stable"))]
    return flat, list(map(tuple, shares.tolist()))


def _checked_masks(masks: Any, levels: int, anchors: int) -> list[tuple[int, ...]]:
    rows = [np.ravel(row).tolist() for row in masks] if np.iterable(masks) else []
    if len(rows) != levels or not all(row and all(index in range(anchors) for index in row) for row in rows):
        raise InputError(
            f"anchor_masks must hold {levels} lists of indices from 0 to {anchors - 1}; got {masks!r}"
        )
    return [tuple(map(int, row)) for row in rows]


@partial(jax.jit, static_argnames="levels")
def _encode(
    boxes: Array, labels: Array, mask: Array, anchors: Array, threshold: Array, levels: tuple[_Level, ...]
) -> Targets:
    style, stride = levels[0].style, levels[0].grid.stride_xy[0]
    anchors = as_float(anchors) * (stride if style.region else 1)
    rule = _match_by_ratio if style.by_ratio else _match_by_iou

    def one_image(boxes: Array, labels: Array, mask: Array) -> Targets:
        boxes, usable = usable_boxes(boxes, mask)
        centre, wh = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        matches = rule((wh[:, :1], wh[:, 1:], anchors[None, :, 0], anchors[None, :, 1]), threshold)
        matches &= usable[:, None]
        targets = tuple(_level_targets(centre, wh, matches, anchors, level) for level in levels)
        placed = jnp.concatenate([level.claims[0] for level in targets], axis=1).any(axis=1)
        return Targets(targets, boxes, labels, usable, mask & ~placed)

    each = over_images(one_image, boxes.ndim - 2)
    return each(as_float(boxes), labels.astype(jnp.int32), mask.astype(bool))


def _match_by_iou(sides: tuple[Array, ...], iou_thresh: Array) -> Array:
    iou = shape_iou_of(*sides)
    return jax.nn.one_hot(iou.argmax(axis=1), iou.shape[1], dtype=bool) | exceeds(iou, iou_thresh)


def _match_by_ratio(sides: tuple[Array, ...], anchor_t: Array) -> Array:
    return exceeds(side_ratio_of(*sides), 1 / anchor_t)


def _level_targets(centre: Array, wh: Array, matches: Array, anchors: Array, level: _Level) -> LevelTargets:
    stride, own = level.grid.stride_xy[0], np.array(level.anchor_mask)
    centre, extent = centre / stride, jnp.array([level.grid.shape_wh], centre.dtype)
    if level.style.by_ratio:
        reached = _neighbours_reached(centre, extent)
    else:
        reached = ((centre >= 0) & (centre <= extent)).all(axis=1)[None]
    shifts = jnp.array(NEIGHBOUR_SHIFTS[: len(reached)])
    cells = jnp.clip(jnp.floor(centre[None] + shifts[:, None]), 0, extent[None] - 1)
    boxes = jnp.concatenate([centre[None] - cells, jnp.broadcast_to(wh / stride, cells.shape)], axis=-1)
    claims = reached[:, :, None] & matches[None, :, own]
    return LevelTargets(
        cells.astype(jnp.int32), claims, boxes, anchors[own] / stride, level.grid, level.style
    )


def _neighbours_reached(centre: Array, extent: Array) -> Array:
    """Return (5, N): a centre in the near half of its cell reaches the neighbour there, if there is one."""
    from_edges = jnp.concatenate([centre, extent - centre], axis=1).T
    near = (from_edges - jnp.floor(from_edges) < 0.5) & (from_edges > 1)
    return jnp.concatenate([jnp.ones_like(near[:1]), near])

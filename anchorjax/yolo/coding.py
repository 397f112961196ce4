"""From a head's logits to boxes and scores, and back."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.base.errors import InputError, require_choice
from anchorjax.base.grid import positive_numbers
from anchorjax.ops.arguments import as_array, as_float, known, require_positive
from anchorjax.ops.geometry import LARGEST_LOG_SIZE
from anchorjax.ops.loops import unfused
from anchorjax.yolo.heads import split_shape

LEAST_SHARE = 1e-6  # How near to 0 or 1 a sigmoid is asked to come.
_USUAL_CELLS = 13  # Across a YOLOv2 of 416 px.


class Style(NamedTuple):
    """What the numbers of a head mean.

    Attributes:
        scale_x_y: How many cells wide the range of a centre is, around its cell's middle.
        new_coords: A side is 4σ(t)² anchors, and not eᵗ.
        region: Anchors are given in cells, and classes go through a softmax.
        by_ratio: Boxes are assigned by YOLOv5's rule, and not by Darknet's.
    """

    scale_x_y: float = 1.0
    new_coords: bool = False
    region: bool = False
    by_ratio: bool = False

    def activate(self, logits: Array) -> Array:
        """Return centres from their cell's corner, and sides in anchors. The last axis repeats x, y, w, h."""
        share = jax.nn.sigmoid(logits)
        growth = 4 * share**2 if self.new_coords else jnp.exp(jnp.minimum(logits, LARGEST_LOG_SIZE))
        is_side = jax.lax.broadcasted_iota(jnp.int32, logits.shape, logits.ndim - 1) & 2
        return jnp.where(is_side, growth, share * self.scale_x_y - (self.scale_x_y - 1) / 2)

    def to_box(self, logits: Array, anchors_wh: Array) -> Array:
        """Return cx, cy from the cell's corner and w, h, all in cells, from (..., A, 4) logits."""
        xy, growth = jnp.split(self.activate(logits), 2, axis=-1)
        return jnp.concatenate([xy, growth * jnp.broadcast_to(anchors_wh, growth.shape)], axis=-1)

    def centre_share(self, xy: Array) -> Array:
        """Return the σ(t) that puts a centre at `xy` cells from its cell's corner."""
        return (xy + (self.scale_x_y - 1) / 2) / self.scale_x_y

    def size_logits(self, wh: Array, anchors_wh: Array) -> Array:
        """Return the logits that give (..., A, 2) sizes, or the nearest that are finite."""
        growth = jnp.maximum(wh / jnp.broadcast_to(anchors_wh, wh.shape), jnp.exp(-LARGEST_LOG_SIZE))
        return _logit(jnp.sqrt(growth) / 2) if self.new_coords else jnp.log(growth)

    def to_logits(self, box: Array, anchors_wh: Array) -> Array:
        """Invert `to_box`."""
        halves = _logit(self.centre_share(box[..., :2])), self.size_logits(box[..., 2:], anchors_wh)
        return jnp.concatenate(halves, axis=-1)

    def in_cells(self, anchors: Array, stride_xy: Array) -> Array:
        """Return (A, 2) anchors in cells, from the unit in which this style's configs hold them."""
        return as_float(anchors) if self.region else as_float(anchors) / stride_xy[None]


_V5 = Style(scale_x_y=2.0, new_coords=True, by_ratio=True)
STYLES = {"v2": Style(region=True), "v3": Style(), "v4": Style(), "v5": _V5, "v7": _V5}


class Decoded(NamedTuple):
    """What one level predicts.

    Attributes:
        boxes: (..., H, W, A, 4) corners in input pixels.
        objectness: (..., H, W, A) probabilities.
        scores: (..., H, W, A, C) objectness × the probability of each class.
    """

    boxes: Array
    objectness: Array
    scores: Array


def decode(
    raw: Any,
    anchors: Any,
    stride: Any,
    style: str = "v3",
    *,
    scale_x_y: float | None = None,
    new_coords: bool | None = None,
    num_classes: int | None = None,
    anchor_unit: str | None = None,
) -> Decoded:
    """Turn one level's logits into boxes and scores.

    Args:
        raw: (..., H, W, A, 5 + C) or flat (..., H, W, A × (5 + C)): x, y, w, h, objectness and classes,
            all before any sigmoid. A shape that reads both ways is taken as the first.
        anchors: (A, 2) widths and heights in input pixels; in cells for `"v2"`.
        stride: Pixels per cell: one number, or (x, y).
        style: `"v2"`, `"v3"`, `"v4"`, `"v5"` or `"v7"`. Static under `jit`, as are the options below.
        scale_x_y: Darknet's option: 1 unless given, and 2 for v5 and v7.
        new_coords: Darknet's option, for sides of 4σ(t)² anchors: off unless given, and on for v5 and v7.
        num_classes: If given, the head must have this many. It settles a shape that reads both ways.
        anchor_unit: For `"v2"`: "cells", as its cfg has them, or "pixels", as `fit` returns them. By default
            cells, but anchors that are far too large for that are refused.

    Raises:
        InputError: The head does not fit the anchors and the classes.

    >>> decode(jnp.zeros((1, 2, 1, 6)), [[10, 20]], 32).boxes[0, 1].tolist()
    [[43.0, 6.0, 53.0, 26.0]]
    """
    raw, anchors = as_array(raw, "raw"), as_anchors(anchors)
    shape = split_shape(raw.shape, len(anchors), num_classes)
    stride = as_array(stride, "stride")
    if stride.shape not in ((), (1,), (2,)):
        raise InputError(f"stride must be one number, or x and y; got shape {stride.shape}")
    require_positive(stride, "stride")
    chosen = choose_style(style, scale_x_y, new_coords)
    return _decode(
        raw, in_own_unit(anchors, anchor_unit, chosen, stride, shape[-4:-2]), stride, shape, chosen
    )


def in_own_unit(anchors: Any, unit: str | None, style: Style, stride: Any, cells: Sequence[float]) -> Any:
    """Return anchors in the style's unit: cells for YOLOv2, and else pixels."""
    own = "cells" if style.region else "pixels"
    if unit is not None:
        require_choice("anchor_unit", unit, ("cells", "pixels") if style.region else (own,))
        return anchors if unit == own else as_float(anchors) / jnp.reshape(as_float(stride), (1, -1))
    if style.region and known(anchors) and (side := float(np.max(anchors))) > 2 * max(*cells, _USUAL_CELLS):
        raise InputError(
            f'style "v2" takes anchors in cells, and one of {side:g} is far larger than the grid. If they '
            'are in pixels, as fit returns them, pass anchor_unit="pixels"; if not, anchor_unit="cells"'
        )
    return anchors


def choose_style(name: str, scale_x_y: float | None, new_coords: bool | None) -> Style:
    """Return the named style, with whichever of Darknet's two options is given."""
    require_choice("style", name, STYLES)
    style = STYLES[name]
    if scale_x_y is not None:
        style = style._replace(scale_x_y=positive_numbers(scale_x_y, "scale_x_y", lengths=[1])[0])
    return style if new_coords is None else style._replace(new_coords=bool(new_coords))


def as_anchors(anchors: Any) -> Any:
    """Return (A, 2) anchors, once they are known to be usable."""
    array = as_array(anchors, "anchors")
    if array.ndim != 2 or array.shape[1] != 2 or not len(array):
        raise InputError(f"anchors must have shape (A, 2); got {array.shape}")
    require_positive(array, "anchors")
    return array


def corners_in_cells(head: Array, anchors_wh: Array, style: Style) -> Array:
    """Return the corners that (..., H, W, A, 4 or more) logits predict. They and the anchors are in cells."""
    logits = unfused(lambda rows: rows[:, :4], head.reshape(-1, head.shape[-1]))
    pairs = unfused(style.activate, logits.ravel()).reshape(*head.shape[:-1], 2, 2)
    row, column, _, corner, axis = (
        jax.lax.broadcasted_iota(pairs.dtype, pairs.shape, pairs.ndim - back) for back in (5, 4, 3, 2, 1)
    )
    centres = pairs[..., :1, :] + jnp.where(axis, row, column)
    sizes = pairs[..., 1:, :] * jnp.broadcast_to(anchors_wh[:, None], pairs.shape)
    return (centres + (corner - 0.5) * sizes).reshape(*head.shape[:-1], 4)


@partial(jax.jit, static_argnames=("shape", "style"))
def _decode(raw: Array, anchors: Array, stride: Array, shape: tuple[int, ...], style: Style) -> Decoded:
    head, stride_xy = as_float(raw).reshape(shape), jnp.broadcast_to(as_float(stride), (2,))
    corners = corners_in_cells(head, style.in_cells(anchors, stride_xy), style)
    objectness, scores = unfused(partial(_score_rows, softmax=style.region), head.reshape(-1, shape[-1]))
    boxes = corners * jnp.broadcast_to(jnp.tile(stride_xy, 2), corners.shape)
    return Decoded(boxes, objectness.reshape(shape[:-1]), scores.reshape(*shape[:-1], shape[-1] - 5))


def _score_rows(rows: Array, softmax: bool) -> tuple[Array, Array]:
    objectness = jax.nn.sigmoid(rows[:, 4])
    classes = jax.nn.softmax(rows[:, 5:]) if softmax else jax.nn.sigmoid(rows[:, 5:])
    return objectness, objectness[:, None] * classes


def _logit(share: Array) -> Array:
    share = jnp.clip(share, LEAST_SHARE, 1 - LEAST_SHARE)
    return jnp.log(share) - jnp.log1p(-share)

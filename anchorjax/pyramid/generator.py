"""From sizes and ratios to every anchor of a feature pyramid."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
lazy from jaxtyping import Float

from anchorjax.base.errors import InputError, require_choice
from anchorjax.base.grid import Grid
from anchorjax.base.resize import Size
from anchorjax.ops.arguments import as_array, as_float, as_rows, require_positive
from anchorjax.ops.geometry import convert_boxes
from anchorjax.ops.tiling import tile
from anchorjax.pyramid.parameters import STYLES, Parameters, preset


def cell_shapes(sizes: Any, ratios: Any, style: str = "torchvision") -> Float[Array, "anchors 2"]:
    """Return the widths and heights of one cell's anchors, differentiably: w = s / √r and h = s·√r.

    Detectron2 lists them by size and then ratio, the others by ratio and then size. torchvision rounds
    half of each side to whole pixels; the gradient is that of the side before rounding.

    Args:
        sizes: (S,) values of √(w·h), in pixels.
        ratios: (R,) height ÷ width.
        style: `"torchvision"`, `"detectron2"` or `"mmdetection"`. Static under `jit`.

    >>> cell_shapes([32], [0.5, 1]).tolist()
    [[46.0, 22.0], [32.0, 32.0]]
    """
    require_choice("style", style, STYLES)
    sizes, ratios = as_array(sizes, "sizes"), as_array(ratios, "ratios")
    if sizes.ndim != 1 or ratios.ndim != 1:
        raise InputError(f"sizes and ratios must be flat lists; got shapes {sizes.shape} and {ratios.shape}")
    require_positive(sizes, "sizes")
    require_positive(ratios, "ratios")
    return _cell_shapes(sizes, ratios, style)


@partial(jax.jit, static_argnames="style")
def _cell_shapes(sizes: Array, ratios: Array, style: str) -> Array:
    # Written as 1 / √r, the width would become an approximate reciprocal root, which rounds 50.5 wrongly.
    roots = jnp.sqrt(as_float(ratios))
    shapes = jnp.stack([roots / ratios, roots], axis=-1)[:, None] * as_float(sizes)[None, :, None]
    if style == "torchvision":
        fixed = jax.lax.stop_gradient(shapes)
        shapes = 2 * jnp.round(fixed / 2) + (shapes - fixed)
    return (shapes.swapaxes(0, 1) if style == "detectron2" else shapes).reshape(-1, 2)


def anchors(
    parameters: str | Parameters, size: Size, *, feature_shapes_wh: Any = None
) -> Float[Array, "anchors 4"]:
    """Return every anchor as corners in pixels: by level, row, column, then as in `cell_shapes`.

    Args:
        parameters: `"retinanet"` or `"faster-rcnn"` for torchvision's stock settings, or any `Parameters`.
        size: The resized image before its padding: 800, or (width, height).
        feature_shapes_wh: Each level's columns and rows, for a backbone that does not round up.

    >>> anchors("retinanet", 800).shape
    (120087, 4)
    """
    settings = parameters if isinstance(parameters, Parameters) else preset(parameters)
    return _anchors(settings, settings.grids(size, feature_shapes_wh))


@partial(jax.jit, static_argnums=(0, 1))
def _anchors(parameters: Parameters, grids: tuple[Grid, ...]) -> Array:
    shapes = map(
        partial(cell_shapes, style=parameters.style), parameters.sizes, parameters.ratios, strict=True
    )
    return place(list(shapes), grids)


def place(shapes: Sequence[Any], grids: Sequence[Grid]) -> Float[Array, "anchors 4"]:
    """Return the corners of each level's (A, 2) shapes in all its cells: `anchors` for traced sizes."""
    if len(shapes) != len(grids):
        raise InputError(f"shapes must have {len(grids)} entries, one for each grid; got {len(shapes)}")
    return _place([as_rows(level, "a level's shapes", 2, ndim=2) for level in shapes], tuple(grids))


@partial(jax.jit, static_argnames="grids")
def _place(shapes: list[Array], grids: tuple[Grid, ...]) -> Array:
    return jnp.concatenate(
        [convert_boxes(level, "cxcywh", "xyxy") for level in map(tile, grids, shapes, strict=True)]
    )

"""SSD's priors."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
lazy from jaxtyping import Float

from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_array, as_float, require_positive
from anchorjax.ops.geometry import convert_boxes
from anchorjax.ops.tiling import tile
from anchorjax.ssd.parameters import Parameters, preset


def cell_shapes(sizes: Any, ratios: Any) -> Float[Array, "priors 2"]:
    """Return the widths and heights of one cell's priors, differentiably and in the unit of `sizes`.

    They are the square of the least size, the square of √(least × greatest), then one for each ratio.

    Args:
        sizes: The least size and, if there is a second square, the greatest.
        ratios: Width ÷ height of the priors that are not squares.

    >>> cell_shapes([10, 40], [4]).tolist()
    [[10.0, 10.0], [20.0, 20.0], [20.0, 5.0]]
    """
    sizes, ratios = as_array(sizes, "sizes"), as_array(ratios, "ratios")
    if sizes.shape not in ((1,), (2,)) or ratios.ndim != 1:
        raise InputError(
            f"sizes must have shape (1,) or (2,), and ratios (R,); got {sizes.shape}, {ratios.shape}"
        )
    require_positive(sizes, "sizes")
    require_positive(ratios, "ratios")
    return _cell_shapes(sizes, ratios)


@jax.jit
def _cell_shapes(sizes: Array, ratios: Array) -> Array:
    sizes, roots = as_float(sizes), jnp.sqrt(as_float(ratios))
    squares = jnp.concatenate([sizes[:1], jnp.sqrt(sizes[0] * sizes[1:])])
    return jnp.stack([jnp.append(squares, sizes[0] * roots), jnp.append(squares, sizes[0] / roots)], axis=1)


def priors(parameters: str | Parameters = "ssd300") -> Float[Array, "priors 4"]:
    """Return every prior as normalised cx, cy, w, h: by layer, row, column, then as in `cell_shapes`.

    Args:
        parameters: The name of a preset, or your own settings.

    >>> priors("ssd300").shape, priors("ssd512").shape
    ((8732, 4), (24564, 4))
    """
    return _priors(parameters if isinstance(parameters, Parameters) else preset(parameters))


@partial(jax.jit, static_argnums=0)
def _priors(parameters: Parameters) -> Array:
    shapes = map(cell_shapes, parameters.sizes, parameters.ratios, strict=True)
    boxes = jnp.concatenate(list(map(tile, parameters.grids, shapes, strict=True)))
    boxes /= jnp.array([parameters.image_size_wh * 2])
    if parameters.clip == "corners":
        return convert_boxes(jnp.clip(convert_boxes(boxes, "cxcywh", "xyxy"), 0, 1), "xyxy", "cxcywh")
    return boxes.at[:, 2:].min(1) if parameters.clip == "sizes" else boxes

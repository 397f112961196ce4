"""Repeat one cell's anchors over a grid."""

import jax.numpy as jnp
from jax import Array
lazy from jaxtyping import Float

from anchorjax.base.grid import Grid


def tile(grid: Grid, anchors_wh: Float[Array, "anchors 2"]) -> Float[Array, "placed 4"]:
    """Return every anchor of a level as cx, cy, w, h in pixels: by row, then column, then anchor.

    >>> tile(Grid((2, 1), (8, 8), 0.5), jnp.array([[4.0, 6.0]])).tolist()
    [[4.0, 4.0, 4.0, 6.0], [12.0, 4.0, 4.0, 6.0]]
    """
    (columns, rows), (across, down) = grid.shape_wh, grid.stride_xy
    x = (jnp.arange(columns, dtype=anchors_wh.dtype) + grid.offset) * across
    y = (jnp.arange(rows, dtype=anchors_wh.dtype) + grid.offset) * down
    w, h = jnp.unstack(anchors_wh[None, None], axis=-1)
    return jnp.stack(jnp.broadcast_arrays(x[None, :, None], y[:, None, None], w, h), axis=-1).reshape(-1, 4)

"""Bound the most that one anchor, anywhere in the plane, can gain over the boxes' prices.

The gain of an anchor is Σ weight × max(0, IoU - price). Branch and bound covers the plane with rectangles,
and docs/ceiling.md shows why a rectangle's four corners bound it.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from anchorjax.ops.geometry import shape_iou_of
from anchorjax.search.bound_grid import BEND
from anchorjax.search.device import map_rows, on_cpu
from anchorjax.search.points import Points

_TILE = 256  # Neighbouring points, which are summed in float32.
_BATCH = 128  # Rectangles that meet one tile together.
_BATCHES = 32  # In one call, so that no count compiles anything.
_MOST_PAIRS = 1 << 22  # Of a rectangle and a tile. Past this work the bound is looser, and as valid.
_MOST_ROUNDS = 32
_IOU_ERROR = 4e-6  # Over twice what float32 can take from an IoU less its price, sides and all.
_SUM_ERROR = 2 * _TILE * 2.0**-24
_QUARTERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def greatest_gain(points: Points, prices: np.ndarray, tolerance: float) -> float:
    """Return a number that no anchor's gain exceeds, and that some anchor's is within `tolerance` of."""
    tiles = _tiles(points, prices)
    least, most, cheapest = tiles[:, :2].min(axis=2), tiles[:, :2].max(axis=2), tiles[:, 3].min(axis=1)
    # An anchor outside the boxes' extent matches every one of them better when it is moved to the edge.
    low, extent = points.logs.min(axis=1)[None], np.ptp(points.logs, axis=1)[None]
    rectangle, tile = np.zeros(len(tiles), int), np.arange(len(tiles))
    reached = bound = work = 0.0
    for rounds in range(_MOST_ROUNDS + 1):
        # Neighbours overlap by a hair, so that rounding leaves no gap between them.
        edges = np.exp(np.hstack([low - 1e-12, low + extent + 1e-12]))[rectangle]
        apart = np.maximum(edges[:, :2] / most[tile], least[tile] / edges[:, 2:]).clip(min=1)
        near = 1 / (apart[:, 0] + apart[:, 1] - 1) + _IOU_ERROR > cheapest[tile]
        rectangle, tile = rectangle[near], tile[near]
        corners = _measure(tiles, tile, edges[near], BEND / 8 * (extent**2).sum() + _IOU_ERROR)
        upper = np.max([np.bincount(rectangle, x, len(low)) for x in corners], axis=0) * (1 + _SUM_ERROR)
        tried = points.ious((low[np.argsort(-upper)[:4]] + extent / 2).T)
        reached = max(reached, (np.maximum(tried - prices, 0) @ points.weights).max())
        live = (upper > reached + tolerance) & (rounds < _MOST_ROUNDS)
        work += 4 * live[rectangle].sum()
        live &= work < _MOST_PAIRS
        bound = max(bound, upper[~live].max(initial=0))
        if not live.any():
            break
        extent, kept = extent / 2, live[rectangle]
        low = (low[live, None] + _QUARTERS * extent).reshape(-1, 2)
        parent = (np.cumsum(live) - 1)[rectangle[kept]]
        rectangle, tile = (4 * parent[:, None] + np.arange(4)).ravel(), tile[kept].repeat(4)
    return float(bound)


def _tiles(points: Points, prices: np.ndarray) -> np.ndarray:
    """Return (tiles, 4, _TILE) widths, heights, weights and prices: bands by size, cut up by shape."""
    count = len(prices)
    tiles = -(-count // _TILE)
    band = np.argsort(np.argsort(points.logs.sum(axis=0))) // (_TILE * int(tiles**0.5))
    order = np.lexsort((points.logs[0] - points.logs[1], band))
    columns = np.vstack([np.exp(points.logs), points.weights, prices])[:, order]
    columns = np.pad(columns, ((0, 0), (0, tiles * _TILE - count)), mode="edge")
    columns[2, count:] = 0
    return columns.reshape(4, tiles, _TILE).swapaxes(0, 1)


def _measure(tiles: np.ndarray, tile: np.ndarray, edges: np.ndarray, slack: float) -> np.ndarray:
    """Return the (4, pairs) gains at the corners, for pairs of a tile (rising) and a rectangle's edges."""
    counts = np.bincount(tile, minlength=len(tiles))
    batches = -(-counts // _BATCH)
    slot = np.arange(len(tile)) + ((np.cumsum(batches) - batches) * _BATCH - np.cumsum(counts) + counts)[tile]
    calls = batches.sum() // _BATCHES + 1
    padded = np.ones((calls * _BATCHES * _BATCH, 4), np.float32)
    padded[slot] = edges
    owners = np.resize(np.arange(len(tiles)).repeat(batches), (calls, _BATCHES))
    parts = [
        _corner_gains(np.float32(tiles[owner]), some.swapaxes(1, 2), np.float32(slack), in_turn=on_cpu())
        for owner, some in zip(owners, padded.reshape(calls, _BATCHES, _BATCH, 4), strict=True)
    ]
    return np.concatenate(jax.device_get(parts), axis=1).reshape(4, -1)[:, slot]


@partial(jax.jit, static_argnames="in_turn")
def _corner_gains(tiles: Array, edges: Array, slack: Array, *, in_turn: bool) -> list[Array]:
    def batch(pair: tuple[Array, Array]) -> list[Array]:
        tile, (w0, h0, w1, h1) = pair

        # One point at a time against many rectangles: XLA sums so ten times as fast as by reducing.
        def add(point: Array, sums: list[Array]) -> list[Array]:
            w, h, weight, price = tile[:, point]
            # A box whose ridge crosses the rectangle is granted that ridge at every corner.
            widths = [jnp.where((w0 < w) & (w < w1), w, edge) for edge in (w0, w1)]
            heights = [jnp.where((h0 < h) & (h < h1), h, edge) for edge in (h0, h1)]
            ious = [shape_iou_of(w, h, across, down) for across in widths for down in heights]
            gains = [weight * jnp.maximum(iou + slack - price, 0) for iou in ious]
            return [total + gain for total, gain in zip(sums, gains, strict=True)]

        return lax.fori_loop(0, _TILE, add, [jnp.zeros_like(w0)] * 4)

    return map_rows(batch, (tiles, edges), in_turn=in_turn)

"""The Lagrangian bound of k-median, for shape IoU: choose a price for each box, then prove what it gives.

Any prices give a true bound, so choosing them is free to be approximate. See docs/ceiling.md.
"""

from typing import NamedTuple

import numpy as np

from anchorjax.search.bound_grid import NodeGrid, choose_lines, condense
from anchorjax.search.bound_supremum import greatest_gain
from anchorjax.search.points import Points
from anchorjax.search.space import Boxes

_PROOF_LINES = 256
_MOST_POINTS = 1 << 15  # More distinct boxes than this are spread over a grid with `_PROOF_LINES`.
_TOLERANCE = 2e-4
_RATE, _MOMENTUM = 0.5, 0.9
_REFRESH = 10  # Steps between two looks at all the candidates.
_BLOCK = 32  # Candidates whose IoUs stay in the cache together.


class _Stage(NamedTuple):
    lines: int
    steps: int
    temperatures: tuple[float, float]
    candidates: int


_STAGES = (
    _Stage(20, 150, (0.06, 0.0025), 400),
    _Stage(40, 80, (0.005, 0.001), 768),
    _Stage(64, 50, (0.0018, 0.0007), 1024),
)


def upper_bound(boxes: Boxes, k: int) -> float:
    """Return a weighted mean of best shape IoU that no `k` anchors can exceed on these boxes."""
    is_few = len(boxes.w) <= 4 * _MOST_POINTS
    if is_few and len((points := Points.of(boxes).distinct()).weights) <= _MOST_POINTS:
        loss = 0.0
    else:
        points, loss = condense(boxes, _PROOF_LINES, k)
    if len(points.weights) <= k:
        return 1.0
    prices = np.full(len(points.weights), 0.5)
    for stage in _STAGES:
        grid = NodeGrid(points, choose_lines(points, stage.lines))
        prices = grid.interpolate(_descend(grid, grid.average(prices), k, stage))
    return min(float(prices @ points.weights) + k * greatest_gain(points, prices, _TOLERANCE / k) + loss, 1.0)


def _descend(grid: NodeGrid, prices: np.ndarray, k: int, stage: _Stage) -> np.ndarray:
    """Lower the bound for the nodes, with anchors on the crossings and a softmax for the supremum.

    A node's price rises while more than one of the k anchors, on average, would gain from it.
    """
    crossings = grid.crossings()
    parts = np.array_split(crossings, -(-crossings.shape[1] // _BLOCK), axis=1)
    ious = np.vstack([grid.nodes.ious(part) for part in parts])
    weights, prices = (np.asarray(x, np.float32) for x in (grid.nodes.weights, prices))
    velocity = np.zeros_like(prices)

    def totals(rows: np.ndarray) -> np.ndarray:
        blocks = (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))
        return np.concatenate([np.maximum(block, prices) @ weights for block in blocks])

    for step, heat in enumerate(np.geomspace(*stage.temperatures, stage.steps, dtype=np.float32)):
        # Boxes that are much alike have prices near 1, which differ on a smaller scale.
        temperature = heat * max(1 - prices @ weights, 1e-3)
        if step % _REFRESH == 0:
            leading = ious[np.argsort(-totals(ious))[: stage.candidates]]
        gains = k * totals(leading)
        odds = np.exp(np.maximum((gains - gains.max()) / temperature, -30))
        likely = odds > 1e-3
        takers = np.einsum("a,an->n", odds[likely], leading[likely] > prices) * (k / odds[likely].sum())
        excess = np.minimum(takers - 1, 2)
        velocity = _MOMENTUM * velocity + excess
        prices = (prices + _RATE * temperature * (excess + _MOMENTUM * velocity)).clip(0, 1)
    return prices

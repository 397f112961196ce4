"""Stand for boxes by samples: where they are very many, or their positions matter and cannot be pooled."""

from collections.abc import Sequence

import jax
import numpy as np

from anchorjax.ops.geometry import LARGEST_SIDE
from anchorjax.search.space import Boxes
from anchorjax.search.summary import size_keys

MOST_SEARCHED = 1 << 17  # A sample this large gives any mean score to about 0.0005.


def thinned(boxes: Boxes) -> Boxes:
    """Return at most `MOST_SEARCHED` boxes that stand for all."""
    return boxes if len(boxes.w) <= MOST_SEARCHED else even_sample(boxes, MOST_SEARCHED)[0]


def even_sample(boxes: Boxes, count: int) -> tuple[Boxes, np.ndarray]:
    """Return `count` boxes of equal weight that stand for all, and their rising rows."""
    picks = _even_picks(boxes, count)
    return boxes._replace(weights=None).take(picks), picks


def _even_picks(boxes: Boxes, count: int) -> np.ndarray:
    """Return the rising rows of `count` boxes: one from each stretch of equal weight."""
    places = (np.arange(count) + np.random.default_rng(0).random(count)) / count
    if boxes.weights is None:
        return (places * len(boxes.w)).astype(np.intp)
    places, picks, start = places * boxes.total_weight(), [], 0
    for chunk in boxes.chunks():
        below = np.cumsum(chunk.weights, dtype=float)
        here, later = np.split(places, [np.searchsorted(places, below[-1])])
        picks.append(start + np.searchsorted(below, here, side="right"))
        places, start = later - below[-1], start + len(below)
    return np.concatenate(picks)


def sample(boxes: Boxes, counts: Sequence[int]) -> tuple[Boxes, ...]:
    """Return a weighted sample of each count: every box if they fit, else evenly spaced in order of size."""
    order = np.argsort(size_keys(boxes)[0], kind="stable")
    weights = np.ones(len(order)) if boxes.weights is None else boxes.weights[order].astype(float)
    below = np.cumsum(weights) / weights.sum()
    samples = []
    for count in counts:
        if len(order) <= count:
            picks, shares = np.resize(order, count), np.pad(weights / weights.sum(), (0, count - len(order)))
        else:
            picks, shares = (
                order[np.searchsorted(below, (np.arange(count) + 0.5) / count)],
                np.full(count, 1 / count),
            )
        samples.append(jax.tree.map(_as_float32, boxes.take(picks)._replace(weights=shares)))
    return tuple(samples)


def _as_float32(column: np.ndarray) -> np.ndarray:
    return np.minimum(column, LARGEST_SIDE, dtype=float).astype(np.float32)

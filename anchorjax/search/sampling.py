"""Stand for boxes by a fixed number of samples, where their positions matter and cannot be pooled."""

from collections.abc import Sequence

import jax
import numpy as np

from anchorjax.geometry import LARGEST_SIDE
from anchorjax.search.space import Boxes
from anchorjax.search.summary import size_keys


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

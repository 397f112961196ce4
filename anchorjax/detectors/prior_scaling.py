"""The `prior_scaling` that suits a fitted SSD on its boxes."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.geometry import FARTHEST, convert_boxes
from anchorjax.grid import Grid
from anchorjax.kernels.tiling import tile
from anchorjax.problem import Problem
from anchorjax.ssd import estimate_prior_scaling

_SAMPLE = 1024  # Enough for a spread to about 3%.


def suggest_prior_scaling(
    problem: Problem, anchors: np.ndarray, levels: np.ndarray, grids: tuple[Grid, ...]
) -> list[float] | None:
    """Return the x, y, w, h scaling for these anchors, or None if too few priors match to show a spread."""
    boxes = problem.take(np.linspace(0, len(problem) - 1, min(len(problem), _SAMPLE)).astype(int))
    cxcywh = np.column_stack([*boxes.centres_xy, boxes.boxes.w, boxes.boxes.h]).clip(-FARTHEST, FARTHEST)
    shapes = [np.float32(anchors[levels == level]) for level in range(len(grids))]
    mask = np.arange(_SAMPLE) < len(boxes)
    size_wh = np.array(problem.detector.resize.size_wh, np.float32)
    scaling = _estimate(
        np.resize(np.float32(cxcywh), (_SAMPLE, 4)), mask, shapes, size_wh, problem.goal.threshold, grids
    )
    rounded = [round(value, 3) for value in scaling.tolist()]
    return rounded if all(0 < value < np.inf for value in rounded) else None


@partial(jax.jit, static_argnames="grids")
def _estimate(
    cxcywh: Array, mask: Array, shapes: list[Array], size_wh: Array, threshold: Array, grids: tuple[Grid, ...]
) -> Array:
    unit = jnp.tile(size_wh, 2)[None]
    priors = jnp.concatenate(list(map(tile, grids, shapes))) / unit
    return estimate_prior_scaling(
        convert_boxes(cxcywh / unit, "cxcywh", "xyxy"), priors, mask=mask, threshold=threshold
    )

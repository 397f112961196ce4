"""The `prior_scaling` that suits a fitted SSD on its boxes."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.base.arguments import FARTHEST
from anchorjax.base.grid import Grid
from anchorjax.detectors.ssd import Ssd
from anchorjax.fitting.problem import Problem
from anchorjax.ops.geometry import convert_boxes
from anchorjax.ops.tiling import tile
lazy from anchorjax.ssd.scaling import estimate_prior_scaling

_SAMPLE = 1024  # Enough for a spread to about 3%.


def suggested_scaling(problem: Problem, anchors: np.ndarray, levels: np.ndarray) -> dict[str, list[float]]:
    """Return an SSD's x, y, w, h `prior_scaling` by name, unless too few priors match to show a spread."""
    if not isinstance(problem.detector, Ssd):
        return {}
    grids = problem.detector.grids(problem.detector.resize.size_wh)
    boxes = problem.take(np.linspace(0, len(problem) - 1, min(len(problem), _SAMPLE)).astype(int))
    cxcywh = np.column_stack([*boxes.centres_xy, boxes.boxes.w, boxes.boxes.h]).clip(-FARTHEST, FARTHEST)
    shapes = [np.float32(anchors[levels == level]) for level in range(len(grids))]
    mask = np.arange(_SAMPLE) < len(boxes)
    size_wh = np.array(problem.detector.resize.size_wh, np.float32)
    scaling = _estimate(
        np.resize(np.float32(cxcywh), (_SAMPLE, 4)), mask, shapes, size_wh, problem.goal.threshold, grids
    )
    rounded = [round(value, 3) for value in scaling.tolist()]
    return {"prior_scaling": rounded} if all(0 < value < np.inf for value in rounded) else {}


@partial(jax.jit, static_argnames="grids")
def _estimate(
    cxcywh: Array, mask: Array, shapes: list[Array], size_wh: Array, threshold: Array, grids: tuple[Grid, ...]
) -> Array:
    unit = jnp.tile(size_wh, 2)[None]
    priors = jnp.concatenate(list(map(tile, grids, shapes, strict=True))) / unit
    return estimate_prior_scaling(
        convert_boxes(cxcywh / unit, "cxcywh", "xyxy"), priors, mask=mask, threshold=threshold
    )

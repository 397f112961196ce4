"""Fit groups of boxes apart: by level, by size band or by image size."""

from dataclasses import replace

import numpy as np

from anchorjax.base.errors import InputError, require_choice
from anchorjax.detectors.yolo import Yolo
from anchorjax.fitting.problem import Problem
from anchorjax.labels.resizing import require_known
from anchorjax.search.shapes import Shapes
from anchorjax.search.solver import Solution, solve
from anchorjax.search.space import Boxes, Space

GROUPINGS = ("level", "quantile", "image-size")
_PLAIN_BANDS = 3


def partition(problem: Problem, by: str) -> dict[str, Problem]:
    """Return a named problem for each group. Every box is in one group, and a group may be empty."""
    require_choice("group_by", by, GROUPINGS)
    names, labels = _by_image_size(problem) if by == "image-size" else _by_size(problem, by)
    members = np.split(
        np.argsort(labels, kind="stable"), np.bincount(labels, minlength=len(names)).cumsum()[:-1]
    )
    return {name: problem.take(index) for name, index in zip(names, members, strict=True)}


def solve_in_bands(problem: Problem, space: Space, by: str, rng: np.random.Generator) -> Solution:
    """Give each band of sizes its share of the anchors, fitted to its own boxes alone."""
    groups = partition(problem, by).values()
    assert isinstance(space, Shapes)
    solutions = []
    for group, slots in zip(groups, _slots(problem), strict=True):
        part = space.part(slots)
        if not group.has_weight:
            spread = problem.detector.spread()
            group = problem if spread is None else replace(group, boxes=Boxes(*spread.T), other_resizes=())
        solutions.append(solve(part, problem.goal, group.stages(part), rng))
    parameters, starts, histories = zip(*solutions, strict=True)
    return Solution(
        space.settle(np.vstack(parameters)), space.settle(np.vstack(starts)), np.mean(histories, 0)
    )


def _slots(problem: Problem) -> list[np.ndarray]:
    """Return the anchors that each band gets: those of a level, or an equal share."""
    levels = problem.detector.space().levels
    if levels.any():
        return [np.flatnonzero(levels == level) for level in np.unique(levels)]
    return np.array_split(np.arange(len(levels)), min(_PLAIN_BANDS, len(levels)))


def _by_size(problem: Problem, by: str) -> tuple[list[str], np.ndarray]:
    detector, sizes = problem.detector, np.sqrt(np.multiply(*problem.boxes[:2], dtype=float))
    if not isinstance(detector, Yolo) or (by == "level" and len(detector.strides) < 2):
        needs = "a YOLO with several levels" if by == "level" else "a YOLO or plain clusters"
        raise InputError(f"grouping by {by} needs {needs}; the model is {detector.name}")
    if by == "level":
        cuts, names = detector.level_cuts(), [f"stride {stride}" for stride in detector.strides]
    else:
        shares = np.cumsum([0, *map(len, _slots(problem))]) / sum(detector.counts)
        edges = np.quantile(sizes, shares)
        cuts, names = edges[1:-1], [f"band {i + 1}, up to {edge:.4g}" for i, edge in enumerate(edges[1:])]
    return names, np.searchsorted(cuts, sizes)


def _by_image_size(problem: Problem) -> tuple[list[str], np.ndarray]:
    if (data := problem.data) is None:
        raise InputError("grouping by image size needs a Dataset, which knows the images")
    require_known(data, data.image_size_wh, "grouping by image size needs it")
    images, image_of_box = np.unique(data.image_index[problem.rows], return_inverse=True)
    sizes, size_of_image = np.unique(data.image_size_wh[images], axis=0, return_inverse=True)
    return [f"{w:g}x{h:g}" for w, h in sizes], size_of_image.ravel()[image_of_box]

"""The harm of a coarse level that trains only a few boxes, and its cure. See docs/method.md.

Trainers that match by side ratio average their loss within each level. So a level's few boxes weigh as much
as all the others together, and no sum over the boxes can show that harm.
"""

import numpy as np

from anchorjax.fitting.problem import Problem
from anchorjax.search.metrics import Candidate, objectives
from anchorjax.search.moves import Moves
from anchorjax.search.objective import ratios
from anchorjax.search.space import Space
from anchorjax.search.training import FED, LEAST_CELLS, MOVE_PRICE, STARVATION

_ONE_IN_A_BATCH = 1 / 300  # Of the boxes in 16 mosaics. A level that trains fewer sits out most batches.
_LEAST_THRESHOLD = 0.01


def scores(problem: Problem, *candidates: Candidate) -> list[float]:
    """Return each candidate's objective: the mean worth of the boxes, less the harm of starved levels."""
    worths = objectives(problem.goal, problem.trained_boxes, *candidates)
    return [
        worth - float(_harms(problem, *each).sum()) for worth, each in zip(worths, candidates, strict=True)
    ]


def searched_space(problem: Problem) -> Space:
    """Return the detector's space. Where it pays, a level is lifted beyond all boxes too small for it."""
    space = problem.detector.space()
    if not isinstance(space, Moves) or not (harms := _harms(problem, space, space.home)).any():
        return space
    floors = LEAST_CELLS * np.array(problem.detector.strides) / max(problem.goal.threshold, _LEAST_THRESHOLD)
    gains = harms - _harms(problem, space, space.lifted(floors).home)
    return space.lifted(floors * (gains > 2 * MOVE_PRICE * np.bincount(space.levels)))


def _harms(problem: Problem, space: Space, parameters: np.ndarray) -> np.ndarray:
    """Return each level's harm. The finest has none, since no other level could take its boxes."""
    goal, shares = problem.goal, np.zeros(space.levels.max() + 1)
    if isinstance(space, Moves) and goal.objective == "ratio":
        boxes = problem.batch_boxes
        for level in range(1, len(shares)):
            if len(anchors := parameters[(space.levels == level) & ~space.idle].astype(boxes.w.dtype)):
                trains = goal.passes(ratios(anchors.T, boxes).max(axis=0))
                shares[level] = np.average(trains, weights=boxes.weights)
    return STARVATION / len(shares) * shares / (shares + _ONE_IN_A_BATCH) * (1 - shares / FED).clip(min=0)

"""The harm of a coarse level that trains too few boxes or too small ones, and its cure. See docs/method.md.

Trainers that match by side ratio average their loss within each level. So a level's few boxes weigh as much
as all the others together. No sum over the boxes shows that, and an ascent that shed small boxes would end
with a few. So the ascent leaves this harm out, and a level either stays or is lifted in one move.
"""

import numpy as np

from anchorjax.fitting.problem import Problem
from anchorjax.search.metrics import Candidate, objectives
from anchorjax.search.moves import Moves
from anchorjax.search.objective import Goal, ratios
from anchorjax.search.space import Boxes, Space
from anchorjax.search.training import FED, LEAST_CELLS, LEVEL_HARM, MOVE_PRICE, fine_enough

_ONE_IN_A_BATCH = 1 / 300  # Of the boxes in 16 mosaics. A level that trains fewer sits out most batches.
_LEAST_THRESHOLD = 0.01
_STEP = 1e-4


def scores(problem: Problem, *candidates: Candidate, goal: Goal | None = None) -> list[float]:
    """Return each candidate's objective: the mean worth of the boxes, less the harm of its levels."""
    worths = objectives(goal or problem.goal, problem.trained_boxes, *candidates)
    return [
        worth - float(_harms(problem, *each).sum()) for worth, each in zip(worths, candidates, strict=True)
    ]


def searched_space(problem: Problem) -> Space:
    """Return the detector's space. Where it pays, a level is lifted beyond all boxes too small for it."""
    space = problem.detector.space()
    if not isinstance(space, Moves) or not (harms := _harms(problem, space, space.home)).any():
        return space
    floors = _floors(problem)
    gains = harms - _harms(problem, space, space.lifted(floors).home)
    return space.lifted(floors * (gains > 2 * MOVE_PRICE * np.bincount(space.levels)))


def lifted_strides(problem: Problem, current: Candidate, new: Candidate) -> list[int]:
    """Return the strides of the levels that did harm, and that the new anchors put beyond small boxes."""
    (space, anchors), strides = new, problem.detector.strides
    return [
        strides[level]
        for level in np.flatnonzero(_harms(problem, *current))
        if anchors[space.levels == level].min() >= _floors(problem)[level]
        and not np.array_equal(anchors[space.levels == level], current[1][current[0].levels == level])
    ]


def _floors(problem: Problem) -> np.ndarray:
    """Return the least anchor side that trains no box too small for each level."""
    return LEAST_CELLS * np.array(problem.detector.strides) / max(problem.goal.threshold, _LEAST_THRESHOLD)


def influences(problem: Problem, candidate: Candidate, boxes: Boxes) -> np.ndarray:
    """Return how much each box adds to the harm, to first order. Its spread is that of the harm itself."""
    total = np.zeros(len(boxes.w))
    for level in _at_risk(problem, candidate[0]):
        share, _ = _means(problem, candidate, level)
        trains, too_small = _trained(problem, candidate, level, boxes)
        total += (_starved(share + _STEP) - _starved(share)) / _STEP * trains + too_small
    return LEVEL_HARM * total / (candidate[0].levels.max() + 1)


def _harms(problem: Problem, space: Space, parameters: np.ndarray) -> np.ndarray:
    harms = np.zeros(space.levels.max() + 1)
    for level in _at_risk(problem, space):
        share, too_small = _means(problem, (space, parameters), level)
        harms[level] = _starved(share) + too_small
    return LEVEL_HARM * harms / len(harms)


def _at_risk(problem: Problem, space: Space) -> list[int]:
    """Return the levels that can do harm. The finest cannot hand its boxes to another, so it is left out."""
    by_ratio = isinstance(space, Moves) and problem.goal.objective == "ratio"
    return sorted(set(space.levels[~space.idle].tolist()) - {0}) if by_ratio else []


def _starved(share: float) -> float:
    return share / (share + _ONE_IN_A_BATCH) * max(1 - share / FED, 0)


def _means(problem: Problem, candidate: Candidate, level: int) -> np.ndarray:
    boxes = problem.trained_boxes
    return np.average(_trained(problem, candidate, level, boxes), axis=1, weights=boxes.weights)


def _trained(problem: Problem, candidate: Candidate, level: int, boxes: Boxes) -> np.ndarray:
    """Return two rows: whether a level trains each box, and if so how far too small that box is for it."""
    space, anchors = candidate
    own = anchors[(space.levels == level) & ~space.idle].astype(np.float32)
    trains = problem.goal.passes(ratios(own.T, boxes).max(axis=0))
    return np.stack(
        [trains, trains * (1 - fine_enough(boxes.w, boxes.h, problem.detector.strides[level]) ** 2)]
    )

"""Find the boxes that anchors lose, where a mean would hide them: a whole class, or enough for AutoAnchor."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from anchorjax.fitting.level_harm import scores
from anchorjax.fitting.problem import LEAST_CLASS, Problem
from anchorjax.search.metrics import Candidate
from anchorjax.search.sampling import MOST_SEARCHED, even_sample

REFIT_BELOW = 0.98  # AutoAnchor replaces anchors that match no more than this share of the boxes.
_HALF = 0.5
_LEAST_WHOLE = 4  # Boxes of a class. If none of so many is matched while most others are, that is no chance.
_MOST_GIVEN_UP = 0.05  # Of the objective, to match lost boxes.


class Coverage(NamedTuple):
    """Which boxes some anchors match.

    Attributes:
        matched: (N,) whether each box is past the trainer's threshold.
        by_class: The matched share of each class, among the boxes that the trainer keeps.
        is_lost: Whether each class is mostly unmatched, and has enough boxes to show it.
        is_refitted: Whether the trainer's AutoAnchor would replace these anchors.
    """

    matched: np.ndarray
    by_class: np.ndarray
    is_lost: np.ndarray
    is_refitted: bool

    def won_back(self, earlier: Coverage) -> np.ndarray:
        """Return the classes that were mostly unmatched, and of which at least half more is matched now."""
        return np.flatnonzero(earlier.is_lost & (self.by_class - earlier.by_class >= _HALF))


def sample_of(problem: Problem) -> Problem:
    """Return the problem, or for an array of very many boxes a sample of it."""
    if problem.data is not None or len(problem) <= MOST_SEARCHED:
        return problem
    return replace(problem, boxes=even_sample(problem.boxes, MOST_SEARCHED)[0])


def coverage(problem: Problem, candidate: Candidate) -> Coverage:
    """Return which boxes a candidate matches. A box of no weight counts in no class."""
    boxes, trainer = problem.boxes, problem.detector.trainer
    matched = problem.goal.passes(problem.matches(candidate).best)
    counts = ~trainer.discards(boxes.w, boxes.h) & (True if boxes.weights is None else boxes.weights > 0)
    totals = np.bincount(problem.classes, counts)
    shares = np.bincount(problem.classes, counts & matched) / totals.clip(min=1)
    is_refitted = trainer.refits and bool(matched.mean() <= REFIT_BELOW)
    is_lost = (totals >= LEAST_CLASS) & (shares < _HALF)
    if is_refitted and matched.mean() > _HALF:
        is_lost |= (totals >= _LEAST_WHOLE) & (shares == 0)
    return Coverage(matched, shares, is_lost, is_refitted)


def rescued(problem: Problem, parameters: np.ndarray, search: Callable[[Problem], np.ndarray]) -> np.ndarray:
    """Return the parameters; or, if they lose boxes, those of a second search that wins some back cheaply."""
    if problem.goal.training is None:
        return parameters
    problem, space = sample_of(problem), problem.detector.space()
    first = coverage(problem, (space, parameters))
    lost = ~first.matched & (first.is_refitted | first.is_lost[problem.classes])
    weights = np.ones(len(problem)) if problem.weights is None else problem.weights.astype(float)
    if not 0 < (share := weights[lost].sum() / weights.sum()) < _HALF / 2:
        return parameters
    other = search(replace(problem, emphasis=weights * np.where(lost, _HALF / share, 1)))
    second = coverage(problem, (space, other))
    before, after = scores(problem, (space, parameters), (space, other))
    gains = (
        len(second.won_back(first)) > len(first.won_back(second)) or second.is_refitted < first.is_refitted
    )
    return other if gains and after > before - _MOST_GIVEN_UP else parameters
